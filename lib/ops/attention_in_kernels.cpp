// Lowers an attention to the library's own kernels, and chooses their tiles.

#include <map>

#include "core/limits.hpp"
#include "core/strides.hpp"
#include "core/types.hpp"
#include "driver/versions.hpp"
#include "glue/kernel_writer.hpp"
#include "ops/attention_kernel.hpp"
#include "ops/attention_scaling.hpp"
#include "ops/attention_visibility.hpp"
#include "ops/f16_scaling.hpp"

namespace cudnnkit::detail {
namespace {

using Mode = PointwiseMode;
using Pass = AttentionPass;
using Task = AttentionKernel::Task;
using Keeping = AttentionKernel::Keeping;

constexpr std::int64_t widest_head = 256;
constexpr std::int64_t tile = 16;
constexpr std::int64_t warp = 32;
// The scalar kernel keeps up with the memory while a key serves this many rows.
constexpr std::int64_t most_scalar_rows = 4;
// About what it takes to fill a large card.
constexpr std::int64_t wanted_blocks = 256;

// The rows that share a key.
std::int64_t rows_of(const Node& node) {
  const Dims& q = node.inputs[Pass::q].dims;
  return q[1] / node.inputs[Pass::k].dims[1] * q[2];
}

class Kernels {
 public:
  explicit Kernels(Lowering& lowering)
      : lowering_(lowering),
        given_(lowering.node()),
        parts_(lowering, f32),
        head_size_(given_.inputs[Pass::q].dims[3]),
        value_size_(given_.inputs[Pass::v].dims[3]),
        is_fixed_(lowering.policy().sizes() == Sizes::fixed) {
    op_.instructions = instructions_for(lowering).value();
    op_.type = given_.inputs[Pass::q].type;
    const bool is_scaled = op_.instructions != Instructions::scalar &&
                           may_scale_to_f16(op_.type, lowering.policy(), lowering.card());
    Node node = is_scaled ? without_pages(lowering, parts_) : given_;
    for (std::size_t i = 0; i < given_.data_inputs().size(); ++i)
      node.inputs[i] = lowering.materialized(node.inputs[i], op_.type);
    // The kernels know by position which keys no query sees, but not what a mask hides.
    const bool has_mask = node.get<Pass>().mask == Presence::given;
    std::optional<TensorView> seen;
    if (has_mask || is_scaled) {
      Visibility visibility(lowering, node, parts_);
      seen = visibility.seen_keys();
      if (is_scaled) {
        scaling_.emplace(lowering, parts_, node, visibility, seen);
        op_.type = f16;
        op_.score_factors = Presence::given;
      }
    }
    op_.pass = node.get<Pass>();
    inputs_ = node.inputs;
    if (!seen || !has_mask) return;
    inputs_.push_back(reshaped(*seen, sublist(seen->dims, 0, 4)).value());
    op_.seen_keys = Presence::given;
  }

  void emit() {
    op_.pass.is_forward() ? forward() : backward();
    for (const auto& [i, sums] : scaled_results_) scaling_->restore(i, sums, final_place(i));
  }

 private:
  void forward() {
    Node node = node_for(Task::forward);
    auto& op = node.edit<AttentionKernel>();
    op.splits = splits_for(op, node);
    if (op.splits == 1) {
      node.outputs = {place(0)};
      if (lowering_.is_read(1))
        node.outputs.push_back(lowering_.place(1, packed.strides(given_.outputs[1].dims)));
      return lowering_.emit_whole(std::move(node));
    }
    Dims dims = given_.outputs[0].dims;
    dims[0] *= op.splits;
    const TensorView sums = parts_.temporary("splits", f32, dims);
    dims[3] = 2;
    const TensorView denominators = parts_.temporary("denominators", f32, dims);
    const std::int64_t splits = op.splits;
    node.outputs = {sums, denominators};
    lowering_.emit_whole(std::move(node));
    merge(by_split(sums, splits), by_split(denominators, splits));
  }

  void backward() {
    Dims dims = inputs_[Pass::statistics].dims;
    dims[3] = 4;
    const TensorView terms = parts_.temporary("row terms", f32, dims);
    emit(Task::row_terms, {terms});
    inputs_[Pass::o] = terms;
    if (lowering_.is_read(Pass::dq)) emit(Task::dq, {place(Pass::dq)});
    const bool wants_dk = lowering_.is_read(Pass::dk);
    const bool wants_dv = lowering_.is_read(Pass::dv);
    // Wider heads leave no registers for both sums.
    if (wants_dk && wants_dv && head_size_ + value_size_ <= widest_head)
      return emit(Task::dk_and_dv, {place(Pass::dk), place(Pass::dv)});
    if (wants_dk) emit(Task::dk, {place(Pass::dk)});
    if (wants_dv) emit(Task::dv, {place(Pass::dv)});
  }

