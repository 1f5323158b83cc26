#include "core/rules.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "core/limits.hpp"
#include "core/names.hpp"
#include "core/strides.hpp"
#include "core/text.hpp"
#include "core/types.hpp"

namespace cudnnkit::detail {
namespace {

// Two sizes that NumPy would not broadcast.
struct Clash {
  std::int64_t held;
  std::int64_t added;
};

// Broadcasts `dims` into `result`, with the last axes aligned.
std::optional<Clash> broadcast_into(Dims& result, const Dims& dims) {
  while (result.size() < dims.size()) result = inserted(result, 0, 1);
  const std::size_t skipped = result.size() - dims.size();
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    std::int64_t& size = result[skipped + axis];
    if (size == 1) size = dims[axis];
    if (dims[axis] != 1 && dims[axis] != size) return Clash{size, dims[axis]};
  }
  return std::nullopt;
}

}  // namespace

void append(std::string& out, const Named& tensor) { out += cat(tensor.name, " ", tensor.dims); }

void check_size(std::string_view context, const Named& tensor) {
  try {
    element_count(tensor.dims);
  } catch (const Error& error) {
    invalid(context, ": ", tensor.name, ": ", error.what());
  }
}

Dims check_storage(const Named& tensor, DataType type, const Layout& layout,
                   std::size_t alignment) {
  check_enumerator(type);
  Dims strides;
  try {
    strides = layout.strides(tensor.dims);
  } catch (const Error& error) {
    invalid("tensor ", tensor.name, ": ", error.what());
  }
  double reach = 0;
  for (std::size_t axis = 0; axis < strides.size(); ++axis) {
    if (strides[axis] < 0) {
      invalid("tensor ", tensor, ": strides ", strides,
              " may not be negative. Copy the data in forward order first.");
    }
    const auto steps = static_cast<double>(std::max<std::int64_t>(tensor.dims[axis] - 1, 0));
    reach += steps * static_cast<double>(strides[axis]);
    if (reach > static_cast<double>(max_elements) || strides[axis] > max_elements) {
      invalid("tensor ", tensor, ": strides ", strides,
              " are too large: a tensor may span at most 2^48 elements.");
    }
  }
  if (alignment < size_of(type) || (alignment & (alignment - 1)) != 0) {
    invalid("tensor ", tensor, ": alignment ", alignment, " must be a power of two, and at least ",
            size_of(type), " bytes for ", type, ".");
  }
  return strides;
}

void check_writable(const Named& tensor, const Dims& strides) {
  if (!overlaps_itself(tensor.dims, strides)) return;
  invalid("output ", tensor, ": with strides ", strides,
          " its axes overlap in memory, so one result could overwrite another. Each stride must "
          "step past all that the smaller ones cover; packed strides are ",
          packed.strides(tensor.dims), ".");
}

void check_result(std::string_view operation, const Named& given, const Dims& expected,
                  const std::string& inputs) {
  if (given.dims == expected) return;
  const bool reordered =
      std::is_permutation(given.dims.begin(), given.dims.end(), expected.begin(), expected.end());
  invalid(operation, ": ", given, " should have the sizes ", expected, ", which follow from ",
          inputs, ". ",
          reordered ? "Sizes stay in logical order; a layout says how they lie in memory."
                    : "Change its sizes, or those of the inputs.");
}

std::size_t resolve_axis(std::string_view operation, const Named& tensor, std::int64_t axis) {
  const auto rank = static_cast<std::int64_t>(tensor.dims.size());
  if (axis < -rank || axis >= rank) {
    invalid(operation, ": ", tensor, " has no axis ", axis, ". Its ", rank,
            " axes count from 0, or from -1 for the last.");
  }
  return static_cast<std::size_t>(axis < 0 ? axis + rank : axis);
}

