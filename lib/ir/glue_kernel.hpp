#pragma once

#include <string>
#include <vector>

#include "ir/tensor_view.hpp"

namespace cudnnkit::detail {

// One kernel, specialised for a region's types and alignments, and usually its sizes and strides.
struct GlueKernel {
  // Includes one of the shared CUDA sources. Free of names, buffer numbers, offsets and literals'
  // values, so that like regions share one compilation.
  std::string source;
  // One 8-byte argument each: the address of the window's first element if it is in memory, and
  // for a scalar or a literal its number, in the type that `argument_type` gives. Positions take
  // none.
  std::vector<TensorView> arguments;
  // With Sizes::changing, the sizes and strides that the source leaves open.
  std::vector<std::int64_t> size_table;
  // Whether it has one argument more, an IndexReport.
  bool checks_indices = false;
  unsigned blocks = 1;
  unsigned threads = 1;
  unsigned shared_bytes = 0;  // Besides what it declares with a size.
};

}  // namespace cudnnkit::detail