  TensorView place(std::size_t i) {
    if (!scaling_) return final_place(i);
    return scaled_results_[i] = parts_.temporary("scaled result", f32, given_.outputs[i].dims);
  }

  // It follows the order of its operand's axes, so that the views around the two cost nothing.
  TensorView final_place(std::size_t i) {
    const TensorView& operand = given_.inputs[i];
    const Dims order = is_whole(operand) && operand.strides[3] == 1
                           ? memory_order(strides_like({operand}, operand.dims))
                           : iota(4);
    return lowering_.place(i, strides_in_order(given_.outputs[i].dims, order));
  }

  void emit(Task task, TensorViews outputs) {
    Node node = node_for(task);
    node.outputs = std::move(outputs);
    lowering_.emit_whole(std::move(node));
  }

  Node node_for(Task task) const {
    Node node{op_.clone(), inputs_, {}};
    auto& op = node.edit<AttentionKernel>();
    op.task = task;
    op.instructions == Instructions::scalar ? choose_teams(op) : choose_tiles(op, node);
    return node;
  }

  void choose_teams(AttentionKernel& op) const {
    op.threads = 4 * warp;
    const bool rows_change = !is_fixed_ && given_.inputs[Pass::q].dims[2] > 1;
    op.rows_in_block = rows_change ? most_scalar_rows : std::min(rows_of(given_), most_scalar_rows);
    const std::int64_t keys_in_flight = op.type == f32 ? 1 : 2;
    op.run = op.threads / team_size(head_size_, value_size_) * keys_in_flight;
  }

  // The largest tiles whose sums fit a thread's registers and whose operands fit shared memory.
  void choose_tiles(AttentionKernel& op, const Node& node) const {
    const std::int64_t heads = round_up(head_size_, tile);
    const std::int64_t values = round_up(value_size_, tile);
    const bool is_gradient = op.task > Task::row_terms;
    const std::int64_t summed = op.task == Task::dk_and_dv                        ? heads + values
                                : op.task == Task::forward || op.task == Task::dv ? values
                                                                                  : heads;
    const std::int64_t queries = rows_of(given_);
    const std::int64_t keys = op.pass.keys(dims_of(node));
    const std::int64_t rows = is_fixed_ ? (op.keeps_keys() ? keys : queries) : max_int32;
    const std::int64_t columns = is_fixed_ ? (op.keeps_keys() ? queries : keys) : max_int32;
    const auto fits = [&](std::int64_t tiles) {
      const bool holds_rows = op.keeping == Keeping::registers;
      const std::int64_t scores = op.run * (is_gradient ? 2 : 1);
      const std::int64_t held = holds_rows ? heads + (op.keeps_values() ? values : 0) : 0;
      const std::int64_t staged = op.stages_in_turn() ? std::max(heads, values) : heads + values;
      // Volta's lanes must exchange their weights to make an operand of them.
      const std::int64_t exchanged = op.instructions == Instructions::volta ? scores : 0;
      const std::int64_t registers =
          tiles * (2 * (summed + scores) + held + exchanged) / 4 + op.run * staged / 2 / op.threads;
      // The rest of a thread's 255 are for addresses and operands. Rows are held in registers so
      // that a T4's shared memory has room for eight warps.
      return registers <= 192 &&
             op.shared_bytes(head_size_, value_size_) <=
                 most_shared_bytes *
                     (holds_rows ? std::max<std::int64_t>(op.threads / warp, 4) : 8) / 8;
    };
    struct Shape {
      std::int64_t warps, tiles, run;
    };
    for (const Keeping keeping : {Keeping::registers, Keeping::shared_memory}) {
      if (keeping == Keeping::registers && op.instructions == Instructions::volta) continue;
      op.keeping = keeping;
      for (const auto [warps, tiles, run] : std::initializer_list<Shape>{{4, 2, 64},
                                                                         {4, 2, 32},
                                                                         {4, 1, 64},
                                                                         {8, 1, 64},
                                                                         {4, 1, 32},
                                                                         {4, 1, 16},
                                                                         {2, 1, 16}}) {
        // The gradients have two sets of scores. A very short run is worth less than the rows'
        // place.
        if ((is_gradient && run == 64) || (keeping == Keeping::registers && run == tile)) continue;
        op.run = std::min(run, round_up(columns, tile));
        // Warps with no rows still help to load a long stream.
        op.threads = warp * (columns <= run ? std::min(warps, divide_up(rows, tile)) : warps);
        op.rows_in_block = op.threads / warp * tiles * tile;
        const bool leaves_card_idle =
            is_fixed_ && (op.blocks(node) < wanted_blocks || 2 * rows <= op.rows_in_block);
        if (fits(tiles) && (warps * tiles <= 4 || !leaves_card_idle)) return;
      }
    }
  }

