#include <algorithm>

#include "core/limits.hpp"
#include "core/names.hpp"
#include "glue/kernel_writer.hpp"

namespace cudnnkit::detail {
namespace {

constexpr std::size_t first_spatial = 2;
constexpr std::size_t kernel_rank = 5;
constexpr std::int64_t threads = 256;
// Longer sums are kept in f64.
constexpr std::int64_t max_short_sum = 64;

// Adds leading spatial axes of size 1.
LoopAxes kernel_axes(const Ref& ref) {
  LoopAxes axes = loop_axes(ref.dims, {ref});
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

void declare_pooling(KernelWriter& writer, const Op& op, const Dims& x, const Dims& y) {
  const Pool& pool = op.what.pool;
  std::vector<std::string> slides(kernel_rank - x.size(), "Slide<1, 1, 1, 1, 0>");
  for (std::size_t axis = first_spatial; axis < x.size(); ++axis) {
    const std::int64_t window = pool.window()[axis - first_spatial];
    const std::int64_t stride = pool.stride()[axis - first_spatial];
    const std::int64_t padding = pool.padding()[axis - first_spatial];
    writer.reach(x[axis] + padding + window + stride);
    slides.push_back(
        cat("Slide<", x[axis], ", ", y[axis], ", ", window, ", ", stride, ", ", padding, ">"));
  }
  const bool sums = pool.mode() != PoolMode::max || op.what.kind == OperationKind::pool_backward;
  const bool long_sum = sums && element_count(pool.window()) > max_short_sum;
  writer.declare("using Pool = Pooling<PoolMode::", name_of(pool.mode()), ", ", arithmetic_of(op),
                 ", ", long_sum ? f64 : arithmetic_of(op), ", ", join(slides), ">;");
}

}  // namespace

GlueKernel pool_kernel(const Op& op) {
  const bool forward = op.what.kind == OperationKind::pool;
  const Dims& input = op.inputs.front().dims;
  const Dims& output = op.output.dims;
  KernelWriter writer("pool.cu");
  declare_pooling(writer, op, forward ? input : output, forward ? output : input);

  std::vector<std::string> types{walk_text(kernel_rank, memory_walk(kernel_axes(op.output)))};
  std::vector<std::string> arguments;
  for (const Ref& ref : op.inputs) {
    types.push_back(strides_text(kernel_axes(ref), 0));
    arguments.push_back(writer.source(ref));
  }
  types.push_back(strides_text(kernel_axes(op.output), 0));
  arguments.push_back(writer.target(op.output));
  writer.line("Pool::", forward ? "forward<" : "backward<", join(types), ">(", join(arguments),
              ");");
  return writer.finish(divide_up(element_count(output), threads), threads);
}

}  // namespace cudnnkit::detail
