// Interpolation over the axes (N, C, depth, height, width).

#include "elements.cu"

// One spatial axis, along which x has `size` elements, and a result takes `count` of them. Result i
// lies at (slope * i + offset) / unit - 1, where the 1 keeps the offset from being negative.
template <int count, Size size, Size slope, Size offset, Size unit>
struct Sampler {
  static constexpr int taps = count;

  INLINE explicit Sampler(Index i) {
    const Index place =
        greatest(value_of<slope>() * i + value_of<offset>(), value_of<unit>()) - value_of<unit>();
    low_ = place / value_of<unit>();
    rest_ = place % value_of<unit>();
  }

  INLINE Index element(int tap) const { return least(low_ + tap, value_of<size>() - 1); }

  template <class T>
  INLINE T weight(int tap) const {
    return taps == 1 ? 1 : T(tap == 0 ? value_of<unit>() - rest_ : rest_) / T(value_of<unit>());
  }

 private:
  Index low_;
  Index rest_;
};

// Each thread takes `width` channels, which are neighbours in the memory of both x and y.
template <class T, int width, class Order, class XLayout, class YLayout, class D, class H, class W,
          class X, class Y>
INLINE void resize(const X* x, Y* y) {
  if (thread_number() >= Order::length()) return;
  const Point<5> here = Order::point(thread_number());
  const D d(here.at[2]);
  const H h(here.at[3]);
  const W w(here.at[4]);
  T totals[width];
#pragma unroll
  for (int tap = 0; tap < D::taps * H::taps * W::taps; ++tap) {
    const int i = tap / (H::taps * W::taps), j = tap / W::taps % H::taps, k = tap % W::taps;
    const auto pack = read<width>(
        x, XLayout::offset({{here.at[0], here.at[1], d.element(i), h.element(j), w.element(k)}}));
    const T weight = d.template weight<T>(i) * h.template weight<T>(j) * w.template weight<T>(k);
    for (int c = 0; c < width; ++c) {
      // A NaN beside the place must not reach it.
      const T term = weight == 0 ? 0 : weight * convert<T>(pack.at[c]);
      totals[c] = tap == 0 ? term : totals[c] + term;
    }
  }
  Pack<Y, width> results;
  for (int c = 0; c < width; ++c) results.at[c] = convert<Y>(totals[c]);
  write(y + YLayout::offset(here), results);
}
