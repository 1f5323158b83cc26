#include <algorithm>
#include <cudnnkit/layout.hpp>

#include "core/strides.hpp"
#include "core/text.hpp"

namespace cudnnkit {

Layout Layout::strided(const Dims& strides) {
  Layout layout;
  layout.explicit_ = true;
  layout.strides_ = strides;
  return layout;
}

Dims Layout::strides(const Dims& dims) const {
  element_count(dims);
  if (explicit_) {
    if (strides_.size() != dims.size()) {
      detail::invalid("sizes ", dims, " need ", dims.size(), " strides, but ", strides_, " has ",
                      strides_.size(), ". Give one stride per size, in elements.");
    }
    return strides_;
  }
  using Name = detail::LayoutName;
  Dims order = detail::iota(dims.size());
  if (name_ != Name::packed && dims.size() < 2) {
    detail::invalid("sizes ", dims, " have rank ", dims.size(),
                    ", but a layout that reorders axes needs rank 2 or more. Leave it packed.");
  }
  switch (name_) {
    case Name::packed:
      break;
    case Name::channels_last:
      std::rotate(order.begin() + 1, order.begin() + 2, order.end());
      break;
    case Name::hwio:
      std::swap(order[0], order[1]);
      std::rotate(order.begin(), order.begin() + 2, order.end());
      break;
    case Name::iohw:
      std::swap(order[0], order[1]);
      break;
    case Name::transposed:
      std::swap(order[dims.size() - 2], order[dims.size() - 1]);
      break;
  }
  return detail::strides_in_order(dims, order);
}

}  // namespace cudnnkit
