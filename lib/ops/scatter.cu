// Puts `count` slices into y, whose axis has `size` slices, `stride` apart. Their indices count up
// from the first. Each thread moves `width` elements of one slice.

#include "elements.cu"

template <OutOfRange rule, Size count, Size size, Size stride, int width, class Order,
          class XLayout, class YLayout, class IndexLayout, class X, class I, class Y>
INLINE void scatter(const X* x, const I* indices, Y* y, IndexReport report) {
  if (thread_number() >= Order::length()) return;
  const auto point = Order::point(thread_number());
  const int64 own = indices[IndexLayout::offset(point)];
  // Unless single slices may be left out, the first index decides for all.
  constexpr bool is_alone = rule == OutOfRange::zeros;
  const int64 first = is_alone ? own : indices[0];
  const int64 start =
      place_of<rule>(first, value_of<size>(), report, is_alone ? 1 : value_of<count>());
  if (start == value_of<size>()) return;
  const auto loaded = read<width>(x, XLayout::offset(point));
  Pack<Y, width> slice;
  for (int i = 0; i < width; ++i) slice.at[i] = Moved<Y>::from(loaded.at[i]);
  write(y + YLayout::offset(point) + Index(start + own - first) * value_of<stride>(), slice);
}
