#include "tool/case_graph.hpp"

#include "core/footprint.hpp"
#include "core/limits.hpp"
#include "core/rules.hpp"
#include "core/text.hpp"

namespace cudnnkit::detail {
namespace {

class CaseBuilder {
 public:
  CaseBuilder(Fields& fields, const Outline& outline)
      : fields_(fields),
        outline_(outline),
        type_(fields.named<DataType>("dtype").value_or(f32)),
        layout_(named_layout("layout").value_or(packed)),
        graph_(type_) {}

  Graph build() && {
    Value value = leading_operation();
    for (const EpilogueOp& item : outline_.epilogue) value = apply(item, value);
    store(value);
    return std::move(graph_);
  }

 private:
  std::optional<Layout> named_layout(const std::string& key) {
    // In the order of LayoutName.
    const auto index = fields_.choice(key, {"nchw", "nhwc", "hwio", "iohw", "transposed"});
    if (!index) return std::nullopt;
    return Layout(static_cast<LayoutName>(*index));
  }

  Layout layout_of(const std::string& name, const Layout& otherwise) {
    const std::optional<Layout> layout = named_layout(name + ".layout");
    const std::optional<Dims> strides = fields_.dims(name + ".strides");
    if (layout && strides) {
      invalid(name, ".layout and ", name, ".strides both say how ", name, " lies. Keep one.");
    }
    return strides ? Layout::strided(*strides) : layout.value_or(otherwise);
  }

  Storage storage_of(const std::string& name, const Layout& otherwise) {
    const DataType type = fields_.named<DataType>(name + ".dtype").value_or(type_);
    const std::int64_t offset = fields_.integer(name + ".offset").value_or(0);
    if (offset < 0 || offset > max_elements) {
      invalid(name, ".offset: ", offset, " must be from 0 to 2^48 elements.");
    }
    const std::size_t address = static_cast<std::size_t>(offset) * size_of(type);
    return Storage(layout_of(name, otherwise)).type(type).alignment(alignment_of(address));
  }

  Value input(const Named& tensor, const Layout& otherwise) {
    const Storage storage = storage_of(tensor.name, otherwise);
    return fields_.flag(tensor.name + ".constant")
               ? graph_.constant(tensor.name, tensor.dims, storage)
               : graph_.input(tensor.name, tensor.dims, storage);
  }
  Value input(const Named& tensor) { return input(tensor, layout_); }

  Named given(const std::string& name) { return {name, fields_.dims(name).value()}; }

  // Checks the sizes of an inferred tensor, if the line gives them.
  Named inferred(const std::string& name, const Dims& dims, const std::string& inputs) {
    if (fields_.has(name)) check_result(fields_.operation(), given(name), dims, inputs);
    return {name, dims};
  }

  template <class Geometry>
  void read_window(Geometry& geometry) {
    if (const auto pad = fields_.dims("pad")) geometry.padding(*pad);
    if (const auto pad = fields_.dims("pad.post")) geometry.post_padding(*pad);
    if (const auto stride = fields_.dims("stride")) geometry.stride(*stride);
  }

  Value matmul() {
    const Named a = given("a");
    const Named b = given("b");
    const Value first = input(a);
    Value c = graph_.matmul(first, input(b));
    inferred("c", c.dims(), cat(a, " and ", b));
    return c;
  }

  Value convolution() {
    const Named x = given("x");
    const Named w = given("w");
    Conv conv;
    read_window(conv);
    if (const auto dilation = fields_.dims("dilation")) conv.dilation(*dilation);
    if (const auto groups = fields_.integer("groups")) conv.groups(*groups);
    if (fields_.flag("flip")) conv.mode(ConvMode::convolution);
    if (fields_.has("y")) resolve_conv(fields_.operation(), x, w, given("y"), conv);
    const Named y{"y", resolve_conv(fields_.operation(), x, w, conv).y};

    const Value first = input(outline_.kind == CaseKind::dgrad ? y : x);
    if (outline_.kind == CaseKind::conv) return graph_.conv(first, input(w), conv);
    if (outline_.kind == CaseKind::dgrad) return graph_.dgrad(first, input(w), x.dims, conv);
    return graph_.wgrad(first, input(y), w.dims, conv);
  }

  Value pooling() {
    const Named x = given("x");
    Pool pool(fields_.named<PoolMode>("mode").value_or(PoolMode::max), given("window").dims);
    read_window(pool);
    if (fields_.has("y")) resolve_pool(fields_.operation(), x, given("y"), pool);
    const Named y{"y", resolve_pool(fields_.operation(), x, pool).y};
    const Value data = input(x);
    if (outline_.kind == CaseKind::pool) return graph_.pool(data, pool);
    return graph_.pool_backward(input(y), data, pool);
  }

