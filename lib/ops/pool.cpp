#include "ops/pool.hpp"

#include <utility>

#include "core/limits.hpp"
#include "core/strides.hpp"
#include "core/types.hpp"
#include "graph/node_draft.hpp"
#include "ir/lowering.hpp"
#include "ops/image_kernel.hpp"
#include "ops/pointwise.hpp"

namespace cudnnkit {
namespace detail {
namespace {

constexpr std::size_t first_spatial = 2;
// Longer sums are kept in f64.
constexpr std::int64_t max_short_sum = 64;

void declare_pooling(KernelWriter& writer, const Node& node, const Dims& x, const Dims& y) {
  const Pool& pool = node.get<Pooling>().geometry;
  std::vector<std::string> slides(image_rank - x.size(), "Slide<1, 1, 1, 1, 0, 1>");
  for (std::size_t axis = first_spatial; axis < x.size(); ++axis) {
    const std::int64_t window = pool.window()[axis - first_spatial];
    const std::int64_t stride = pool.stride()[axis - first_spatial];
    const std::int64_t padding = pool.padding()[axis - first_spatial];
    const std::int64_t dilation = pool.dilation()[axis - first_spatial];
    writer.reach(x[axis] + padding + window * dilation + stride);
    const std::int64_t size = writer.size(x[axis]);
    slides.push_back(cat("Slide<", size, ", ", writer.size(y[axis]), ", ", window, ", ", stride,
                         ", ", padding, ", ", dilation, ">"));
  }
  const bool sums = pool.mode() != PoolMode::max || node.kind() == OperationKind::pool_backward;
  const bool long_sum = sums && element_count(pool.window()) > max_short_sum;
  // Indices are moved as they are, so they do not call for f64.
  DataType arithmetic = f32;
  for (const TensorView& view : {node.inputs.front(), node.inputs.back(), node.result()}) {
    if (view.type == f64) arithmetic = f64;
  }
  writer.declare("using Pool = Pooling<PoolMode::", name_of(pool.mode()), ", ", arithmetic, ", ",
                 long_sum ? f64 : arithmetic, ", ", join(slides), ">;");
}

// How many threads share a window. One alone would read a large window in scattered pieces, unless
// there are enough threads and its neighbours take the next channels, or windows close to its own.
std::int64_t team_for(const Node& node, Sizes sizes) {
  constexpr std::int64_t enough_results = 1 << 18;
  const Pool& pool = node.get<Pooling>().geometry;
  const std::int64_t window = element_count(pool.window());
  const std::size_t across = pool.stride().size() - 1;
  const bool has_close_windows =
      pool.stride()[across] <= 2 && node.result().dims[first_spatial + across] >= 8;
  const bool is_busy =
      (conv_layout_of(node.inputs[0]).strides({2, 2, 2})[1] == 1 ||
       (sizes == Sizes::fixed && has_close_windows)) &&
      (sizes == Sizes::changing || element_count(node.result().dims) >= enough_results);
  if (window < 32 || is_busy) return 1;
  return window < 256 ? 8 : 32;
}

// An average that counts only a part of its padding. That part is added to x, and the rest is not
// counted.
struct PaddedAverage {
  PaddedAverage(const Pool& resolved, const Dims& counted)
      : before(inserted(inserted(resolved.padding(), 0, 0), 0, 0)),
        after(inserted(inserted(counted, 0, 0), 0, 0)),
        geometry(PoolMode::average_without_padding, resolved.window()) {
    Dims rest = resolved.post_padding();
    for (std::size_t i = 0; i < rest.size(); ++i) rest[i] -= counted[i];
    geometry.stride(resolved.stride()).dilation(resolved.dilation()).post_padding(rest);
  }

  Dims padded(Dims x) const {
    for (std::size_t axis = 0; axis < x.size(); ++axis) x[axis] += before[axis] + after[axis];
    return x;
  }

