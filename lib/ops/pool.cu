// Pooling and its gradient, over the axes (N, C, depth, height, width). Each thread gathers one
// output element, so nothing is atomic and results repeat exactly.

#include "elements.cu"

enum class PoolMode { max, average, average_without_padding };

struct Range {
  Index begin;
  Index count;
};

// The geometry of one spatial axis, where x has `size` elements and y has `windows`.
template <Index size, Index windows, Index window, Index stride, Index padding>
struct Slide {
  static constexpr Index whole = window;

  // The elements of x in a window.
  static INLINE Range elements_in(Index y) {
    const Index start = y * stride;
    if (padding == 0 && (windows - 1) * stride + window <= size) return {start, window};
    const Index begin = start > padding ? start - padding : 0;
    return {begin, least(start + window - padding, size) - begin};
  }

  // The windows that hold an element of x.
  static INLINE Range windows_over(Index x) {
    const Index padded = x + padding;
    const Index begin = padded < window ? 0 : (padded - window) / stride + 1;
    const Index end = least(padded / stride + 1, windows);
    return {begin, end > begin ? end - begin : 0};
  }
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
          more = visit(Point<5>{{n, c, d.begin + i, h.begin + j, w.begin + k}});
        }
      }
    }
  }
};

// T is the type of the arithmetic, and Total that of sums.
template <PoolMode mode, class T, class Total, class D, class H, class W>
class Pooling {
 public:
  template <class Order, class XLayout, class YLayout, class X, class Y>
  static INLINE void forward(X x, Y* y) {
    const Index number = Index{blockIdx.x} * blockDim.x + threadIdx.x;
    if (number >= Order::length) return;
    const Point<5> here = Order::point(number);
    const Box window = window_at(here);
    Total result = mode == PoolMode::max ? -infinity<Total>() : 0;
    window.for_each([&](const Point<5>& point) {
      const Total value = element<XLayout>(x, point);
      result = mode == PoolMode::max ? greatest(result, value) : result + value;
      return true;
    });
    y[YLayout::offset(here)] = convert<Y>(result / divisor(window));
  }

  template <class Order, class DyLayout, class XLayout, class DxLayout, class Dy, class X, class Dx>
  static INLINE void backward(Dy dy, X x, Dx* dx) {
    const Index number = Index{blockIdx.x} * blockDim.x + threadIdx.x;
    if (number >= Order::length) return;
    const Point<5> here = Order::point(number);
    const Box windows{here.at[0], here.at[1], D::windows_over(here.at[2]),
                      H::windows_over(here.at[3]), W::windows_over(here.at[4])};
    Total sum = 0;
    windows.for_each([&](const Point<5>& point) {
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