  Value reduction() {
    const Named x = given("x");
    const Named axes = given("axes");
    const ReduceMode mode = fields_.named<ReduceMode>("mode").value_or(ReduceMode::sum);
    Value y = graph_.reduce(mode, input(x), axes.dims);
    inferred("y", y.dims(), cat(x, " and ", axes));
    return y;
  }

  // The operations whose result has the sizes of x.
  Value same_sizes() {
    const Named x = given("x");
    const Named y = inferred("y", x.dims, cat(x));
    const std::int64_t axis = fields_.integer("axis").value_or(-1);
    if (outline_.kind == CaseKind::pointwise) return input(x);
    if (outline_.kind == CaseKind::softmax) return graph_.softmax(input(x), axis);
    if (outline_.kind == CaseKind::log_softmax) return graph_.log_softmax(input(x), axis);
    const Value dy = input({"dy", x.dims});
    return outline_.kind == CaseKind::softmax_backward
               ? graph_.softmax_backward(dy, input(y), axis)
               : graph_.log_softmax_backward(dy, input(y), axis);
  }

  Value transpose() {
    const Value x = input(given("x"));
    return fields_.has("order") ? graph_.transpose(x, given("order").dims) : graph_.transpose(x);
  }

  Value slice() {
    const std::int64_t axis = fields_.integer("axis").value_or(-1);
    const std::int64_t begin = fields_.integer("begin").value_or(0);
    const std::int64_t end = fields_.integer("end").value();
    const std::int64_t step = fields_.integer("step").value_or(1);
    return graph_.slice(input(given("x")), axis, begin, end, step);
  }

  // For a result y of x alone.
  Value checked(const Value& y) {
    inferred("y", y.dims(), cat(given("x")));
    return y;
  }

  Value leading_operation() {
    switch (outline_.kind) {
      case CaseKind::matmul:
        return matmul();
      case CaseKind::conv:
      case CaseKind::dgrad:
      case CaseKind::wgrad:
        return convolution();
      case CaseKind::reduce:
        return reduction();
      case CaseKind::pool:
      case CaseKind::pool_backward:
        return pooling();
      case CaseKind::pointwise:
      case CaseKind::softmax:
      case CaseKind::log_softmax:
      case CaseKind::softmax_backward:
      case CaseKind::log_softmax_backward:
        return same_sizes();
      case CaseKind::cast:
        return checked(graph_.cast(input(given("x")), fields_.named<DataType>("to").value()));
      case CaseKind::reshape:
        return graph_.reshape(input(given("x")), given("y").dims);
      case CaseKind::transpose:
        return checked(transpose());
      case CaseKind::slice:
        return checked(slice());
    }
    invalid(fields_.operation(), " has no graph.");
  }

  Value apply_vector(const EpilogueOp& item, const Value& value) {
    const bool columns = outline_.kind == CaseKind::matmul || value.dims().size() == 1;
    const std::size_t axis = columns ? value.dims().size() - 1 : 1;
    const Value vector = input({item.operands[0], {value.dims()[axis]}}, packed);
    const auto along = static_cast<std::int64_t>(axis);
    return item.kind == EpilogueOp::Kind::bias ? graph_.bias(value, vector, along)
                                               : graph_.scale(value, vector, along);
  }

  Value apply(const EpilogueOp& item, const Value& value) {
    if (item.kind == EpilogueOp::Kind::scalar) {
      return graph_.mul(value, graph_.scalar(item.operands[0]));
    }
    if (item.kind != EpilogueOp::Kind::pointwise) return apply_vector(item, value);
    std::vector<Value> all;
    for (const std::string& name : item.operands) {
      all.push_back(input({name, value.dims()}, layout_of(outline_.result, layout_)));
    }
    all.insert(all.begin() + static_cast<std::ptrdiff_t>(item.position), value);
    if (all.size() == 1) return graph_.pointwise(item.mode, all[0]);
    if (all.size() == 2) return graph_.pointwise(item.mode, all[0], all[1]);
    return graph_.pointwise(item.mode, all[0], all[1], all[2]);
  }

  void store(const Value& value) {
    const std::optional<double> alpha = fields_.number("alpha");
    const std::optional<double> beta = fields_.number("beta");
    if (alpha || beta) {
      graph_.accumulate(input({outline_.result, value.dims()}), value, alpha.value_or(1),
                        beta.value_or(0));
    } else {
      graph_.output(outline_.result, value, storage_of(outline_.result, layout_));
    }
  }

  Fields& fields_;
  const Outline& outline_;
  DataType type_;
  Layout layout_;
  Graph graph_;
};

}  // namespace

Graph build_graph(Fields& fields, const Outline& outline) {
  return CaseBuilder(fields, outline).build();
}

}  // namespace cudnnkit::detail
