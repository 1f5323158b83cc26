#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/text.hpp"
#include "glue/axes.hpp"
#include "glue/glue.hpp"

// Spelling a kernel in the vocabulary of elements.cu.
namespace cudnnkit::detail {

// One digit of a Walk: `count` values, `step` apart along `axis`.
struct WalkDigit {
  std::size_t axis;
  std::int64_t count;
  std::int64_t step = 1;
};
using WalkDigits = std::vector<WalkDigit>;

// Every point of the axes, the first axis fastest.
WalkDigits digits_of(const LoopAxes& axes);
std::int64_t walk_length(const WalkDigits& digits);

inline constexpr const char* glue_entry_name = "cudnnkit_glue";

// What a block may have on every card from the V100 on. A P100 has only the 48 KiB that need no
// asking.
inline constexpr std::int64_t most_shared_bytes = 64 << 10;

// Left to itself, the compiler saves registers by putting off each load until its value is needed.
// With `freely`, it starts a loop's loads together, though fewer blocks then fit on the card.
enum class RegisterUse { sparingly, freely };

class KernelWriter {
 public:
  // `file` is the CUDA source that the kernel builds on.
  KernelWriter(const char* file, Sizes sizes) : file_(file), sizes_(sizes) {}

  // The template argument for a size or a stride: see `value_of` in elements.cu.
  std::int64_t size(std::int64_t value);
  std::string walk(std::size_t rank, const WalkDigits& digits);
  std::string strides(const LoopAxes& axes, std::size_t tensor);

  // Each adds an argument if the window needs one, and returns the expression for it.
  std::string source(const TensorView& view);
  std::string target(const TensorView& view);
  // Adds an IndexReport. Those follow all other arguments.
  std::string index_report();

  // Gives the kernel this much `extern __shared__` memory.
  void share(std::int64_t bytes) { shared_bytes_ = bytes; }

  // Declares that an index may get this large. The windows' own offsets are already counted.
  void reach(std::int64_t index);

  template <class... Parts>
  void declare(const Parts&... parts) {
    declarations_ += cat(parts..., "\n");
  }
  template <class... Parts>
  void line(const Parts&... parts) {
    body_ += cat("  ", parts..., "\n");
  }

  GlueKernel finish(std::int64_t blocks, std::int64_t threads,
                    RegisterUse registers = RegisterUse::sparingly) const;

 private:
  std::string argument(const std::string& type, const TensorView& view);

  const char* file_;
  Sizes sizes_;
  std::vector<std::int64_t> size_table_;
  std::string declarations_;
  std::string body_;
  std::vector<std::string> parameters_;
  std::vector<TensorView> arguments_;
  std::int64_t largest_index_ = 0;
  std::int64_t shared_bytes_ = 0;
  std::size_t index_reports_ = 0;
};

// The axes of a loop as `merged` gives them, and at least one. With Sizes::changing there are at
// least `rank`, so that a size of 1 does not change the kernel.
LoopAxes simplified(const LoopAxes& axes, std::size_t leader, std::size_t tensors, Sizes sizes,
                    std::size_t rank);

// One element of an elementwise node's result, from the expressions for one element of each input.
std::string expression_of(const Node& node, std::vector<std::string> operands);

// For a region that has a RowShape.
GlueKernel row_kernel(const Region& region, Sizes sizes);

}  // namespace cudnnkit::detail
