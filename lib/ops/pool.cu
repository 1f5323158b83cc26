// Pooling and its gradient, over the axes (N, C, depth, height, width). Each thread gathers its own
// output elements, so nothing is atomic and results repeat exactly.

#include "elements.cu"

enum class PoolMode { max, average, average_without_padding };

struct Range {
  Index begin;
  Index count;
  Index step;
};

// The geometry of one spatial axis, where x has `size` elements and y has `windows`.
template <Size size, Size windows, Index window, Index stride, Index padding, Index dilation>
struct Slide {
  static constexpr Index whole = window;
  static constexpr Index reach = (window - 1) * dilation + 1;
  static INLINE Index length() { return value_of<size>(); }

  // The elements of x in a window.
  static INLINE Range elements_in(Index y) {
    const Index start = y * stride;
    if (padding == 0 && (value_of<windows>() - 1) * stride + reach <= length())
      return {start, window, dilation};
    const Index skipped = start < padding ? (padding - start + dilation - 1) / dilation : 0;
    const Index begin = start + skipped * dilation - padding;
    return {begin, least(window - skipped, (length() - begin + dilation - 1) / dilation), dilation};
  }

  // The windows that reach over an element of x, and whether one of them holds it.
  static INLINE Range windows_over(Index x) {
    const Index padded = x + padding;
    const Index begin = padded < reach ? 0 : (padded - reach) / stride + 1;
    const Index end = least(padded / stride + 1, value_of<windows>());
    return {begin, end > begin ? end - begin : 0, 1};
  }
  static INLINE bool holds(Index y, Index x) { return (x + padding - y * stride) % dilation == 0; }
};

// A block of points in one plane of (N, C).
struct Box {
  Index n, c;
  Range d, h, w;

  // In logical order. Stops at the end of a row if `visit` has last returned false.
  template <class Visit>
  INLINE void for_each(Visit visit) const {
    bool more = true;
    for (Index i = 0; i < d.count && more; ++i) {
      for (Index j = 0; j < h.count && more; ++j) {
        for (Index k = 0; k < w.count; ++k) {
          more = visit(
              Point<5>{{n, c, d.begin + i * d.step, h.begin + j * h.step, w.begin + k * w.step}});
        }
      }
    }
  }
};

// T is the type of the arithmetic, and Total that of sums.
template <PoolMode mode, class T, class Total, class D, class H, class W>
class Pooling {
 public:
  // Each thread takes `width` channels, which are neighbours in the memory of both x and y.
  template <int width, class Order, class XLayout, class YLayout, class X, class Y>
  static INLINE void forward(X x, Y* y) {
    if (thread_number() >= Order::length()) return;
    const Point<5> here = Order::point(thread_number());
    const Box window = window_at(here);
    Total totals[width];
    for (Total& total : totals) total = mode == PoolMode::max ? -infinity<Total>() : 0;
    window.for_each([&](const Point<5>& point) {
      const auto pack = read<width>(x, XLayout::offset(point));
#pragma unroll
      for (int i = 0; i < width; ++i) {
        const Total value = convert<T>(pack.at[i]);
        totals[i] = mode == PoolMode::max ? greatest(totals[i], value) : totals[i] + value;
      }
      return true;
    });
    Pack<Y, width> results;
#pragma unroll
    for (int i = 0; i < width; ++i) results.at[i] = convert<Y>(totals[i] / divisor(window));
    write(y + YLayout::offset(here), results);
  }

  template <class Order, class XLayout, class YLayout, class X, class Y>
  static INLINE void indices(X x, Y* y) {
    if (thread_number() >= Order::length()) return;
    const Point<5> here = Order::point(thread_number());
    T largest = 0;
    long long position = -1;
    window_at(here).for_each([&](const Point<5>& point) {
      const T value = element<XLayout>(x, point);
      if (position >= 0 && !above(value, largest)) return true;
      largest = value;
      position = (point.at[2] * 1LL * H::length() + point.at[3]) * W::length() + point.at[4];
      return true;
    });
    y[YLayout::offset(here)] = Moved<Y>::from(position);
  }

  template <class Order, class DyLayout, class XLayout, class DxLayout, class Dy, class X, class Dx>
  static INLINE void backward(Dy dy, X x, Dx* dx) {
    if (thread_number() >= Order::length()) return;
    const Point<5> here = Order::point(thread_number());
    const Box windows{here.at[0], here.at[1], D::windows_over(here.at[2]),
                      H::windows_over(here.at[3]), W::windows_over(here.at[4])};
    Total sum = 0;
    windows.for_each([&](const Point<5>& point) {
      if (!D::holds(point.at[2], here.at[2]) || !H::holds(point.at[3], here.at[3]) ||
          !W::holds(point.at[4], here.at[4]))
        return true;
      const Box window = window_at(point);
      const Total share = element<DyLayout>(dy, point) / divisor(window);
      if (mode != PoolMode::max || is_first_maximum<XLayout>(x, here, window)) sum += share;
      return true;
    });
    dx[DxLayout::offset(here)] = convert<Dx>(sum);
  }

 private:
  template <class Layout, class Source>
  static INLINE T element(Source source, const Point<5>& point) {
    return convert<T>(read<1>(source, Layout::offset(point)).at[0]);
  }

  static INLINE Box window_at(const Point<5>& y) {
    return {y.at[0], y.at[1], D::elements_in(y.at[2]), H::elements_in(y.at[3]),
            W::elements_in(y.at[4])};
  }

  static INLINE Total divisor(const Box& window) {
    if (mode == PoolMode::max) return 1;
    if (mode == PoolMode::average) return Total(D::whole) * H::whole * W::whole;
    return Total(window.d.count) * window.h.count * window.w.count;
  }

  // A NaN is above every number.
  static INLINE bool above(T a, T b) { return b == b && !(a <= b); }

  template <class Layout, class X>
  static INLINE bool is_first_maximum(X x, const Point<5>& here, const Box& window) {
    const T own = element<Layout>(x, here);
    bool reached = false;
    bool wins = true;
    window.for_each([&](const Point<5>& point) {
      const T other = element<Layout>(x, point);
      reached |=
          point.at[2] == here.at[2] && point.at[3] == here.at[3] && point.at[4] == here.at[4];
      wins &= reached ? !above(other, own) : above(own, other);
      return wins;
    });
    return wins;
  }
};
