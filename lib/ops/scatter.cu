// Puts slices into y, whose axis has `size` slices, `stride` apart. One whose index is out of range
// is left out; a negative index becomes a huge one.

#include "elements.cu"

enum class Mode { replace, add };

// Each thread moves `width` elements of one slice.
template <Size size, Size stride, Mode mode, int width, class Order, class XLayout, class YLayout,
          class IndexLayout, class X, class I, class Y>
INLINE void scatter(const X* x, const I* indices, Y* y) {
  if (thread_number() >= Order::length()) return;
  const auto point = Order::point(thread_number());
  const unsigned long long index = indices[IndexLayout::offset(point)];
  if (index >= value_of<size>()) return;
  const auto loaded = read<width>(x, XLayout::offset(point));
  Pack<Y, width> slice;
  for (int i = 0; i < width; ++i) slice.at[i] = Moved<Y>::from(loaded.at[i]);
  Y* const target = y + YLayout::offset(point) + Index(index) * value_of<stride>();
  if constexpr (mode == Mode::add) {
    atomicAdd(target, slice.at[0]);
  } else {
    write(target, slice);
  }
}

// The same sums with no atomics. A thread has one element of each slice, and goes through all the
// indices for those in its own class modulo `classes`, a power of two.
template <Size size, Size stride, Size classes, class Columns, class XColumns, class YColumns,
          class Entries, class XEntries, class IndexLayout, class X, class I, class Y>
INLINE void add_in_order(const X* x, const I* indices, Y* y) {
  const Index own = thread_number() / Columns::length();
  if (own >= value_of<classes>()) return;
  const auto column = Columns::point(thread_number());
  for (Index number = 0; number < Entries::length(); ++number) {
    const auto entry = Entries::point(number);
    const unsigned long long index = indices[IndexLayout::offset(entry)];
    if (index >= value_of<size>() || (index & (value_of<classes>() - 1)) != own) continue;
    y[YColumns::offset(column) + Index(index) * value_of<stride>()] +=
        convert<Y>(x[XColumns::offset(column) + XEntries::offset(entry)]);
  }
}
