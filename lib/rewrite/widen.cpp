#include "core/conv_roles.hpp"
#include "core/text.hpp"
#include "graph/refs.hpp"
#include "rewrite/staging.hpp"

namespace cudnnkit::detail {

MaybeRewrite widen(const Task& task, Precision precision, Buffers& buffers) {
  if (!is_bare(task) || size_of(task.head().inputs[0].type) != 2) return std::nullopt;
  const DataType narrow = task.head().inputs[0].type;
  const Layout layout = is_conv(task.kind()) ? conv_layout_of(task.head().inputs[0]) : packed;
  Staging staging(task, buffers);
  for (std::size_t i = 0; i < 3; ++i) {
    if (staging.tensor(i).type != f32)
      staging.stage(i, f32, layout.strides(staging.distinct(i).dims));
  }
  staging.head().precision = precision;
  return staging.finish("widen", cat("f32 copies of the ", narrow, " operands"));
}

}  // namespace cudnnkit::detail
