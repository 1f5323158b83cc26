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

  // Those points that fall to this thread, in a team that shares them.
  template <int team, class Visit>
  INLINE void share(Visit visit) const {
    if (team == 1) return for_each(visit);
#pragma unroll 4
    for (Index i = thread_number() % team; i < d.count * h.count * w.count; i += team) {
      visit(Point<5>{{n, c, d.begin + i / (h.count * w.count) * d.step,
                      h.begin + i / w.count % h.count * h.step, w.begin + i % w.count * w.step}});
    }
  }
};

// T is the type of the arithmetic, and Total that of sums. Each thread takes `width` channels,
// which are neighbours in the memory of its first operand and of its result. Forward, a team of
// neighbouring threads shares each window.
template <PoolMode mode, class T, class Total, class D, class H, class W>
class Pooling {
 public:
  template <int width, int team, class Order, class XLayout, class YLayout, class X, class Y>
  static INLINE void forward(X x, Y* y) {
    if (thread_number() / team >= Order::length()) return;
    const Point<5> here = Order::point(thread_number() / team);
    const Box window = window_at(here);
    const auto combine = [](Total a, Total b) {
      return mode == PoolMode::max ? greatest(a, b) : a + b;
    };
    Total totals[width];
    for (Total& total : totals) total = mode == PoolMode::max ? -infinity<Total>() : 0;
    window.share<team>([&](const Point<5>& point) {
      const auto pack = read<width>(x, XLayout::offset(point));
#pragma unroll
      for (int i = 0; i < width; ++i) totals[i] = combine(totals[i], convert<T>(pack.at[i]));
      return true;
    });
    Pack<Y, width> results;
#pragma unroll
    for (int i = 0; i < width; ++i) {
      for (int distance = team / 2; distance > 0; distance /= 2)
        totals[i] = combine(totals[i], __shfl_xor_sync(~0U, totals[i], distance));
      results.at[i] = convert<Y>(totals[i] / divisor(window));
    }
    if (thread_number() % team == 0) write(y + YLayout::offset(here), results);
  }

  template <int width, int team, class Order, class XLayout, class YLayout, class X, class Y>
  static INLINE void indices(X x, Y* y) {
    if (thread_number() / team >= Order::length()) return;
    const Point<5> here = Order::point(thread_number() / team);
    Maximum maxima[width];
    window_at(here).template share<team>([&](const Point<5>& point) {
      const auto pack = read<width>(x, XLayout::offset(point));
#pragma unroll
      for (int i = 0; i < width; ++i) maxima[i].take({convert<T>(pack.at[i]), position_of(point)});
      return true;
    });
    Pack<Y, width> results;
#pragma unroll
    for (int i = 0; i < width; ++i) {
      for (int distance = team / 2; distance > 0; distance /= 2) {
        maxima[i].take({__shfl_xor_sync(~0U, maxima[i].value, distance),
                        __shfl_xor_sync(~0U, maxima[i].position, distance)});
      }
      results.at[i] = Moved<Y>::from(static_cast<long long>(maxima[i].position));
    }
    if (thread_number() % team == 0) write(y + YLayout::offset(here), results);
  }

  // For a max pooling, `width` must be 1.
  template <int width, class Order, class DyLayout, class XLayout, class DxLayout, class Dy,
            class X, class Dx>
  static INLINE void backward(Dy dy, X x, Dx* dx) {
    gather<width, Order, DyLayout, DxLayout>(
        dy, dx, [&](const Point<5>& here, const Point<5>& window, int) {
          return mode != PoolMode::max || is_first_maximum<XLayout>(x, here, window_at(window));
        });
  }

  template <int width, class Order, class DyLayout, class IndexLayout, class DxLayout, class Dy,
            class Dx>
  static INLINE void backward_by_indices(Dy dy, const int32* indices, Dx* dx) {
    // The indices are dense, and aligned for any pack.
    constexpr int pack = width < 4 ? width : 4;
    gather<width, Order, DyLayout, DxLayout>(
        dy, dx, [&](const Point<5>& here, Point<5> window, int i) {
          window.at[1] += i / pack * pack;
          return read<pack>(indices, IndexLayout::offset(window)).at[i % pack] == position_of(here);
        });
  }

 private:
  // The first of the largest elements, where a NaN is above every number.
  struct Maximum {
    T value = -infinity<T>();
    Index position = ~Index{0};

    INLINE void take(const Maximum& other) {
      if (above(other.value, value) || (!above(value, other.value) && other.position < position))
        *this = other;
    }
  };

  static INLINE Index position_of(const Point<5>& point) {
    return (point.at[2] * H::length() + point.at[3]) * W::length() + point.at[4];
  }

  // Sums the gradients of the windows over an element of x. `receives(element, window, i)` says
  // whether the element's channel i gets that of a window.
  template <int width, class Order, class DyLayout, class DxLayout, class Dy, class Dx, class Test>
  static INLINE void gather(Dy dy, Dx* dx, Test receives) {
    if (thread_number() >= Order::length()) return;
    const Point<5> here = Order::point(thread_number());
    const Box windows{here.at[0], here.at[1], D::windows_over(here.at[2]),
                      H::windows_over(here.at[3]), W::windows_over(here.at[4])};
    Total sums[width]{};
    windows.for_each([&](const Point<5>& point) {
      if (!D::holds(point.at[2], here.at[2]) || !H::holds(point.at[3], here.at[3]) ||
          !W::holds(point.at[4], here.at[4]))
        return true;
      const auto gradients = read<width>(dy, DyLayout::offset(point));
#pragma unroll
      for (int i = 0; i < width; ++i) {
        if (receives(here, point, i))
          sums[i] += convert<T>(gradients.at[i]) / divisor(window_at(point));
      }
      return true;
    });
    Pack<Dx, width> results;
#pragma unroll
    for (int i = 0; i < width; ++i) results.at[i] = convert<Dx>(sums[i]);
    write(dx + DxLayout::offset(here), results);
  }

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
