#include <algorithm>
#include <cmath>

#include "core/limits.hpp"
#include "core/names.hpp"
#include "glue/kernel_writer.hpp"
#include "glue/tiling.hpp"

namespace cudnnkit::detail {
namespace {

using Mode = PointwiseMode;

// A thread's work is unrolled, so these bound its registers and the time to compile it.
constexpr std::int64_t max_share_bytes = 512;
constexpr std::int64_t max_share_cost = 128;

// Roughly the length of a mode's code, where an addition is 1.
std::int64_t cost_of(Mode mode) {
  if (mode == Mode::relu || mode == Mode::relu_backward || mode == Mode::select) return 1;
  if (mode >= Mode::equal && mode <= Mode::logical_or) return 1;
  switch (mode) {
    case Mode::identity:
    case Mode::abs:
    case Mode::ceil:
    case Mode::floor:
    case Mode::neg:
    case Mode::logical_not:
    case Mode::add:
    case Mode::add_square:
    case Mode::sub:
    case Mode::mul:
    case Mode::min:
    case Mode::max:
      return 1;
    case Mode::cos:
    case Mode::sin:
    case Mode::tan:
    case Mode::mod:
    case Mode::pow:
      return 32;
    default:
      return 8;
  }
}

std::int64_t max_share_of(const Task& task, const std::vector<Ref>& tensors) {
  std::int64_t cost = 0;
  for (const Op& op : task.ops) cost += cost_of(op.what.pointwise.mode());
  std::int64_t bytes = 0;
  for (const Ref& ref : tensors) {
    if (in_memory(ref.role)) bytes += static_cast<std::int64_t>(size_of(ref.type));
  }
  return std::min(max_share_cost / cost, max_share_bytes / bytes);
}

std::vector<double> parameters_of(const Pointwise& op) {
  switch (op.mode()) {
    case Mode::relu:
    case Mode::relu_backward:
      return {op.lower_clip(), op.upper_clip(), op.slope()};
    case Mode::elu:
    case Mode::elu_backward:
      return {op.alpha()};
    case Mode::softplus:
    case Mode::softplus_backward:
    case Mode::swish:
    case Mode::swish_backward:
      return {op.beta()};
    default:
      return {};
  }
}

std::string f64_text(double number) {
  if (std::isinf(number)) return number < 0 ? "-infinity<f64>()" : "infinity<f64>()";
  const std::string text = exact_text(number);
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

std::string function_of(const Op& op) {
  switch (op.part) {
    case Tf32Part::high:
      return "tf32_high";
    case Tf32Part::finite_high:
      return "tf32_finite_high";
    case Tf32Part::low:
      return "tf32_low";
    default:
      return name_of(op.what.pointwise.mode());
  }
}

// One element of the result, from the expressions for one element of each input.
std::string expression_of(const Op& op, std::vector<std::string> operands) {
  const Ref& first = op.inputs.front();
  const bool is_copy = op.what.pointwise.mode() == Mode::identity && op.part == Tf32Part::whole;
  if (is_copy && in_memory(first.role) && first.type == op.output.type) return operands.front();
  for (const double parameter : parameters_of(op.what.pointwise)) {
    operands.push_back(f64_text(parameter));
  }
  for (std::string& operand : operands) {
    operand = cat("convert<", arithmetic_of(op), ">(", operand, ")");
  }
  return cat("convert<", op.output.type, ">(mode::", function_of(op), "(", join(operands), "))");
}

// The template arguments of Share::load and Share::store.
std::string access_text(const Tiling& tiling, std::size_t tensor, const Ref& ref) {
  const std::int64_t across = std::min(tiling.across, pack_width(tiling.axes, 0, tensor, ref));
  const std::int64_t down = std::min(tiling.down, pack_width(tiling.axes, 1, tensor, ref));
  return cat("<", strides_text(tiling.axes, tensor), ", ", down > across ? 1 : 0, ", ",
             std::max(across, down), ">");
}

// Input i of `reads` is held in xi, and the result of operation i in yi.
void write_operations(KernelWriter& writer, const Task& task, const std::vector<Ref>& reads) {
  for (std::size_t i = 0; i < task.ops.size(); ++i) {
    writer.line("Registers<", task.ops[i].output.type, ", Mine::count> y", i, ";");
  }
  writer.line("#pragma unroll");
  writer.line("for (int i = 0; i < Mine::count; ++i) {");
  for (std::size_t i = 0; i < task.ops.size(); ++i) {
    std::vector<std::string> operands;
    for (const Ref& input : task.ops[i].inputs) {
      const auto is_input = [&](const Ref& read) { return same_window(read, input); };
      const auto read = std::find_if(reads.begin(), reads.end(), is_input) - reads.begin();
      const std::optional<std::size_t> producer = producer_of(task, i, input);
      operands.push_back((producer ? cat("y", *producer) : cat("x", read)) + ".at[i]");
    }
    writer.line("  y", i, ".at[i] = ", expression_of(task.ops[i], operands), ";");
  }
  writer.line("}");
}

}  // namespace

GlueKernel pointwise_kernel(const Task& task) {
  const std::vector<Ref> reads = reads_of(task);
  std::vector<Ref> tensors = reads;
  for (const Op& op : task.ops) {
    if (op.keep == Keep::stored) tensors.push_back(op.output);
  }
  // Scattered stores cost more than scattered loads, so the widest output sets the order.
  std::size_t leader = reads.size();
  for (std::size_t i = leader; i < tensors.size(); ++i) {
    if (size_of(tensors[i].type) > size_of(tensors[leader].type)) leader = i;
  }
  const Tiling tiling = choose_tiling(tensors, leader, max_share_of(task, tensors));
  const std::int64_t tiles = walk_length(tiling.order);

  KernelWriter writer("pointwise.cu");
  writer.reach(tiles);
  writer.declare("using Mine = Share<", walk_text(tiling.axes.size(), tiling.order), ", ",
                 tiling.axes[0].size, ", ", tiling.axes[1].size, ", ", tiling.across, ", ",
                 tiling.down, ", ", tiling.repeats, ", ", tiling.threads, ">;");
  writer.line("const Mine mine;");
  std::size_t tensor = 0;
  for (; tensor < reads.size(); ++tensor) {
    writer.line("const auto x", tensor, " = mine.load", access_text(tiling, tensor, reads[tensor]),
                "(", writer.source(reads[tensor]), ");");
  }
  write_operations(writer, task, reads);
  for (std::size_t i = 0; i < task.ops.size(); ++i) {
    const Op& op = task.ops[i];
    if (op.keep != Keep::stored) continue;
    writer.line("mine.store", access_text(tiling, tensor++, op.output), "(",
                writer.target(op.output), ", y", i, ");");
  }
  return writer.finish(divide_up(tiles, tiling.threads * tiling.repeats), tiling.threads);
}

}  // namespace cudnnkit::detail
