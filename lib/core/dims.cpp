#include <cudnnkit/dims.hpp>
#include <ostream>

#include "core/limits.hpp"
#include "core/text.hpp"

namespace cudnnkit {

void Dims::refuse_rank() {
  detail::invalid("a tensor may have at most ", max_rank,
                  " dimensions. Merge neighbouring dimensions to lower the rank.");
}

std::string to_string(const Dims& dims) { return detail::cat(dims); }

std::ostream& operator<<(std::ostream& out, const Dims& dims) { return out << to_string(dims); }

std::int64_t element_count(const Dims& dims) {
  std::int64_t product = 1;
  bool empty = false;
  for (const std::int64_t size : dims) {
    if (size < 0) detail::invalid("sizes ", dims, " hold ", size, ", but none may be negative.");
    // The other sizes of an empty tensor still go into its strides, so they are checked too.
    if (size == 0) {
      empty = true;
    } else if (__builtin_mul_overflow(product, size, &product) || product > detail::max_elements) {
      detail::invalid("sizes ", dims, " are too large: the limit is 2^48 elements.");
    }
  }
  return empty ? 0 : product;
}

}  // namespace cudnnkit
