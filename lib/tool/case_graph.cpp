#include "tool/case_graph.hpp"

#include "core/rules.hpp"
#include "core/text.hpp"
#include "tool/case_tensors.hpp"

namespace cudnnkit::detail {
namespace {

class CaseBuilder : private CaseTensors {
 public:
  CaseBuilder(Fields& line, const Outline& outline) : CaseTensors(line), outline_(outline) {}

  Graph build() && {
    Value value = leading_operation();
    for (const EpilogueOp& item : outline_.epilogue) value = apply(item, value);
    store(value);
    return std::move(graph());
  }

 private:
  template <class Geometry>
  void read_window(Geometry& geometry) {
    if (const auto pad = fields().dims("pad")) geometry.padding(*pad);
    if (const auto pad = fields().dims("pad.post")) geometry.post_padding(*pad);
    if (const auto stride = fields().dims("stride")) geometry.stride(*stride);
    if (const auto dilation = fields().dims("dilation")) geometry.dilation(*dilation);
  }

  Value convolution() {
    const Named x = given("x");
    const Named w = given("w");
    Conv conv;
    read_window(conv);

    if (const auto groups = fields().integer("groups")) conv.groups(*groups);
    if (fields().flag("flip")) conv.mode(ConvMode::convolution);
    if (outline_.kind == CaseKind::conv_transpose) {
      const Value data = input(x);
      return checked(
          graph().conv_transpose(data, input(w), conv, fields().dims("extra").value_or(Dims{0})));
    }
    if (fields().has("y")) resolve_conv(fields().operation(), x, w, given("y"), conv);
    const Named y{"y", resolve_conv(fields().operation(), x, w, conv).y};

    const Value first = input(outline_.kind == CaseKind::dgrad ? y : x);
    if (outline_.kind == CaseKind::conv) return graph().conv(first, input(w), conv);
    if (outline_.kind == CaseKind::dgrad) return graph().dgrad(first, input(w), x.dims, conv);
    return graph().wgrad(first, input(y), w.dims, conv);
  }

  Value pooling() {
    const Named x = given("x");
    Pool pool(fields().named<PoolMode>("mode").value_or(PoolMode::max), given("window").dims);
    read_window(pool);
    if (const auto rounding = fields().named<PoolRounding>("rounding")) pool.rounding(*rounding);
    if (fields().has("y")) resolve_pool(fields().operation(), x, given("y"), pool);
    const Named y{"y", resolve_pool(fields().operation(), x, pool).y};
    const Value data = input(x);
    if (outline_.kind == CaseKind::pool) return graph().pool(data, pool);
    if (outline_.kind == CaseKind::max_pool_indices) return graph().max_pool_indices(data, pool);
    return graph().pool_backward(input(y), data, pool);
  }

  Value reduction() {
    const Named x = given("x");
    const Named axes = given("axes");
    const ReduceMode mode = fields().named<ReduceMode>("mode").value_or(ReduceMode::sum);
    Value y = graph().reduce(mode, input(x), axes.dims);
    inferred("y", y.dims(), cat(x, " and ", axes));
    return y;
  }

  // The operations whose result has the sizes of x.
  Value same_sizes() {
    const Named x = given("x");
    const Named y = inferred("y", x.dims, cat(x));
    const std::int64_t axis = fields().integer("axis").value_or(-1);
    if (outline_.kind == CaseKind::pointwise) return input(x);
    if (outline_.kind == CaseKind::softmax) return graph().softmax(input(x), axis);
    if (outline_.kind == CaseKind::log_softmax) return graph().log_softmax(input(x), axis);
    const Value dy = input({"dy", x.dims});
    return outline_.kind == CaseKind::softmax_backward
               ? graph().softmax_backward(dy, input(y), axis)
               : graph().log_softmax_backward(dy, input(y), axis);
  }

  Value transpose() {
    const Value x = input(given("x"));
    return fields().has("order") ? graph().transpose(x, given("order").dims) : graph().transpose(x);
  }

  Value slice() {
    const std::int64_t axis = fields().integer("axis").value_or(-1);
    const std::int64_t begin = fields().integer("begin").value_or(0);
    const std::int64_t end = fields().integer("end").value();
    const std::int64_t step = fields().integer("step").value_or(1);
    return graph().slice(input(given("x")), axis, begin, end, step);
  }