Dims matmul_result(const Named& a, const Named& b) {
  for (const Named* operand : {&a, &b}) {
    if (operand->dims.size() >= 2) continue;
    invalid("matmul: ", *operand, " has rank ", operand->dims.size(),
            ", but a matrix needs rank 2 or more. Give a vector the sizes [1,K] as a row or "
            "[K,1] as a column.");
  }
  const std::size_t a_batch = a.dims.size() - 2;
  const std::size_t b_batch = b.dims.size() - 2;
  const std::int64_t columns = a.dims[a_batch + 1];
  const std::int64_t rows = b.dims[b_batch];
  if (columns != rows) {
    std::string remedy = "Check the sizes, and whether the operands are swapped.";
    const Named* flip = b.dims[b_batch + 1] == columns ? &b : nullptr;
    if (flip == nullptr && a.dims[a_batch] == rows) flip = &a;
    if (flip != nullptr) {
      remedy = cat("Did you mean to transpose ", flip->name,
                   "? Swap its last two sizes and give it the transposed layout, which moves no "
                   "data.");
    }
    invalid("matmul: ", a, " has ", columns, " columns but ", b, " has ", rows,
            " rows; they must be equal. ", remedy);
  }
  Dims result = sublist(a.dims, 0, a_batch);
  if (const auto clash = broadcast_into(result, sublist(b.dims, 0, b_batch))) {
    invalid("matmul: ", a, " has a batch of ", clash->held, " but ", b, " has a batch of ",
            clash->added, ". Make them equal, or make one of them 1 to share that operand.");
  }
  result.push_back(a.dims[a_batch]);
  result.push_back(b.dims[b_batch + 1]);
  check_size("matmul", {"the result", result});
  return result;
}

std::size_t operand_count(PointwiseMode mode) {
  if (mode == PointwiseMode::select) return 3;
  return mode >= PointwiseMode::add ? 2 : 1;
}

std::vector<PointwiseParameter> parameters_of(const Pointwise& function) {
  using Mode = PointwiseMode;
  const Pointwise plain = function.mode();
  const auto parameter = [&](const char* name, double (Pointwise::*get)() const,
                             std::initializer_list<Mode> readers) {
    const double value = (function.*get)();
    return PointwiseParameter{name, value, value != (plain.*get)(),
                              std::count(readers.begin(), readers.end(), function.mode()) > 0};
  };
  const auto relus = {Mode::relu, Mode::relu_backward};
  return {parameter("lower_clip", &Pointwise::lower_clip, relus),
          parameter("upper_clip", &Pointwise::upper_clip, relus),
          parameter("slope", &Pointwise::slope, relus),
          parameter("alpha", &Pointwise::alpha, {Mode::elu, Mode::elu_backward}),
          parameter("beta", &Pointwise::beta,
                    {Mode::softplus, Mode::softplus_backward, Mode::swish, Mode::swish_backward})};
}

void check_pointwise(const Pointwise& op, const std::vector<Named>& operands) {
  const std::string& name = name_of(op.mode());
  if (operands.size() != operand_count(op.mode())) {
    invalid(name, ": takes ", operand_count(op.mode()), " operand(s), but got ", operands.size(),
            ".");
  }
  if (op.mode() == PointwiseMode::index) resolve_axis(name, operands[0], op.axis());
  if (!(op.lower_clip() <= op.upper_clip())) {
    invalid(name, ": lower_clip ", op.lower_clip(), " must not exceed upper_clip ", op.upper_clip(),
            ".");
  }
  if (!std::isfinite(op.slope()) || !std::isfinite(op.alpha()) || !std::isfinite(op.beta())) {
    invalid(name, ": slope, alpha and beta must be finite.");
  }
  if (op.mode() == PointwiseMode::softplus && op.beta() == 0) {
    invalid("softplus: beta must not be 0, since the result is divided by it.");
  }
  std::vector<std::string> unread;
  for (const PointwiseParameter& parameter : parameters_of(op)) {
    if (parameter.is_set && !parameter.is_read) unread.emplace_back(parameter.name);
  }
  if (op.axis() != 0 && op.mode() != PointwiseMode::index) unread.emplace_back("axis");
  if (unread.empty()) return;
  const bool is_relu =
      op.mode() == PointwiseMode::relu || op.mode() == PointwiseMode::relu_backward;
  invalid(name, " of ", operands[0], " has no parameter ", join(unread, " or "), ". ",
          is_relu ? "For a leaky ReLU, set slope." : "Leave it out, or use another mode.");
}

