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

// An axis of `size` slices, `stride` apart, of which a `run` is written at a time. Each function
// gives the offset of the slice with this index, which is number `step` of its run, or -1 if it is
// not to be written.
template <OutOfRange rule, Size run, Size size, Size stride>
struct Slices {
  static INLINE int64 offset(int64 index, int64 step, IndexReport report) {
    const int64 place = place_for(index, step, report);
    return place < 0 ? -1 : place * value_of<stride>();
  }

  // The slices lie in pages, whose numbers are `entry_stride` apart from `row` on.
  template <Size pages, Size page_size, Size page_stride, Size entry_stride, class Entry>
  static INLINE int64 paged_offset(int64 index, int64 step, const Entry* row, IndexReport report) {
    const int64 place = place_for(index, step, report);
    if (place < 0) return -1;
    constexpr OutOfRange for_pages = rule == OutOfRange::zeros ? rule : OutOfRange::error;
    const int64 page =
        place_of<for_pages>(row[Index(place) / value_of<page_size>() * value_of<entry_stride>()],
                            value_of<pages>(), report);
    if (page == value_of<pages>()) return -1;
    return page * value_of<page_stride>() +
           Index(place) % value_of<page_size>() * value_of<stride>();
  }

 private:
  // Unless single slices may be left out, the start of the run decides for all of it.
  static INLINE int64 place_for(int64 index, int64 step, IndexReport report) {
    constexpr bool is_alone = rule == OutOfRange::zeros;
    if (is_alone) step = 0;
    const int64 start =
        place_of<rule>(index - step, value_of<size>(), report, is_alone ? 1 : value_of<run>());
    return start == value_of<size>() ? -1 : start + step;
  }
};

// The elements of one thread: `repeats` tiles of `across` by `down`, on axes 0 and 1.
// Each side divides its axis, but `across` need not if the edge is ragged. A tensor is moved in
// packs of `width` along `axis`, which is how a tile that is read by columns and written by rows
// changes layout with wide accesses alone.
template <class Order, Size length0, Size length1, int across, int down, int repeats, int threads,
          Edge edge = Edge::even>
class Share {
 public:
  static constexpr int count = across * down * repeats;

  INLINE explicit Share(Index block) {
    const Index size0 = value_of<length0>();
    const Index size1 = value_of<length1>();
#pragma unroll
    for (int tile = 0; tile < repeats; ++tile) {
      const Index number = (block * repeats + tile) * threads + threadIdx.x;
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
    store<Layout, axis, width>(target, values, [](int) { return int64{0}; });
  }

  // `shift` gives the further offset of the pack that starts at an element, or -1 to leave it out.
  template <class Layout, int axis, int width, class T, class From, class Shift>
  INLINE void store(T* target, const Registers<From, count>& values, Shift shift) const {
#pragma unroll
    for (int pack = 0; pack < count / width; ++pack) {
      const int first = first_of<axis, width>(pack);
      Pack<T, width> stored;
#pragma unroll
      for (int i = 0; i < width; ++i)
        stored.at[i] = Moved<T>::from(values.at[first + i * step<axis>]);
      if (!inside_[first / (across * down)] || !in_row(first)) continue;
      if (const int64 further = shift(first); further >= 0)
        write(target + (offset_of<Layout>(first) + Index(further)), stored);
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
