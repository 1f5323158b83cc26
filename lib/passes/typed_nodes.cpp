#include "passes/typed_nodes.hpp"

#include "ops/cast.hpp"
#include "ops/concat.hpp"
#include "ops/slice.hpp"

namespace cudnnkit::detail {

TensorView TypedNodes::fresh(const TensorView& model, const Dims& dims) {
  const Buffer source = ir_.buffers[model.buffer];
  const TensorView view =
      new_temporary(ir_.buffers, source.name, model.type, dims, packed.strides(dims));
  ir_.buffers.back().weak = source.weak;
  return view;
}

TensorView TypedNodes::add(Node node) {
  node.layer = layer_;
  return ir_.nodes.emplace_back(std::move(node)).outputs[0];
}

TensorView TypedNodes::like(Node model, TensorViews inputs, const Dims& dims) {
  model.inputs = std::move(inputs);
  model.result() = fresh(model.result(), dims);
  return add(std::move(model));
}

TensorView TypedNodes::slice(const TensorView& x, const Cut& cut) {
  Slice op;
  op.axis = static_cast<std::int64_t>(cut.axis);
  op.begin = cut.begin;
  op.step = cut.step;
  Dims dims = x.dims;
  dims[cut.axis] = cut.size;
  return add({op.clone(), {x}, {fresh(x, dims)}});
}

TensorView TypedNodes::concat(const TensorViews& parts, std::size_t axis) {
  Concat op;
  op.axis = static_cast<std::int64_t>(axis);
  Dims dims = parts[0].dims;
  for (std::size_t i = 1; i < parts.size(); ++i) dims[axis] += parts[i].dims[axis];
  return add({op.clone(), parts, {fresh(parts[0], dims)}});
}

void TypedNodes::define(const TensorView& result) {
  TensorView& last = ir_.nodes.back().result();
  if (last.type == result.type) {
    last = result;
  } else {
    add({std::make_shared<Cast>(result.type), {last}, {result}});
  }
}

}  // namespace cudnnkit::detail
