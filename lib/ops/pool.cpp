#include "ops/pool.hpp"

#include <algorithm>

#include "core/limits.hpp"
#include "core/types.hpp"
#include "glue/kernel_writer.hpp"
#include "graph/node_draft.hpp"
#include "ir/lowering.hpp"

namespace cudnnkit {
namespace detail {
namespace {

constexpr std::size_t first_spatial = 2;
constexpr std::size_t kernel_rank = 5;
constexpr std::int64_t threads = 256;
// Longer sums are kept in f64.
constexpr std::int64_t max_short_sum = 64;

// Adds leading spatial axes of size 1.
LoopAxes kernel_axes(const TensorView& view) {
  LoopAxes axes = loop_axes(view.dims, {view});
  axes.insert(axes.begin() + first_spatial, kernel_rank - axes.size(), {1, {0}});
  return axes;
}

// Neighbouring threads write neighbouring elements.
WalkDigits memory_walk(const LoopAxes& axes) {
  WalkDigits order = digits_of(axes);
  std::stable_sort(order.begin(), order.end(), [&](const WalkDigit& a, const WalkDigit& b) {
    return axes[a.axis].strides[0] < axes[b.axis].strides[0];
  });
  return order;
}

void declare_pooling(KernelWriter& writer, const Node& node, const Dims& x, const Dims& y) {
  const Pool& pool = node.get<Pooling>().geometry;
  std::vector<std::string> slides(kernel_rank - x.size(), "Slide<1, 1, 1, 1, 0>");
  for (std::size_t axis = first_spatial; axis < x.size(); ++axis) {
    const std::int64_t window = pool.window()[axis - first_spatial];
    const std::int64_t stride = pool.stride()[axis - first_spatial];
    const std::int64_t padding = pool.padding()[axis - first_spatial];
    writer.reach(x[axis] + padding + window + stride);
    slides.push_back(
        cat("Slide<", x[axis], ", ", y[axis], ", ", window, ", ", stride, ", ", padding, ">"));
  }
  const bool sums = pool.mode() != PoolMode::max || node.kind() == OperationKind::pool_backward;
  const bool long_sum = sums && element_count(pool.window()) > max_short_sum;
  writer.declare("using Pool = Pooling<PoolMode::", name_of(pool.mode()), ", ", arithmetic_of(node),
                 ", ", long_sum ? f64 : arithmetic_of(node), ", ", join(slides), ">;");
}

}  // namespace

void Pooling::fields(FieldVisitor& field) {
  field("direction", direction);
  const PoolMode mode = field.through("mode", geometry.mode());
  Pool visited(mode, field.through("window", geometry.window()));
  visited.stride(field.through("stride", geometry.stride()));
  visited.padding(field.through("padding", geometry.padding()));
  geometry = visited.post_padding(field.through("post_padding", geometry.post_padding()));
}

std::string Pooling::title(const Node& /*node*/) const {
  return cat(name_of(geometry.mode()), " ", name_of(direction));
}

void Pooling::lower(Lowering& lowering) const {
  Node node = lowering.node();
  // One channel shows no layout, so the last input decides then.
  const Layout layout =
      conv_layout_of(node.inputs[0].dims[1] > 1 ? node.inputs.front() : node.inputs.back());
  for (TensorView& input : node.inputs) {
    input = lowering.materialized(input, compute_type(node.result().type));
  }
  node.result() = lowering.place(0, layout.strides(node.result().dims));
  lowering.emit(std::move(node));
}

Refusal Pooling::unfit_for_cudnn(const Node& /*node*/) const {
  if (is_forward() || geometry.mode() != PoolMode::max) return std::nullopt;
  return "cuDNN needs the forward result too";
}

backend::Operation Pooling::to_cudnn(const std::vector<backend::Tensor>& inputs,
                                     const std::vector<backend::Tensor>& outputs) const {
  using backend::PoolBuilder;
  if (is_forward()) return PoolBuilder::forward(inputs[0], outputs[0], geometry).build();
  return PoolBuilder::backward(inputs[0], outputs[0], geometry).build();
}

GlueKernel Pooling::to_glue(const Region& region) const {
  const Node& node = region.head();
  const bool forward = is_forward();
  const Dims& input = node.inputs.front().dims;
  const Dims& output = node.result().dims;
  KernelWriter writer("pool.cu");
  declare_pooling(writer, node, forward ? input : output, forward ? output : input);

  std::vector<std::string> types{walk_text(kernel_rank, memory_walk(kernel_axes(node.result())))};
  std::vector<std::string> arguments;
  for (const TensorView& view : node.inputs) {
    types.push_back(strides_text(kernel_axes(view), 0));
    arguments.push_back(writer.source(view));
  }
  types.push_back(strides_text(kernel_axes(node.result()), 0));
  arguments.push_back(writer.target(node.result()));
  writer.line("Pool::", forward ? "forward<" : "backward<", join(types), ">(", join(arguments),
              ");");
  return writer.finish(divide_up(element_count(output), threads), threads);
}

}  // namespace detail

Value Graph::pool(const Value& x, const Pool& pool) {
  detail::NodeDraft draft(*this, "pool", {x});
  const auto resolved = detail::resolve_pool("pool", draft.named(0), pool);
  return draft.commit(detail::Pooling(OperationKind::pool, resolved.geometry),
                      {resolved.y, detail::feature_channels});
}

Value Graph::pool_backward(const Value& dy, const Value& x, const Pool& pool) {
  detail::NodeDraft draft(*this, "pool_backward", {dy, x});
  const Pool geometry = detail::resolve_pool("pool_backward", draft.named(1), draft.named(0), pool);
  return draft.commit(detail::Pooling(OperationKind::pool_backward, geometry),
                      {x.dims(), detail::feature_channels});
}

}  // namespace cudnnkit
