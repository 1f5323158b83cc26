// The case lines of the operations that choose or move elements.
#include "core/strides.hpp"
#include "ops/gather.hpp"
#include "tool/case_tensors.hpp"
#include "tool/spelling.hpp"

namespace cudnnkit::detail {

namespace {

OutOfRange out_of_range(Fields& fields, OutOfRange otherwise = OutOfRange::error) {
  return fields.named<OutOfRange>("out_of_range").value_or(otherwise);
}

// They are spread over the axis and repeat. Where the line allows it, some are negative or too
// large.
Value indices_into(CaseTensors& tensors, const Named& x, std::int64_t axis) {
  constexpr std::int64_t period = 1009;
  const std::int64_t size = x.dims[resolve_axis(tensors.fields().operation(), x, axis)];
  const OutOfRange rule = out_of_range(tensors.fields());
  std::vector<double> sample;
  for (std::int64_t i = 0; i < period; ++i) {
    std::int64_t index = i * 7919 % std::max<std::int64_t>(size, 1);
    if (rule != OutOfRange::error && i % 17 == 1) index -= size;
    if (rule == OutOfRange::zeros && i % 17 == 3) index = size;
    sample.push_back(static_cast<double>(index));
  }
  return tensors.input(tensors.given("indices"), DataType::int32, sample);
}

// A position at which the slice does not fit can only be meant to leave out a part.
Value write_slice(CaseTensors& tensors, const Value& x, std::int64_t axis) {
  const Value slice = tensors.input(tensors.given("slice"));
  const std::size_t at = resolve_axis("write_slice", tensors.given("x"), axis);
  const std::int64_t position = tensors.fields().integer("position").value_or(0);
  const bool fits =
      position >= 0 && at < slice.dims().size() && position <= x.dims()[at] - slice.dims()[at];
  return tensors.graph().write_slice(
      x, slice, axis,
      tensors.input({"position", {}}, DataType::int32, {static_cast<double>(position)}),
      out_of_range(tensors.fields(), fits ? OutOfRange::error : OutOfRange::zeros));
}

Value resize(CaseTensors& tensors, const Value& x) {
  Fields& fields = tensors.fields();
  Resize settings(fields.named<ResizeMode>("mode").value_or(ResizeMode::nearest));
  if (const auto coordinates = fields.named<Coordinates>("coordinates"))
    settings.coordinates(*coordinates);
  if (const auto nearest = fields.named<NearestMode>("nearest")) settings.nearest(*nearest);
  std::vector<double> factors;
  for (const std::string& each : fields.list("factors"))
    factors.push_back(read_number("factors", each));
  if (factors.empty() && !fields.has("size"))
    invalid("resize needs size= or factors=, as in: resize x=1x3x8x8 size=16x16");
  settings.scale_factors(factors);
  return fields.has("size") ? tensors.graph().resize(x, tensors.given("size").dims, settings)
                            : tensors.graph().resize(x, settings);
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
      return graph.gather(x, indices_into(tensors, given, axis), axis, out_of_range(fields));
    case CaseKind::resize:
      return resize(tensors, x);
    case CaseKind::write_slice:
      return write_slice(tensors, x, axis);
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
                                         x.dims, axis, out_of_range(tensors.fields()));
}

}  // namespace cudnnkit::detail
