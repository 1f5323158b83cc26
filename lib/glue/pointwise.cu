// A run of pointwise operations. The generated kernel loads every input of its Share, computes in
// registers, and only then stores, so that it may work in place.

#include "elements.cu"
#include "modes.cu"

enum class Edge { even, ragged };

template <class T, int count>
INLINE bool has_nan(const Registers<T, count>& values) {
  bool found = false;
#pragma unroll
  for (const T value : values.at) found |= widened(value) != widened(value);
  return found;
}

// The elements of one thread: `repeats` tiles of `across` by `down`, on axes 0 and 1.
// Each side divides its axis, but `across` need not if the edge is ragged. A tensor is moved in
// packs of `width` along `axis`, which is how a tile that is read by columns and written by rows
// changes layout with wide accesses alone.
template <class Order, Size length0, Size length1, int across, int down, int repeats, int threads,
          Edge edge = Edge::even>
class Share {
 public:
  static constexpr int count = across * down * repeats;

  INLINE Share() {
    const Index size0 = value_of<length0>();
    const Index size1 = value_of<length1>();
#pragma unroll
    for (int tile = 0; tile < repeats; ++tile) {
      const Index number = (Index{blockIdx.x} * repeats + tile) * threads + threadIdx.x;
      Point<Order::rank>& corner = corners_[tile];
      corner = Order::point(number);
      inside_[tile] = number < Order::length() && corner.at[0] < size0 && corner.at[1] < size1;
      // A tile past the edge loads one that exists, so that no branch separates the loads.
      if (corner.at[0] >= size0) corner.at[0] = 0;
      if (corner.at[1] >= size1) corner.at[1] = 0;
    }
  }

  // Of the first tile.
  INLINE const Point<Order::rank>& corner() const { return corners_[0]; }

  template <class Layout, int axis, int width, class Source>
  INLINE auto load(Source source) const {
    Registers<decltype(element_of(read<width>(source, 0))), count> values;
#pragma unroll
    for (int pack = 0; pack < count / width; ++pack) {
      const int first = first_of<axis, width>(pack);
      const auto loaded =
          read<width>(source, in_row(first) ? offset_of<Layout>(first) : offset_of<Layout>(0));
#pragma unroll
      for (int i = 0; i < width; ++i) values.at[first + i * step<axis>] = loaded.at[i];
    }
    return values;
  }

  template <class Layout, int axis, int width, class T>
  INLINE void store(T* target, const Registers<T, count>& values) const {
#pragma unroll
    for (int pack = 0; pack < count / width; ++pack) {
      const int first = first_of<axis, width>(pack);
      Pack<T, width> stored;
#pragma unroll
      for (int i = 0; i < width; ++i) stored.at[i] = values.at[first + i * step<axis>];
      if (inside_[first / (across * down)] && in_row(first))
        write(target + offset_of<Layout>(first), stored);
    }
  }

 private:
  template <int axis>
  static constexpr int step = axis == 0 ? 1 : across;

  template <int axis, int width>
  static INLINE int first_of(int pack) {
    return pack / step<axis> * step<axis> * width + pack % step<axis>;
  }

  INLINE bool in_row(int element) const {
    return edge == Edge::even || (length0 >= 0 && length0 % across == 0) ||
           corners_[element / (across * down)].at[0] + element % across < value_of<length0>();
  }

  template <class Layout>
  INLINE Index offset_of(int element) const {
    const Point<Order::rank> within{{Index(element % across), Index(element / across % down)}};
    return Layout::offset(corners_[element / (across * down)]) + Layout::offset(within);
  }

  Point<Order::rank> corners_[repeats];
  bool inside_[repeats];
};