  Dims before;
  Dims after;
  Pool geometry;
};

}  // namespace

const std::vector<std::string>& names_of(Pooling::Yield) {
  static const auto& names = list_names("values indices");
  return names;
}

void Pooling::fields(FieldVisitor& field) {
  field("direction", direction)("yields", yields);
  const PoolMode mode = field.through("mode", geometry.mode());
  Pool visited(mode, field.through("window", geometry.window()));
  visited.stride(field.through("stride", geometry.stride()));
  visited.padding(field.through("padding", geometry.padding()));
  visited.dilation(field.through("dilation", geometry.dilation()));
  geometry = visited.post_padding(field.through("post_padding", geometry.post_padding()));
}

std::string Pooling::title(const Node& /*node*/) const {
  return cat(name_of(geometry.mode()), " ", name_of(direction),
             yields == Yield::indices ? (is_forward() ? " indices" : " by indices") : "");
}

void Pooling::lower(Lowering& lowering) const {
  Node node = lowering.node();
  // One channel shows no layout, so the last input decides then.
  const Layout layout =
      conv_layout_of(node.inputs[0].dims[1] > 1 ? node.inputs.front() : node.inputs.back());
  for (TensorView& input : node.inputs)
    input = lowering.materialized(input, compute_type(node.result().type));
  if (!is_forward() && yields == Yield::indices)
    node.inputs[1] = lowering.in_layout(node.inputs[1], conv_layout_of(node.inputs[0]));
  node.result() = lowering.place(0, layout.strides(node.result().dims));
  lowering.emit(std::move(node));
}

Refusal Pooling::unfit_for_cudnn(const Node& /*node*/) const {
  if (is_dilated(geometry)) return "cuDNN has no dilated pooling";
  if (is_forward() || geometry.mode() != PoolMode::max) return std::nullopt;
  return "cuDNN needs the forward result too";
}

backend::Operation Pooling::to_cudnn(const std::vector<backend::Tensor>& inputs,
                                     const std::vector<backend::Tensor>& outputs) const {
  using backend::PoolBuilder;
  if (is_forward()) return PoolBuilder::forward(inputs[0], outputs[0], geometry).build();
  return PoolBuilder::backward(inputs[0], outputs[0], geometry).build();
}

GlueKernel Pooling::to_glue(const Region& region, Sizes sizes) const {
  const Node& node = region.head();
  const bool forward = is_forward();
  const TensorView& input = node.inputs.front();
  const TensorView& output = node.result();
  KernelWriter writer("pool.cu", sizes);
  declare_pooling(writer, node, (forward ? input : output).dims, (forward ? output : input).dims);

  TensorViews inputs = node.inputs;
  // The kernel takes an x, although an average does not read it.
  if (!forward) inputs.resize(2, input);
  const bool searches_again =
      !forward && geometry.mode() == PoolMode::max && yields == Yield::values;
  const std::int64_t team = forward ? team_for(node, sizes) : 1;
  // A team has enough threads even if each takes as many channels as it can.
  const std::int64_t width =
      searches_again ? 1 : channels_per_thread(input, output, team > 1 ? Sizes::changing : sizes);
  const std::int64_t threads = element_count(output.dims) / width * team;
  writer.reach(std::max(threads, element_count(input.dims)));

  std::vector<std::string> types{cat(width)};
  if (forward) types.push_back(cat(team));
  types.push_back(writer.walk(image_rank, image_walk(output, width)));
  std::vector<std::string> arguments;
  for (const TensorView& view : inputs) {
    types.push_back(writer.strides(image_axes(view), 0));
    arguments.push_back(writer.source(view));
  }
  types.push_back(writer.strides(image_axes(output), 0));
  arguments.push_back(writer.target(output));
  const char* const function = yields == Yield::values
                                   ? (forward ? "forward" : "backward")
                                   : (forward ? "indices" : "backward_by_indices");
  writer.line("Pool::", function, "<", join(types), ">(", join(arguments), ");");
  return writer.finish(divide_up(threads, image_threads), image_threads);
}

Value average_pool_backward(Graph& graph, const Value& dy, const Dims& x_dims, const Pool& pool) {
  NodeDraft draft(graph, "pool_backward", {dy});
  const Pool geometry = resolve_pool("pool_backward", {"x", x_dims}, draft.named(0), pool);
  const std::optional<Dims> counted = counted_post_padding(pool, geometry);
  if (!counted)
    return draft.commit(Pooling(OperationKind::pool_backward, geometry),
                        detail::ResultSpec{x_dims});
  check_room(draft.graph(), draft.operation(), x_dims.size());
  const PaddedAverage average(geometry, *counted);
  Value dx = average_pool_backward(graph, dy, average.padded(x_dims), average.geometry);
  for (std::size_t axis = first_spatial; axis < x_dims.size(); ++axis)
    dx = graph.slice(dx, static_cast<std::int64_t>(axis), average.before[axis],
                     average.before[axis] + x_dims[axis]);
  return dx;
}

Value max_pool_backward(Graph& graph, const Value& dy, const Value& indices, const Dims& x_dims,
                        const Pool& pool) {
  NodeDraft draft(graph, "pool_backward", {dy, graph.cast(indices, DataType::int32)},
                  Takes::convertible);
  Pooling op(OperationKind::pool_backward,
             resolve_pool("pool_backward", {"x", x_dims}, draft.named(0), pool));
  op.yields = Pooling::Yield::indices;
  return draft.commit(op, ResultSpec{x_dims});
}

}  // namespace detail

Value Graph::pool(const Value& x, const Pool& pool) {
  detail::NodeDraft draft(*this, "pool", {x});
  const auto resolved = detail::resolve_pool("pool", draft.named(0), pool);
  if (const auto counted = detail::counted_post_padding(pool, resolved.geometry)) {
    detail::check_room(draft.graph(), "pool", 2);
    const detail::PaddedAverage average(resolved.geometry, *counted);
    return this->pool(
        average.padded(x.dims()) == x.dims() ? x : pad(x, average.before, average.after),
        average.geometry);
  }
  return draft.commit(detail::Pooling(OperationKind::pool, resolved.geometry),
                      detail::ResultSpec{resolved.y});
}

Value Graph::max_pool_indices(const Value& x, const Pool& pool) {
  detail::NodeDraft draft(*this, "max_pool_indices", {x});
  const auto resolved = detail::resolve_pool(draft.operation(), draft.named(0), pool);
  if (pool.mode() != PoolMode::max)
    detail::invalid("max_pool_indices: an average has no indices. Use PoolMode::max.");
  detail::Pooling op(OperationKind::pool, resolved.geometry);
  op.yields = detail::Pooling::Yield::indices;
  return draft.commit(op,
                      {resolved.y, DataType::int64, static_cast<double>(element_count(x.dims()))});
}

Value Graph::pool_backward(const Value& dy, const Value& x, const Pool& pool) {
  detail::NodeDraft draft(*this, "pool_backward", {dy, x});
  const Pool geometry = detail::resolve_pool("pool_backward", draft.named(1), draft.named(0), pool);
  if (detail::counted_post_padding(pool, geometry))
    return detail::average_pool_backward(*this, dy, x.dims(), pool);
  return draft.commit(detail::Pooling(OperationKind::pool_backward, geometry),
                      detail::ResultSpec{x.dims()});
}

}  // namespace cudnnkit
