#include <algorithm>
#include <array>

#include "core/conv_roles.hpp"
#include "core/limits.hpp"
#include "core/strides.hpp"
#include "core/text.hpp"
#include "graph/refs.hpp"
#include "rewrite/staging.hpp"

namespace cudnnkit::detail {
namespace {

enum class Rows { dense, aligned };

// The layouts of (first input, second input, output).
struct Arrangement {
  std::array<Layout, 3> layouts;
  Rows rows;
  const char* text;
};

std::vector<Arrangement> arrangements_for(const Task& task) {
  const Op& head = task.head();
  const bool matmul = task.kind() == OperationKind::matmul;
  const Arrangement by_depth{
      {packed, transposed, packed}, Rows::dense, "row-major, with b column-major"};
  const Arrangement by_channel{
      {channels_last, channels_last, channels_last}, Rows::dense, "channels_last"};
  std::vector<Arrangement> all{
      {{packed, packed, packed}, Rows::dense, matmul ? "row-major" : "packed"},
      matmul ? by_depth : by_channel};
  if (!suits_tensor_cores(head)) return all;
  std::swap(all[0], all[1]);
  if (matmul) {
    const auto own = [](const Ref& ref) {
      return ref.strides[1] < ref.strides[2] ? transposed : packed;
    };
    all.insert(all.begin(),
               {{own(head.inputs[0]), own(head.inputs[1]), own(task.ops.back().output)},
                Rows::aligned,
                "rows that start on 16 bytes"});
  }
  return all;
}

Dims strides_for(const Ref& ref, const Layout& layout, Rows rows) {
  Dims dims = ref.dims;
  if (rows == Rows::aligned) {
    const std::size_t fastest = layout.strides({2, 2, 2})[2] == 1 ? 2 : 1;
    dims[fastest] =
        round_up(dims[fastest], static_cast<std::int64_t>(useful_alignment / size_of(ref.type)));
  }
  return layout.strides(dims);
}

}  // namespace

std::vector<Rewrite> change_layout(const Task& task, Buffers& buffers) {
  if (!multiplies(task.kind()) || writes_of(task).size() != 1) return {};
  // Only tensor-core engines fuse in one layout and not in another.
  if (!is_bare(task) && (!suits_tensor_cores(task.head()) || !is_conv(task.kind()))) return {};
  std::vector<Rewrite> rewrites;
  std::vector<std::string> seen;
  for (const Arrangement& arrangement : arrangements_for(task)) {
    Staging staging(task, buffers);
    std::vector<std::string> moved;
    Key key;
    for (std::size_t i = 0; i < 3; ++i) {
      const Ref ref = staging.distinct(i);
      const Dims strides = strides_for(ref, arrangement.layouts[i], arrangement.rows);
      key.add(strides);
      if (same_places(ref.dims, ref.strides, strides) && alignment_of(ref) >= useful_alignment)
        continue;
      moved.push_back(buffers[ref.buffer].name);
      staging.stage(i, ref.type, strides);
    }
    if (moved.empty() || std::count(seen.begin(), seen.end(), key.bytes()) > 0) continue;
    seen.push_back(key.bytes());
    rewrites.push_back(staging.finish(
        "change layout", cat("aligned copies of ", join(moved), ": ", arrangement.text)));
  }
  return rewrites;
}

}  // namespace cudnnkit::detail