Dims broadcast_result(std::string_view operation, const std::vector<Named>& operands) {
  Dims result;
  for (const Named& operand : operands) {
    const auto clash = broadcast_into(result, operand.dims);
    if (!clash) continue;
    std::vector<std::string> all;
    all.reserve(operands.size());
    for (const Named& each : operands) all.push_back(cat(each));
    invalid(operation, ": ", join(all, " and "), " do not broadcast: size ", clash->held,
            " meets size ", clash->added,
            ". Sizes are matched from the last axis, and must be equal or 1. For a vector along "
            "the channels, use bias or scale, or sizes such as [1,C,1,1].");
  }
  check_size(operation, {"the result", result});
  return result;
}

Dims concat_result(const std::vector<Named>& parts, std::int64_t axis) {
  if (parts.empty()) invalid("concat: there is nothing to join. Give one tensor or more.");
  const std::size_t at = resolve_axis("concat", parts[0], axis);
  Dims result = parts[0].dims;
  result[at] = 0;
  for (const Named& part : parts) {
    Dims rest = part.dims;
    if (at < rest.size()) rest[at] = result[at];
    if (rest != result)
      invalid("concat: ", part, " and ", parts[0], " may differ in size only along axis ", at,
              ". Check the axis, and that the ranks are equal.");
    result[at] += part.dims[at];
    check_size("concat", {"the result", result});
  }
  return result;
}

Dims reduce_result(ReduceMode mode, const Named& x, const Dims& axes) {
  check_enumerator(mode);
  Dims result = x.dims;
  Dims seen = filled(x.dims.size(), 0);
  for (const std::int64_t given : axes) {
    const std::size_t axis = resolve_axis("reduce", x, given);
    if (seen[axis]++ > 0) invalid("reduce: axes ", axes, " name axis ", axis, " of ", x, " twice.");
    if (x.dims[axis] == 0 && mode == ReduceMode::mean) {
      invalid("reduce: axis ", axis, " of ", x,
              " is empty, and the mean of no elements is not defined. A sum, min or max is.");
    }
    result[axis] = 1;
  }
  return result;
}

Dims blocks_in(std::string_view operation, const Named& x, const Dims& block) {
  const auto is_unfit = [](std::int64_t size) { return size < 1 || size > max_int32; };
  if (block.empty() || block.size() > x.dims.size() ||
      std::any_of(block.begin(), block.end(), is_unfit)) {
    invalid(operation, ": the block ", block,
            " must give a size of 1 or more for some of the last axes of ", x, ".");
  }
  Dims blocks = x.dims;
  for (std::size_t i = 0; i < block.size(); ++i) {
    std::int64_t& size = blocks[x.dims.size() - block.size() + i];
    size = divide_up(size, block[i]);
  }
  return blocks;
}

void check_code_type(std::string_view operation, const Named& codes, DataType type) {
  if (bits_of(type) == 4 || (is_byte(type) && type != DataType::boolean)) return;
  invalid(operation, ": ", codes, " is ", type,
          ". Make it int4, uint4, fp4_e2m1, int8, uint8, fp8_e4m3 or fp8_e5m2.");
}

void check_epsilon(std::string_view operation, double epsilon) {
  if (!(epsilon >= 0) || std::isinf(epsilon))
    invalid(operation, ": epsilon must be finite and not negative, but is ", epsilon, ".");
}

void check_dropout_probability(std::string_view operation, double probability) {
  if (!(probability >= 0 && probability < 1)) {
    invalid(operation, ": the probability of dropout must be at least 0 and less than 1, not ",
            probability, ".");
  }
}

Dims per_channel(const Dims& x) {
  Dims dims = filled(x.size(), 1);
  dims[1] = x[1];
  return dims;
}

Dims channel_statistics(std::string_view operation, NormMode mode, const Named& x,
                        std::int64_t groups) {
  Dims dims = per_channel(x.dims);
  if (mode != NormMode::batch) dims[0] = x.dims[0];
  if (mode != NormMode::group) return dims;
  if (groups < 1 || x.dims[1] % groups != 0) {
    invalid(operation, ": the ", x.dims[1], " channels of ", x, " cannot be split into ", groups,
            " equal groups.");
  }
  dims[1] = groups;
  return dims;
}

}  // namespace cudnnkit::detail
