// Each thread copies `width` elements of one slice of x, whose axis has `size` slices, `stride`
// apart.

#include "elements.cu"

template <OutOfRange rule, int width, class Order, Size size, Size stride, class YLayout,
          class XLayout, class IndexLayout, class X, class I, class Y>
INLINE void gather(const X* x, const I* indices, Y* y, IndexReport report) {
  if (thread_number() >= Order::length()) return;
  const auto point = Order::point(thread_number());
  const Index place = place_of<rule>(indices[IndexLayout::offset(point)], value_of<size>(), report);
  Pack<Y, width> slice{};
  if (place < value_of<size>()) {
    const auto loaded = read<width>(x, XLayout::offset(point) + place * value_of<stride>());
    for (int i = 0; i < width; ++i) slice.at[i] = Moved<Y>::from(loaded.at[i]);
  }
  write(y + YLayout::offset(point), slice);
}
