// Windows of an image as channels, over the axes (N, C, depth, height, width).

#include "elements.cu"

// One spatial axis, along which x has `size` elements. If `sharers` is not 1, there are so many
// windows, and each shares its last element with the next.
template <Size size, Index tap_count, Index stride, Index padding, Index dilation, Index sharers>
struct Window {
  static constexpr Index taps = tap_count;

  // Moves `at` from a pixel of y to the element of x under a tap, and says whether there is one.
  static INLINE bool find(Index& at, Index tap) {
    at = at * stride + tap * dilation - padding;
    return at < value_of<size>();
  }

  template <class T>
  static INLINE T share(T whole, Index window, Index tap) {
    const bool is_first_part = tap == taps - 1 && window + 1 < sharers;
    if (sharers == 1 || (!is_first_part && (tap != 0 || window == 0))) return whole;
    const float value = convert<float>(whole);
    const float half = convert<float>(convert<T>(value / 2));
    // Halving rounds the smallest numbers, so the second part is what is left, but for an infinity.
    return convert<T>(is_first_part || half == value ? half : value - half);
  }
};

// Each thread gathers `width` channels of `pixels` neighbouring pixels, so that it works out which
// tap and channel each of them is only once.
template <int width, int pixels, Size channels, class D, class H, class W, class Order,
          class XLayout, class YLayout, class T>
INLINE void unfold(const T* x, T* y) {
  if (thread_number() >= Order::length()) return;
  Point<5> here = Order::point(thread_number());
  Pack<T, width> gathered[pixels]{};
#pragma unroll
  for (int i = 0; i < width; ++i) {
    const Index tap = (here.at[1] + i) / value_of<channels>();
    const Index plane = tap / (H::taps * W::taps);
    const Index line = tap / W::taps % H::taps;
    Point<5> from = here;
    from.at[1] = (here.at[1] + i) % value_of<channels>();
    const bool has_row = (plane < D::taps) & D::find(from.at[2], plane) & H::find(from.at[3], line);
#pragma unroll
    for (int pixel = 0; pixel < pixels; ++pixel) {
      from.at[4] = here.at[4] + pixel;
      if (has_row & W::find(from.at[4], tap % W::taps))
        gathered[pixel].at[i] = H::share(x[XLayout::offset(from)], here.at[3], line);
    }
  }
#pragma unroll
  for (int pixel = 0; pixel < pixels; ++pixel, ++here.at[4])
    write(y + YLayout::offset(here), gathered[pixel]);
}
