#include <cudnnkit/view.hpp>
#include <utility>

#include "core/text.hpp"

namespace cudnnkit {

View::View(const void* data, DataType type, const Dims& dims, const Layout& layout)
    : data_(data), type_(type), dims_(dims), strides_(layout.strides(dims)) {}

View::View(void* data, DataType type, const Dims& dims, const Layout& layout)
    : View(static_cast<const void*>(data), type, dims, layout) {
  writable_ = true;
}

View View::transposed() const {
  const std::size_t rank = dims_.size();
  if (rank < 2)
    detail::invalid("transposed: the view ", dims_, " has rank ", rank, ", but needs 2 or more.");
  View out = *this;
  std::swap(out.dims_[rank - 2], out.dims_[rank - 1]);
  std::swap(out.strides_[rank - 2], out.strides_[rank - 1]);
  return out;
}

}  // namespace cudnnkit
