// The case lines of the operations that choose or move elements.
#include "core/strides.hpp"
#include "ops/gather.hpp"
#include "tool/case_tensors.hpp"

namespace cudnnkit::detail {

namespace {

// They are spread over the axis, repeat, and include one past each end.
Value indices_into(CaseTensors& tensors, const Named& x, std::int64_t axis) {
  constexpr std::int64_t period = 1009;
  const std::int64_t size = x.dims[resolve_axis(tensors.fields().operation(), x, axis)];
  std::vector<double> sample;
  for (std::int64_t i = 0; i < period; ++i)
    sample.push_back(static_cast<double>(i % 17 == 1 ? -1
                                         : i % 17 == 3
                                             ? size
                                             : i * 7919 % std::max<std::int64_t>(size, 1)));
  return tensors.input(tensors.given("indices"), DataType::int32, sample);
}

Value resize(CaseTensors& tensors, const Value& x) {
  Fields& fields = tensors.fields();
  Resize settings(fields.named<ResizeMode>("mode").value_or(ResizeMode::nearest));
  if (const auto coordinates = fields.named<Coordinates>("coordinates"))
    settings.coordinates(*coordinates);
  if (const auto nearest = fields.named<NearestMode>("nearest")) settings.nearest(*nearest);
  return tensors.graph().resize(x, tensors.given("size").dims, settings);
}

Value result_of(CaseTensors& tensors, CaseKind kind, const Named& given) {
  Fields& fields = tensors.fields();
  Graph& graph = tensors.graph();
  const std::int64_t axis = fields.integer("axis").value_or(kind == CaseKind::gather ? 0 : -1);
  const Value x = tensors.input(given);
  const Dims zeros = filled(given.dims.size(), 0);
  switch (kind) {
    case CaseKind::argmax:
      return graph.argmax(x, axis);
    case CaseKind::argmin:
      return graph.argmin(x, axis);
    case CaseKind::dropout:
      return graph.dropout(x, fields.number("p").value_or(0.5),
                           tensors.input({"seed", {}}, DataType::int64));
    case CaseKind::concat:
      return graph.concat({x, tensors.input(tensors.given("other"))}, axis);
    case CaseKind::pad:
      return graph.pad(x, fields.dims("before").value_or(zeros),
                       fields.dims("after").value_or(zeros), fields.number("value").value_or(0));
    case CaseKind::gather:
      return graph.gather(x, indices_into(tensors, given, axis), axis);
    case CaseKind::resize:
      return resize(tensors, x);
    case CaseKind::write_slice: {
      const Value slice = tensors.input(tensors.given("slice"));
      return graph.write_slice(
          x, slice, axis,
          tensors.input({"position", {}}, DataType::int32,
                        {static_cast<double>(fields.integer("position").value_or(0))}));
    }
    default:
      invalid(fields.operation(), " has no graph.");
  }
}

}  // namespace

Value movement_case(CaseTensors& tensors, CaseKind kind) {
  const Named x = tensors.given("x");
  if (kind != CaseKind::gather_backward) {
    Value y = result_of(tensors, kind, x);
    tensors.inferred("y", y.dims(), cat(x));
    return y;
  }
  const std::int64_t axis = tensors.fields().integer("axis").value_or(0);
  const Value indices = indices_into(tensors, x, axis);
  const Dims y =
      gathered_dims("gather_backward", x, indices.dims(), resolve_axis("gather_backward", x, axis));
  return tensors.graph().gather_backward(tensors.input(tensors.inferred("y", y, cat(x))), indices,
                                         x.dims, axis);
}

}  // namespace cudnnkit::detail
