#include <cudnnkit/error.hpp>
#include <nlohmann/json.hpp>

#include "plan/assemble.hpp"
#include "plan/stored_route.hpp"

namespace cudnnkit::detail {
namespace {

using nlohmann::json;

// Each `fields` lists one type's stored fields once, for both directions. They are stored by name,
// and enumerators by number: add to either, and never reorder or rename.

template <class Visit>
void fields(Ref& v, Visit& f) {
  f("buffer", v.buffer)("role", v.role)("type", v.type)("alignment", v.buffer_alignment);
  f("offset", v.offset)("dims", v.dims)("strides", v.strides);
}

template <class Visit>
void fields(Buffer& v, Visit& f) {
  f("name", v.name)("role", v.role)("bytes", v.bytes)("node", v.node)("offset", v.offset)("value",
                                                                                          v.value);
}

// Takes a field that is behind a getter and a setter through `f`.
template <class Visit, class T>
T through(Visit& f, const char* name, T value) {
  f(name, value);
  return value;
}

template <class Visit>
void fields(Conv& v, Visit& f) {
  v.post_padding(through(f, "post_padding", v.post_padding()))
      .padding(through(f, "padding", v.padding()));
  v.stride(through(f, "stride", v.stride())).dilation(through(f, "dilation", v.dilation()));
  v.groups(through(f, "groups", v.groups())).mode(through(f, "mode", v.mode()));
}

template <class Visit>
void fields(Pointwise& v, Visit& f) {
  v = Pointwise(through(f, "mode", v.mode()))
          .lower_clip(through(f, "lower_clip", v.lower_clip()))
          .upper_clip(through(f, "upper_clip", v.upper_clip()))
          .slope(through(f, "slope", v.slope()))
          .alpha(through(f, "alpha", v.alpha()))
          .beta(through(f, "beta", v.beta()))
          .axis(through(f, "axis", v.axis()));
}

template <class Visit>
void fields(Pool& v, Visit& f) {
  v = Pool(through(f, "mode", v.mode()), through(f, "window", v.window()))
          .stride(through(f, "stride", v.stride()))
          .padding(through(f, "padding", v.padding()))
          .post_padding(through(f, "post_padding", v.post_padding()));
}

template <class Visit>
void fields(Op& v, Visit& f) {
  f("kind", v.what.kind)("conv", v.what.conv)("pointwise", v.what.pointwise)("reduce",
                                                                             v.what.reduce);
  f("pool", v.what.pool)("inputs", v.inputs)("output", v.output)("keep", v.keep)("alpha", v.alpha);
  f("beta", v.beta)("part", v.part)("precision", v.precision)("determinism", v.determinism);
}

template <class Visit>
void fields(Step& v, Visit& f) {
  f("ops", v.task.ops)("scratch_offset", v.scratch_offset);
}

template <class Visit>
void fields(backend::KnobChoice& v, Visit& f) {
  f("type", v.type)("value", v.value);
}

template <class Visit>
void fields(StoredEngine& v, Visit& f) {
  f("index", v.index)("knobs", v.knobs)("plan_json", v.plan_json);
}

template <class Visit>
void fields(Report::Decision& v, Visit& f) {
  f("name", v.name)("reason", v.reason);
}

struct Kernel {
  std::string source;
  std::string code;
};

template <class Visit>
void fields(Kernel& v, Visit& f) {
  f("source", v.source)("code", v.code);
}

struct Payload {
  StoredRoute stored;
  std::vector<Kernel> kernels;
};

template <class Visit>
void fields(Payload& v, Visit& f) {
  Route& route = v.stored.route;
  Report& report = route.report;
  f("buffers", route.buffers)("steps", route.steps)("engines", v.stored.engines);
  f("workspace_bytes", route.workspace_bytes)("derived_bytes", route.derived_bytes);
  f("device", report.device)("cudnn_version", report.cudnn_version)("rewrites", report.rewrites);
  f("not_taken", report.not_taken)("warnings", report.warnings);
  f("glue_identity", v.stored.glue_identity)("kernels", v.kernels);
}

struct Writer {
  json out = json::object();

  template <class T>
  Writer& operator()(const char* name, T& value) {
    out[name] = write(value);
    return *this;
  }

  // As bytes, since names and machine code need not be UTF-8.
  static json write(std::string& text) { return json::binary({text.begin(), text.end()}); }
  static json write(Dims& dims) { return std::vector<std::int64_t>(dims.begin(), dims.end()); }
  template <class T>
  static json write(std::optional<T>& value) {
    return value ? write(*value) : json(nullptr);
  }
  template <class T>
  static json write(std::vector<T>& values) {
    json list = json::array();
    for (T& value : values) list.push_back(write(value));
    return list;
  }
  template <class T>
  static json write(T& value) {
    if constexpr (std::is_scalar_v<T>) {
      return value;
    } else {
      Writer writer;
      fields(value, writer);
      return std::move(writer.out);
    }
  }
};

struct Reader {
  const json& in;

  template <class T>
  Reader& operator()(const char* name, T& value) {
    read(in.at(name), value);
    return *this;
  }

  static void read(const json& from, std::string& text) {
    text.assign(from.get_binary().begin(), from.get_binary().end());
  }
  static void read(const json& from, Dims& dims) { dims = from.get<std::vector<std::int64_t>>(); }
  template <class T>
  static void read(const json& from, std::optional<T>& value) {
    if (!from.is_null()) read(from, value.emplace());
  }
  template <class T>
  static void read(const json& from, std::vector<T>& values) {
    for (const json& each : from) read(each, values.emplace_back());
  }
  template <class T>
  static void read(const json& from, T& value) {
    if constexpr (std::is_scalar_v<T>) {
      value = from.get<T>();
    } else {
      Reader reader{from};
      fields(value, reader);
    }
  }
};

bool holds_together(const StoredRoute& stored) {
  bool whole = stored.engines.size() == stored.route.steps.size();
  for (const Step& step : stored.route.steps) {
    whole = whole && !step.task.ops.empty();
    for_each_ref(step.task, [&](const Ref& ref) {
      whole = whole && ref.buffer < stored.route.buffers.size() &&
              ref.dims.size() == ref.strides.size();
    });
  }
  return whole;
}

}  // namespace

std::string encode_route(const StoredRoute& stored) {
  Payload payload{stored, {}};
  for (const auto& [source, code] : stored.glue) payload.kernels.push_back({source, *code});
  std::string bytes;
  json::to_cbor(Writer::write(payload), bytes);
  return bytes;
}

std::optional<StoredRoute> decode_route(const std::string& bytes) {
  Payload payload;
  try {
    Reader::read(json::from_cbor(bytes), payload);
  } catch (const json::exception&) {
    return std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
  if (!holds_together(payload.stored)) return std::nullopt;
  for (Kernel& kernel : payload.kernels) {
    payload.stored.glue[kernel.source] =
        std::make_shared<const std::string>(std::move(kernel.code));
  }
  return std::move(payload.stored);
}

}  // namespace cudnnkit::detail