  // The count does not grow with the keys, so that the empty part of a cache costs nothing.
  std::int64_t splits_for(const AttentionKernel& op, const Node& node) const {
    constexpr std::int64_t most_splits = 64;
    const std::int64_t wanted = std::min(2 * wanted_blocks / op.blocks(node), most_splits);
    const bool is_scalar = op.instructions == Instructions::scalar;
    if (!is_fixed_) return is_scalar ? std::max<std::int64_t>(wanted, 2) : 1;
    // A split must save more time than the merge takes.
    const std::int64_t runs = divide_up(op.pass.keys(dims_of(node)), op.run);
    const std::int64_t fewest_runs = is_scalar ? 16 : 8;
    if (runs < fewest_runs || (!is_scalar && rows_of(given_) > op.rows_in_block)) return 1;
    return std::clamp<std::int64_t>(wanted, 1, runs);
  }

  static TensorView by_split(const TensorView& view, std::int64_t splits) {
    Dims dims = inserted(view.dims, 0, splits);
    dims[1] /= splits;
    return reshaped(view, dims).value();
  }

  struct Shares {
    TensorView top;      // The largest score of all.
    TensorView of_each;  // Each split's part of the denominator, under that.
    TensorView total;
  };

  // Starts a kernel on elements of these sizes.
  Shares shares_of(const TensorView& denominators, const Dims& dims) {
    Dims rows = dims;
    rows[0] = 1;
    parts_.start_kernel({dims, rows});
    const TensorView tops = broadcast(sliced(denominators, 4, 0, 1), dims);
    const TensorView top = parts_.reduce(ReduceMode::max, tops, rows);
    const TensorView shares =
        parts_.apply(Mode::mul, {parts_.apply(Mode::exp, {parts_.apply(Mode::sub, {tops, top})}),
                                 sliced(denominators, 4, 1, 1)});
    return {top, shares, parts_.reduce(ReduceMode::sum, shares, rows)};
  }

  void merge(const TensorView& sums, const TensorView& denominators) {
    const auto with_split_axis = [](const TensorView& view) {
      return reshaped(view, inserted(view.dims, 0, 1)).value();
    };
    const Shares shares = shares_of(denominators, sums.dims);
    const TensorView sum = parts_.reduce(
        ReduceMode::sum, parts_.apply(Mode::mul, {shares.of_each, sums}), shares.total.dims);
    // The total is 0 if the query sees no key, and otherwise at least 1.
    parts_.apply_into(Mode::div, {sum, parts_.apply(Mode::max, {shares.total, parts_.number(1)})},
                      with_split_axis(place(0)));
    parts_.end_kernel();
    if (!lowering_.is_read(1)) return;
    const Shares of_rows = shares_of(denominators, sliced(denominators, 4, 0, 1).dims);
    parts_.apply_into(Mode::add, {of_rows.top, parts_.apply(Mode::log, {of_rows.total})},
                      with_split_axis(lowering_.place(1, packed.strides(given_.outputs[1].dims))));
    parts_.end_kernel();
  }

  Lowering& lowering_;
  const Node& given_;
  Parts parts_;
  TensorViews inputs_;
  std::int64_t head_size_;
  std::int64_t value_size_;
  bool is_fixed_;
  AttentionKernel op_;
  std::optional<AttentionScaling> scaling_;
  std::map<std::size_t, TensorView> scaled_results_;
};

}  // namespace

std::optional<Instructions> instructions_for(const Lowering& lowering) {
  const Node& node = lowering.node();
  const auto& op = node.get<Pass>();
  const TensorView& q = node.inputs[Pass::q];

  const bool wants_dbias =
      !op.is_forward() && op.bias == Presence::given && lowering.is_read(Pass::dbias);

  const bool has_one_type = std::all_of(
      node.inputs.begin(), node.inputs.begin() + static_cast<std::ptrdiff_t>(op.data_operands(0)),
      [&](const TensorView& view) { return view.type == q.type; });
  if (!lowering.allows_glue() || (q.type != f32 && !is_half(q.type)) || !has_one_type ||
      wants_dbias || std::max(q.dims[3], node.inputs[Pass::v].dims[3]) > widest_head ||
      rows_of(node) > max_int32 / 2)
    return std::nullopt;
  const int card = sm_number(lowering.card());
  const bool has_tensor_cores = may_scale_to_f16(q.type, lowering.policy(), lowering.card()) ||
                                (is_half(q.type) && card >= traits_of(q.type).tensor_cores_from &&
                                 !lowering.policy().refuses(EngineNote::tensor_core));
  // With no tensor cores, reading each key a few times still beats the blocks.
  constexpr std::int64_t most_readings = 8;
  if (op.is_forward() && rows_of(node) <= most_scalar_rows * (has_tensor_cores ? 1 : most_readings))
    return Instructions::scalar;
  if (!has_tensor_cores) return std::nullopt;
  return card < 75 ? Instructions::volta : Instructions::turing;
}

void lower_attention_in_kernels(Lowering& lowering) { Kernels(lowering).emit(); }

}  // namespace cudnnkit::detail
