#pragma once

#include <optional>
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
  // So many more arguments follow, each an IndexReport.
  std::size_t index_reports = 0;
  unsigned blocks = 1;
  unsigned threads = 1;
  unsigned shared_bytes = 0;  // Besides what it declares with a size.
};

// Where the elements of some slices go in a larger tensor. The views have the sizes of the slices.
struct IndexedStore {
  TensorView target;   // As if every index were 0.
  TensorView indices;  // They count up along the axis, from the start of their run.
  TensorView steps;    // The position along the axis.
  // With pages, the table of their numbers, and the offset of each element's row in that.
  struct Pages {
    TensorView table;
    TensorView rows;
    std::int64_t count;
    std::int64_t size;
    std::int64_t stride;
  };
  std::optional<Pages> pages;
  std::string out_of_range;  // The name of the rule.
  std::int64_t run;          // How many slices are written together.
  std::int64_t size;         // How many the target has room for, in one sample.
  std::int64_t stride;       // From one to the next.
};

}  // namespace cudnnkit::detail