  // For a result y of x alone.
  Value checked(const Value& y) {
    inferred("y", y.dims(), cat(given("x")));
    return y;
  }

  Value leading_operation() {
    switch (outline_.kind) {
      case CaseKind::matmul:
        return matmul_case(*this);
      case CaseKind::grouped_matmul:
        return grouped_matmul_case(*this, OperationKind::grouped_matmul);
      case CaseKind::grouped_matmul_backward:
        return grouped_matmul_case(*this, OperationKind::grouped_matmul_backward);
      case CaseKind::quantize:
        return checked(quantize_case(*this));
      case CaseKind::conv:
      case CaseKind::conv_transpose:
      case CaseKind::dgrad:
      case CaseKind::wgrad:
        return convolution();
      case CaseKind::reduce:
        return reduction();
      case CaseKind::pool:
      case CaseKind::max_pool_indices:
      case CaseKind::pool_backward:
        return pooling();
      case CaseKind::pointwise:
      case CaseKind::softmax:
      case CaseKind::log_softmax:
      case CaseKind::softmax_backward:
      case CaseKind::log_softmax_backward:
        return same_sizes();
      case CaseKind::cast:
        return checked(graph().cast(input(given("x")), fields().named<DataType>("to").value()));
      case CaseKind::reshape:
        return graph().reshape(input(given("x")), given("y").dims);
      case CaseKind::transpose:
        return checked(transpose());
      case CaseKind::slice:
        return checked(slice());
      case CaseKind::norm:
        return checked(norm_case(*this, outline_.norm));
      case CaseKind::norm_backward:
        return norm_backward_case(*this, outline_.norm);
      case CaseKind::attention:
        return attention_case(*this, OperationKind::attention);
      case CaseKind::attention_backward:
        return attention_case(*this, OperationKind::attention_backward);
      default:
        return movement_case(*this, outline_.kind);
    }
  }

  Value apply_vector(const EpilogueOp& item, const Value& value) {
    const bool columns = outline_.kind == CaseKind::matmul ||
                         outline_.kind == CaseKind::grouped_matmul ||
                         outline_.kind == CaseKind::attention || value.dims().size() == 1;
    const std::size_t axis = columns ? value.dims().size() - 1 : 1;
    const Value vector = input({item.operands[0], {value.dims()[axis]}}, packed);
    const auto along = static_cast<std::int64_t>(axis);
    return item.kind == EpilogueOp::Kind::bias ? graph().bias(value, vector, along)
                                               : graph().scale(value, vector, along);
  }

  Value apply(const EpilogueOp& item, const Value& value) {
    if (item.kind == EpilogueOp::Kind::scalar) {
      return graph().mul(value, graph().scalar(item.operands[0]));
    }
    if (item.kind != EpilogueOp::Kind::pointwise) return apply_vector(item, value);
    std::vector<Value> all;
    for (const std::string& name : item.operands) {
      all.push_back(input({name, value.dims()}, layout_of(outline_.result, layout())));
    }
    all.insert(all.begin() + static_cast<std::ptrdiff_t>(item.position), value);
    if (all.size() == 1) return graph().pointwise(item.mode, all[0]);
    if (all.size() == 2) return graph().pointwise(item.mode, all[0], all[1]);
    return graph().pointwise(item.mode, all[0], all[1], all[2]);
  }

  void store(const Value& value) {
    const std::optional<double> alpha = fields().number("alpha");
    const std::optional<double> beta = fields().number("beta");
    if (alpha || beta) {
      graph().accumulate(input({outline_.result, value.dims()}), value, alpha.value_or(1),
                         beta.value_or(0));
    } else {
      const bool has_codes = outline_.kind == CaseKind::quantize && outline_.epilogue.empty();
      output(outline_.result, value, layout(),
             has_codes ? fields().named<DataType>("to") : std::nullopt);
    }
  }

  const Outline& outline_;
};

}  // namespace

Graph build_graph(Fields& fields, const Outline& outline) {
  return CaseBuilder(fields, outline).build();
}

}  // namespace cudnnkit::detail
