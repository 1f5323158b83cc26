// Reductions. Several lanes share each output and meet in a fixed tree, so results repeat exactly.

#include "elements.cu"

// `Total` is the type of a running result; T that of the few elements of one batch.
template <class T>
struct Sum {
  using Total = f64;
  static INLINE T neutral() { return 0; }
  template <class U>
  static INLINE U combine(U a, U b) {
    return a + b;
  }
};

template <class T>
struct Min {
  using Total = T;
  static INLINE T neutral() { return infinity<T>(); }
  static INLINE T combine(T a, T b) { return least(a, b); }
};

template <class T>
struct Max {
  using Total = T;
  static INLINE T neutral() { return -infinity<T>(); }
  static INLINE T combine(T a, T b) { return greatest(a, b); }
};

// What lane `lane` of `lanes` contributes to the output whose elements start at `base`.
// The loads of a batch do not wait for each other.
template <class Mode, class Order, class Layout, int width, int batch, int lanes, class Source>
INLINE typename Mode::Total reduce_lane(Source x, Index base, Index lane) {
  using T = decltype(Mode::neutral());
  typename Mode::Total total = Mode::neutral();
#pragma unroll 1
  for (Index first = lane; first < Order::length; first += batch * lanes) {
    T partial = Mode::neutral();
#pragma unroll
    for (int i = 0; i < batch; ++i) {
      const Index number = first + i * lanes;
      const auto pack = read<width>(x, base + Layout::offset(Order::point(number)));
      T packed = convert<T>(pack.at[0]);
#pragma unroll
      for (int j = 1; j < width; ++j) packed = Mode::combine(packed, convert<T>(pack.at[j]));
      partial = Mode::combine(partial, number < Order::length ? packed : Mode::neutral());
    }
    total = Mode::combine(total, static_cast<typename Mode::Total>(partial));
  }
  return total;
}

// `Shape` gives:
//   Kept, Reduced    the walks over the outputs, and over the packs of one output
//   XKept, XReduced  the strides of x on those axes, and YKept those of y
//   outputs, lanes   a block has their product in threads; lanes is a power of two
//   lane_step        from one lane's thread to the next: 1, or `outputs`
//   width, batch     elements in a pack, and packs loaded at once
//   divisor          of the total
template <class Mode, class Shape, class Source, class Y>
INLINE void reduce(Source x, Y* y) {
  constexpr int lanes = Shape::lanes;
  constexpr int lane_step = Shape::lane_step;
  const unsigned thread = threadIdx.x;
  const unsigned lane = thread / lane_step % lanes;
  const Index output = Index{blockIdx.x} * Shape::outputs +
                       (lane_step == 1 ? thread / lanes : thread % Shape::outputs);
  // Threads past the last output repeat an earlier one, since all must reach the barriers.
  const auto point = Shape::Kept::point(output);
  auto total = reduce_lane<Mode, typename Shape::Reduced, typename Shape::XReduced, Shape::width,
                           Shape::batch, lanes>(x, Shape::XKept::offset(point), lane);

  if constexpr (lanes > 1) {
    __shared__ typename Mode::Total totals[Shape::outputs * lanes];
#pragma unroll
    for (unsigned half = lanes / 2; half > 0; half /= 2) {
      // Each round has slots of its own, so one barrier is enough.
      if (lane >= half && lane < 2 * half) totals[thread] = total;
      __syncthreads();
      if (lane < half) total = Mode::combine(total, totals[thread + half * lane_step]);
    }
  }
  if (lane == 0 && output < Shape::Kept::length) {
    y[Shape::YKept::offset(point)] = convert<Y>(total / Shape::divisor);
  }
}
