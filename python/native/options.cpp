// Classes of settings. Each setter of the C++ class is a keyword argument.

#include <nanobind/stl/chrono.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/function.h>
#include <nanobind/stl/pair.h>

#include <cudnnkit/error.hpp>
#include <cudnnkit/policy.hpp>

#include "bind.hpp"
#include "core/text.hpp"

namespace cudnnkit::python {
namespace {

template <class T>
Class<T> settings(nb::handle scope, const char* path) {
  return {scope, path, Class<T>::Doc::with_members};
}

using MaybeValue = std::optional<Value>;

void bind_layouts(nb::module_& module) {
  Class<Layout>(module, "Layout")
      .def_static("strided", &Layout::strided, "strides"_a)
      .def("strides", &Layout::strides, "dims"_a);
  for (const auto& [name, layout] : {std::pair{"packed", packed},
                                     {"channels_last", channels_last},
                                     {"hwio", hwio},
                                     {"iohw", iohw},
                                     {"transposed", transposed}})
    module.attr(name) = nb::cast(layout, nb::rv_policy::copy);

  const auto make = [](std::optional<DataType> type, const Layout& layout, std::size_t alignment) {
    return (type ? Storage(*type, layout) : Storage(layout)).alignment(alignment);
  };
  settings<Storage>(module, "Storage")
      .init(+make, "type"_a = nb::none(), "layout"_a.sig("packed") = packed,
            "alignment"_a = Storage().alignment())
      .init(
          +[](const Layout& layout) { return Storage(layout); }, "layout"_a);
  nb::implicitly_convertible<Layout, Storage>();
  nb::implicitly_convertible<DataType, Storage>();
}

void bind_windows(nb::module_& module) {
  const Conv usual;
  const auto conv = [](const Dims& padding, const Dims& post_padding, const Dims& stride,
                       const Dims& dilation, std::int64_t groups, ConvMode mode) {
    return Conv()
        .padding(padding)
        .post_padding(post_padding)
        .stride(stride)
        .dilation(dilation)
        .groups(groups)
        .mode(mode);
  };
  settings<Conv>(module, "Conv")
      .init(+conv, nb::kw_only(), "padding"_a = usual.padding(), "post_padding"_a = Dims{},
            "stride"_a = usual.stride(), "dilation"_a = usual.dilation(),
            "groups"_a = usual.groups(), "mode"_a = usual.mode());

  const Pool plain(PoolMode::max, 1);
  const auto pool = [](PoolMode mode, const Dims& window, const Dims& stride, const Dims& padding,
                       const Dims& post_padding, const Dims& dilation, PoolRounding rounding) {
    return Pool(mode, window)
        .stride(stride.empty() ? window : stride)
        .padding(padding)
        .post_padding(post_padding)
        .dilation(dilation)
        .rounding(rounding);
  };
  settings<Pool>(module, "Pool")
      .init(+pool, "mode"_a, "window"_a, nb::kw_only(), "stride"_a = Dims{},
            "padding"_a = plain.padding(), "post_padding"_a = Dims{},
            "dilation"_a = plain.dilation(), "rounding"_a = plain.rounding());

  const auto resize = [](ResizeMode mode, std::optional<Coordinates> coordinates,
                         NearestMode nearest, const std::vector<double>& scale_factors) {
    Resize made = Resize(mode).nearest(nearest).scale_factors(scale_factors);
    if (coordinates) made.coordinates(*coordinates);
    return made;
  };
  settings<Resize>(module, "Resize")
      .init(+resize, "mode"_a, nb::kw_only(), "coordinates"_a = nb::none(),
            "nearest"_a = Resize(ResizeMode::nearest).nearest(), "scale_factors"_a = nb::tuple());
  nb::implicitly_convertible<ResizeMode, Resize>();
}

void bind_pointwise(nb::module_& module) {
  const Pointwise usual(PointwiseMode::identity);
  const auto make = [](PointwiseMode mode, double lower_clip, double upper_clip, double slope,
                       double alpha, double beta, std::int64_t axis) {
    return Pointwise(mode)
        .lower_clip(lower_clip)
        .upper_clip(upper_clip)
        .slope(slope)
        .alpha(alpha)
        .beta(beta)
        .axis(axis);
  };
  settings<Pointwise>(module, "Pointwise")
      .init(+make, "mode"_a, nb::kw_only(), "lower_clip"_a = usual.lower_clip(),
            "upper_clip"_a = usual.upper_clip(), "slope"_a = usual.slope(),
            "alpha"_a = usual.alpha(), "beta"_a = usual.beta(), "axis"_a = usual.axis());
  nb::implicitly_convertible<PointwiseMode, Pointwise>();
}

void bind_norm(nb::module_& module) {
  const auto make = [](NormMode mode, const std::optional<std::vector<std::int64_t>>& axes,
                       std::optional<std::int64_t> groups, double epsilon) {
    Norm made = Norm(mode).epsilon(epsilon);
    if (axes) made.axes(*axes);
    if (groups) made.groups(*groups);
    return made;
  };
  Class<Norm> norm = settings<Norm>(module, "Norm");
  norm.init(+make, "mode"_a, nb::kw_only(), "axes"_a = nb::none(), "groups"_a = nb::none(),
            "epsilon"_a = Norm(NormMode::layer).epsilon());
  nb::implicitly_convertible<NormMode, Norm>();

  const auto affine = [](const MaybeValue& scale, const MaybeValue& bias) {
    return Norm::Affine{scale, bias};
  };
  Class<Norm::Affine>(norm.type(), "Norm.Affine")
      .init(+affine, "scale"_a = nb::none(), "bias"_a = nb::none());
  const auto running = [](const Value& mean, const Value& variance, double momentum) {
    return Norm::Running{mean, variance, momentum};
  };
  Class<Norm::Running>(norm.type(), "Norm.Running")
      .init(+running, "mean"_a, "variance"_a, "momentum"_a = Norm::Running{}.momentum);
  const auto statistics = [](const MaybeValue& mean, const Value& inverse_variance) {
    return Norm::Statistics{mean, inverse_variance};
  };
  Class<Norm::Statistics>(norm.type(), "Norm.Statistics")
      .init(+statistics, "mean"_a.none(), "inverse_variance"_a)
      .field("mean", &Norm::Statistics::mean)
      .field("inverse_variance", &Norm::Statistics::inverse_variance);
  Class<Norm::Result>(norm.type(), "Norm.Result")
      .field("y", &Norm::Result::y)
      .field("statistics", &Norm::Result::statistics);
  Class<Norm::Gradients>(norm.type(), "Norm.Gradients")
      .field("dx", &Norm::Gradients::dx)
      .field("dscale", &Norm::Gradients::dscale)
      .field("dbias", &Norm::Gradients::dbias);
}

Attention attention_of(std::optional<double> scale, std::optional<Corner> causal,
                       std::optional<std::int64_t> window,
                       std::optional<std::pair<std::int64_t, std::int64_t>> band,
                       std::optional<double> soft_cap, const MaybeValue& alibi,
                       const MaybeValue& sinks, const MaybeValue& bias, const MaybeValue& mask,
                       const MaybeValue& key_lengths, const MaybeValue& query_lengths,
                       const MaybeValue& paged,
                       const std::optional<std::variant<Value, std::pair<Value, Value>>>& ragged,
                       const std::optional<std::pair<double, Value>>& dropout) {
  Attention made;
  if (scale) made.scale(*scale);
  if (causal) made.causal(*causal);
  if (window) made.window(*window);
  if (band) made.band(band->first, band->second, causal.value_or(Corner::top_left));
  if (soft_cap) made.soft_cap(*soft_cap);
  if (alibi) made.alibi(*alibi);
  if (sinks) made.sinks(*sinks);
  if (bias) made.bias(*bias);
  if (mask) made.mask(*mask);
  if (key_lengths) made.key_lengths(*key_lengths);
  if (query_lengths) made.query_lengths(*query_lengths);
  if (paged) made.paged(*paged);
  if (dropout) made.dropout(dropout->first, dropout->second);
  if (!ragged) return made;
  const auto* const both = std::get_if<std::pair<Value, Value>>(&*ragged);
  return both != nullptr ? made.ragged(both->first, both->second)
                         : made.ragged(std::get<Value>(*ragged));
}

void bind_attention(nb::module_& module) {
  const auto none = nb::none();
  Class<Attention> attention = settings<Attention>(module, "Attention");
  attention.init(attention_of, nb::kw_only(), "scale"_a = none, "causal"_a = none,
                 "window"_a = none, "band"_a = none, "soft_cap"_a = none, "alibi"_a = none,
                 "sinks"_a = none, "bias"_a = none, "mask"_a = none, "key_lengths"_a = none,
                 "query_lengths"_a = none, "paged"_a = none, "ragged"_a = none, "dropout"_a = none);
  const auto result = [](const Value& o, const Value& statistics) {
    return Attention::Result{o, statistics};
  };
  Class<Attention::Result>(attention.type(), "Attention.Result")
      .init(+result, "o"_a, "statistics"_a)
      .field("o", &Attention::Result::o)
      .field("statistics", &Attention::Result::statistics);
  Class<Attention::Gradients>(attention.type(), "Attention.Gradients")
      .field("dq", &Attention::Gradients::dq)
      .field("dk", &Attention::Gradients::dk)
      .field("dv", &Attention::Gradients::dv)
      .field("dbias", &Attention::Gradients::dbias);
}

void bind_profile(nb::module_& module) {
  Class<DeviceProfile>(module, "DeviceProfile")
      .def_static("named", &DeviceProfile::named, "name"_a)
      .def_static("from_json", &DeviceProfile::from_json, "json"_a)
      .def_static(
          "from_file",
          [](const std::filesystem::path& path) { return DeviceProfile::from_file(path); },
          "path"_a)
      .def_static("names", &DeviceProfile::names)
      .property("device_name", &DeviceProfile::device_name)
      .property("compute_capability",
                [](const DeviceProfile& card) {
                  return std::pair(card.compute_capability().major,
                                   card.compute_capability().minor);
                })
      .def("json", &DeviceProfile::json);
}

Policy policy_of(Precision precision, Intermediates intermediates, Determinism determinism,
                 Sizes sizes, Launching launching, SelfCheck self_check, NonFinite non_finite,
                 std::optional<std::size_t> max_workspace, const std::vector<Feature>& forbid,
                 const std::vector<std::variant<Feature, EngineNote>>& allow,
                 const std::vector<EngineNote>& refuse, const std::vector<EngineId>& ban,
                 const std::vector<EngineId>& pin, const std::optional<DeviceProfile>& route_for,
                 const std::optional<Tuning>& tune) {
  Policy made;
  made.precision(precision).intermediates(intermediates).determinism(determinism);
  made.sizes(sizes).launching(launching).self_check(self_check).non_finite(non_finite);
  if (max_workspace) made.max_workspace(*max_workspace);
  for (const Feature feature : forbid) made.forbid(feature);
  for (const auto& each : allow) std::visit([&](auto allowed) { made.allow(allowed); }, each);
  for (const EngineNote note : refuse) {
    if (made.allows(note))
      detail::fail(ErrorKind::invalid_problem, "a note is in both `allow` and `refuse`.");
    made.refuse(note);
  }
  for (const EngineId engine : ban) made.ban(engine);
  for (const EngineId engine : pin) made.pin(engine);
  if (route_for) made.route_for(*route_for);
  if (tune) made.tune(*tune);
  return made;
}

void bind_policy(nb::module_& module) {
  const auto engine = [](OperationKind operation, std::int64_t index) {
    return EngineId{operation, index};
  };
  Class<EngineId>(module, "EngineId")
      .init(+engine, "operation"_a, "index"_a)
      .field("operation", &EngineId::operation)
      .field("index", &EngineId::index);
  Class<TuningProgress>(module, "TuningProgress")
      .field("candidates", &TuningProgress::candidates)
      .field("candidate", &TuningProgress::candidate)
      .field("microseconds", &TuningProgress::microseconds)
      .field("best_microseconds", &TuningProgress::best_microseconds);
  const auto tuning = [](std::chrono::milliseconds budget,
                         const std::function<void(TuningProgress)>& progress) {
    return progress ? Tuning{budget, progress} : Tuning{budget, {}};
  };
  settings<Tuning>(module, "Tuning")
      .init(+tuning, "budget"_a = Tuning{}.budget, "progress"_a.none() = nb::none());

  const Policy usual;
  const nb::tuple empty;
  settings<Policy>(module, "Policy")
      .init(policy_of, nb::kw_only(), "precision"_a = usual.precision(),
            "intermediates"_a = usual.intermediates(), "determinism"_a = usual.determinism(),
            "sizes"_a = usual.sizes(), "launching"_a = usual.launching(),
            "self_check"_a = usual.self_check(), "non_finite"_a = usual.non_finite(),
            "max_workspace"_a = nb::none(), "forbid"_a = empty, "allow"_a = empty,
            "refuse"_a = empty, "ban"_a = empty, "pin"_a = empty, "route_for"_a = nb::none(),
            "tune"_a = nb::none());
}

}  // namespace

void bind_options(nb::module_& module) {
  bind_layouts(module);
  bind_windows(module);
  bind_pointwise(module);
  bind_norm(module);
  bind_attention(module);
  bind_profile(module);
  bind_policy(module);
}

}  // namespace cudnnkit::python
