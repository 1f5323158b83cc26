// Writes the `Problem` that attention_scores.cu describes.

#include "ops/attention_kernel.hpp"

#include <cmath>

#include "core/limits.hpp"
#include "core/names.hpp"
#include "core/strides.hpp"
#include "core/types.hpp"
#include "glue/problem_writer.hpp"
#include "ir/region.hpp"
#include "ops/indices.hpp"

namespace cudnnkit::detail {
namespace {

using Pass = AttentionPass;
using Task = AttentionKernel::Task;

constexpr std::int64_t chunk = 8;
// A window or a lookahead of this many keys hides none.
constexpr std::int64_t unbounded = 1 << 25;

// The elements from one row to the next in shared memory. The padding spreads the rows that a warp
// reads together over all the banks.
std::int64_t pitch_of(Instructions instructions, std::int64_t size) {
  return instructions == Instructions::volta ? round_up<std::int64_t>(size, 32) + 16
                                             : round_up<std::int64_t>(size, 16) + 8;
}

bool has_whole_chunks(const TensorView& view) {
  if (!in_memory(view.role) || view.strides[3] != 1 || view.dims[3] % chunk != 0 ||
      alignment_of(view) < useful_alignment)
    return false;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (view.dims[axis] > 1 && view.strides[axis] % aligned_length(view.type) != 0) return false;
  }
  return true;
}

std::string f32_text(double number) { return cat("f32(", exact_text(number), ")"); }

class AttentionWriter : public ProblemWriter {
 public:
  using ProblemWriter::ProblemWriter;

  enum class Use { heads, numbers, result };

  void tensor(const char* name, const TensorView* view, Use use) {
    if (view == nullptr) return input(name, nullptr);
    const bool by_chunk = use != Use::numbers && has_whole_chunks(*view);
    const std::string strides = strides_of(*view, 4);
    const std::string source = use == Use::result ? writer().target(*view) : writer().source(*view);
    const std::string type = use == Use::result ? cat(view->type, "*") : source_type(*view);
    member(cat("Tensor<", type, ", ", strides, by_chunk ? ", Access::by_chunk>" : ">"), name,
           cat("{", source, "}"));
  }
};

void write_options(AttentionWriter& problem, const AttentionKernel& op) {
  const Pass& pass = op.pass;
  const Pass::Extras at = pass.extras();
  const bool scales_well = pass.scale > 0x1p-64 && pass.scale < 0x1p64;
  problem.flag("has_plain_scores", scales_well && pass.soft_cap == 0 && !at.slopes && !at.bias &&
                                       op.score_factors == Presence::absent);
  problem.flag("has_uneven_pieces", op.instructions != Instructions::scalar &&
                                        pass.causal == Presence::given && pass.window == 0);
  problem.flag("keeps_in_registers", op.keeping == AttentionKernel::Keeping::registers);
  problem.flag("stages_in_turn", op.stages_in_turn());
  problem.flag("is_split", op.splits > 1);
  problem.flag("diagonal_ends_last", pass.corner == Corner::bottom_right);
  problem.constant("f32", "scale", f32_text(pass.scale));
  problem.constant("f32", "soft_cap", f32_text(pass.soft_cap));
  problem.constant("f32", "coarse_statistic", f32_text(Pass::coarse_statistic));
  problem.constant("f32", "dropout_gain", f32_text(1 / (1 - pass.dropout)));
  problem.constant("int64", "dropout_threshold",
                   cat(static_cast<std::int64_t>(pass.dropout * 0x1p53)));
  problem.size("window", pass.window > 0 ? pass.window : unbounded);
  problem.size("lookahead", pass.causal == Presence::given ? pass.lookahead : unbounded);
}

void write_tensors(AttentionWriter& problem, const AttentionKernel& op, const Node& node) {
  using Use = AttentionWriter::Use;
  const auto input = [&](const char* name, std::optional<std::size_t> i, Use use = Use::numbers) {
    problem.tensor(name, i ? &node.inputs[*i] : nullptr, use);
  };
  input("q", Pass::q, Use::heads);
  input("k", Pass::k, Use::heads);
  input("v", Pass::v, Use::heads);
  if (op.task != Task::forward) input("d_o", Pass::d_o, Use::heads);
  if (op.task == Task::row_terms) {
    input("o", Pass::o, Use::heads);
    input("statistics", Pass::statistics);
  } else if (op.task != Task::forward) {
    input("terms", Pass::o);
  }
  const Pass::Extras at = op.pass.extras();
  input("bias", at.bias);
  input("mask", at.mask);
  input("key_lengths", at.key_lengths);
  input("query_lengths", at.query_lengths);
  input("seed", at.seed);
  input("sinks", at.sinks);
  input("slopes", at.slopes);
  input("page_table", at.page_table);
  input("query_offsets", at.query_offsets);
  input("key_offsets", at.key_offsets);
  input("score_factors", op.score_factors_among(node.inputs.size()));
  input("seen_keys",
        op.seen_keys == Presence::given ? std::optional(node.inputs.size() - 1) : std::nullopt);
  const bool has_second = op.task == Task::dv || node.outputs.size() > 1;
  problem.tensor("result", op.task == Task::dv ? nullptr : &node.outputs.front(), Use::result);
  problem.tensor("second_result", has_second ? &node.outputs.back() : nullptr, Use::result);
  if (at.page_table) problem.index_report();
}

const char* file_for(const AttentionKernel& op) {
  if (op.task != Task::forward) return "attention_backward.cu";
  return op.instructions == Instructions::scalar ? "attention_decode.cu" : "attention_forward.cu";
}

const char* function_for(const AttentionKernel& op) {
  if (op.task == Task::forward)
    return op.instructions == Instructions::scalar ? "attend_few" : "attend";
  if (op.task == Task::row_terms) return "row_terms";
  return op.keeps_keys() ? "attend_backward<Side::keys>" : "attend_backward<Side::queries>";
}

}  // namespace

const std::vector<std::string>& names_of(Task) {
  static const auto& names = list_names("forward row_terms dq dk dv dk_and_dv");
  return names;
}

const std::vector<std::string>& names_of(AttentionKernel::Keeping) {
  static const auto& names = list_names("shared_memory registers");
  return names;
}

std::int64_t team_size(std::int64_t head_size, std::int64_t value_size) {
  return power_of_two_from(divide_up(std::max(head_size, value_size), chunk));
}

void AttentionKernel::fields(FieldVisitor& field) {
  pass.fields(field);
  field("task", task)("instructions", instructions)("type", type)("rows_in_block", rows_in_block);
  field("run", run)("threads", threads)("splits", splits)("keeping", keeping);
  field("score_factors", score_factors)("seen_keys", seen_keys);
}

std::optional<std::size_t> AttentionKernel::score_factors_among(std::size_t operands) const {
  if (score_factors == Presence::absent) return std::nullopt;
  return operands - (seen_keys == Presence::given ? 2 : 1);
}

std::string AttentionKernel::title(const Node& /*node*/) const {
  if (task == Task::forward) return splits > 1 ? "attention on split keys" : "attention";
  return task == Task::row_terms
             ? "attention row terms"
             : cat("attention ", task == Task::dk_and_dv ? "dk and dv" : name_of(task));
}

std::int64_t AttentionKernel::shared_bytes(std::int64_t head_size, std::int64_t value_size) const {
  if (instructions == Instructions::scalar) return 0;
  const std::int64_t head = pitch_of(instructions, head_size);
  const std::int64_t value = pitch_of(instructions, value_size);
  const std::int64_t streamed = run * (head + value + chunk);
  const std::int64_t kept_value = keeps_values() ? value : 0;
  return 2 * (keeping == Keeping::registers
                  ? std::max(streamed, rows_in_block * std::max(head, kept_value))
                  : streamed + rows_in_block * (head + kept_value));
}

std::int64_t AttentionKernel::blocks(const Node& node) const {
  const Dims& q = node.inputs[Pass::q].dims;
  const Dims& k = node.inputs[Pass::k].dims;
  const std::int64_t rows = keeps_keys() ? k[2] : q[1] / k[1] * q[2];
  return q[0] * k[1] * splits * divide_up(rows, rows_in_block);
}

double AttentionKernel::multiply_adds(const Node& node) const {
  const double one_product = static_cast<double>(element_count(node.inputs[Pass::q].dims)) *
                             static_cast<double>(pass.keys(dims_of(node)));
  return task == Task::row_terms ? 0 : 2 * one_product;
}

std::string AttentionKernel::index_subject(const Node& node,
                                           const std::vector<std::string>& names) const {
  return detail::index_subject("attention",
                               names[node.inputs[pass.extras().page_table.value()].buffer],
                               {OutOfRange::error, node.inputs[Pass::k].dims[0]});
}

GlueKernel AttentionKernel::to_glue(const Region& region, Sizes sizes) const {
  const Node& node = region.head();
  const Dims& q = node.inputs[Pass::q].dims;
  const Dims& k = node.inputs[Pass::k].dims;
  const std::int64_t value_size = node.inputs[Pass::v].dims[3];
  const bool is_scalar = instructions == Instructions::scalar;
  AttentionWriter problem(file_for(*this), sizes);
  problem.alias("Data", cat(type));
  if (is_scalar) {
    problem.constant("team_size", team_size(q[3], value_size));
  } else {
    problem.alias("Mma", mma_of(instructions));
    problem.constant("head_pitch", pitch_of(instructions, q[3]));
    problem.constant("value_pitch", pitch_of(instructions, value_size));
  }
  problem.constant("head_size", q[3]);
  problem.constant("value_size", value_size);
  problem.constant("group", q[1] / k[1]);
  problem.constant("rows_in_block", rows_in_block);
  problem.constant("run", run);
  problem.constant("threads", threads);

  // A kernel with no splits needs no division by their number.
  splits > 1 ? problem.size("splits", splits) : problem.known_size("splits", 1);
  problem.size("batches", q[0]);
  problem.size("samples", pass.samples(dims_of(node)));
  problem.size("key_heads", k[1]);
  problem.size("queries", q[2]);
  problem.size("keys", pass.keys(dims_of(node)));
  if (pass.page_table == Presence::given) {
    problem.size("pages", k[0]);
    problem.known_size("page_size", k[2]);
  }
  write_options(problem, *this);
  write_tensors(problem, *this, node);
  KernelWriter& writer = problem.call(function_for(*this));
  writer.share(shared_bytes(q[3], value_size));
  return writer.finish(blocks(node), threads, RegisterUse::freely);
}

}  // namespace cudnnkit::detail
