// Reductions along rows, with pointwise operations before, between and after them. Several lanes
// share each row and meet in a fixed order, so results repeat exactly.
#include "elements.cu"
#include "modes.cu"

// T is the type of the arithmetic. `finish` is given the length of a row.
template <class T>
struct Sum {
  static INLINE T neutral() { return 0; }
  template <class U>
  static INLINE U combine(U a, U b) {
    return a + b;
  }
  template <class U>
  static INLINE U finish(U total, Index) {
    return total;
  }
};

template <class T>
struct Mean : Sum<T> {
  template <class U>
  static INLINE U finish(U total, Index length) {
    return total / length;
  }
};

template <class T>
struct Product : Sum<T> {
  static INLINE T neutral() { return 1; }
  template <class U>
  static INLINE U combine(U a, U b) {
    return a * b;
  }
};

template <class T>
struct Min : Sum<T> {
  static INLINE T neutral() { return infinity<T>(); }
  static INLINE T combine(T a, T b) { return least(a, b); }
};

template <class T>
struct Max : Sum<T> {
  static INLINE T neutral() { return -infinity<T>(); }
  static INLINE T combine(T a, T b) { return greatest(a, b); }
};

// The elements of one thread. `Shape` gives:
//   Kept, Reduced  the walks over the rows, and over the packs of one row
//   slots, lanes   a block has their product in threads, and both are powers of two
//   lane_step      from one lane's thread to the next: 1, or `slots`
//   width          elements in a pack
//   across         rows in a pack: 1, or `width` if it lies along the first kept axis
//   batch          packs that a thread loads at once, so that the loads do not wait for each other
//   backwards      whether the blocks take the rows from last to first
//   shifted        whether packs follow the aligned addresses of a tensor whose rows are laid out
//                  as `Leader`. Reduced then walks elements, and the packs at the ends stick out.
// A thread past the last row or pack repeats an earlier one, since all must reach the barriers.
template <class Shape>
class Rows {
  static constexpr int slots = Shape::slots, lanes = Shape::lanes, lane_step = Shape::lane_step,
                       width = Shape::width, batch = Shape::batch;
  using Kept = typename Shape::Kept;
  using Reduced = typename Shape::Reduced;

 public:
  static constexpr int across = Shape::across;
  static constexpr int count = batch * width;
  // `first`, which the functions below take, moves by this much until it reaches `packs`.
  static constexpr int step = batch * lanes;
  static INLINE Index packs() {
    return Shape::shifted ? (length() + 2 * (width - 1)) / width : Reduced::length();
  }

  INLINE Rows()
      : lane_(threadIdx.x / lane_step % lanes),
        slot_(lane_step == 1 ? threadIdx.x / lanes : threadIdx.x % slots) {
    const Index number =
        Index{Shape::backwards ? gridDim.x - 1 - blockIdx.x : blockIdx.x} * slots + slot_;
    row_ = Kept::point(number);
    inside_ = number < Kept::length();
    if constexpr (Shape::shifted) shift_ = Shape::Leader::offset(row_) % width;
  }

  // A tensor is moved `access` elements at a time.
  template <class RowLayout, class Layout, int access, class Source>
  INLINE auto load(Source source, Index first) const {
    Registers<decltype(element_of(read<access>(source, 0))), count> values;
#pragma unroll
    for (int i = 0; i < count; i += access) {
      if (sticks_out(first, i, access)) {
        for (int j = i; j < i + access; ++j)
          values.at[j] = read<1>(source, offset_of<RowLayout, Layout>(first, j)).at[0];
        continue;
      }
      const auto loaded = read<access>(source, offset_of<RowLayout, Layout>(first, i));
      for (int j = 0; j < access; ++j) values.at[i + j] = loaded.at[j];
    }
    return values;
  }

  template <class RowLayout, class Layout, int access, class T>
  INLINE void store(T* target, const Registers<T, count>& values, Index first) const {
#pragma unroll
    for (int i = 0; i < count; i += access) {
      if (sticks_out(first, i, access)) {
        for (int j = i; j < i + access; ++j) {
          if (inside_ && is_in_row(first, j))
            target[offset_of<RowLayout, Layout>(first, j)] = values.at[j];
        }
        continue;
      }
      Pack<T, access> stored;
      for (int j = 0; j < access; ++j) stored.at[j] = values.at[i + j];
      if (inside_ && is_in_row(first, i))
        write(target + offset_of<RowLayout, Layout>(first, i), stored);
    }
  }

  // These two are for a tensor with one element for each row.
  template <class RowLayout, class Source>
  INLINE auto load_row(Source source) const {
    Registers<decltype(element_of(read<1>(source, 0))), across> values;
    for (int i = 0; i < across; ++i) values.at[i] = read<1>(source, row_offset<RowLayout>(i)).at[0];
    return values;
  }

  template <class RowLayout, class T>
  INLINE void store_row(T* target, const Registers<T, across>& values) const {
    if (!inside_ || lane_ != 0) return;
    for (int i = 0; i < across; ++i) target[row_offset<RowLayout>(i)] = values.at[i];
  }

  template <class Mode, class Total>
  static INLINE Registers<Total, across> start() {
    Registers<Total, across> totals;
    for (Total& total : totals.at) total = Mode::neutral();
    return totals;
  }

  template <class Mode, class Total, class X>
  INLINE void add(Registers<Total, across>& totals, const Registers<X, count>& values,
                  Index first) const {
    using T = decltype(Mode::neutral());
#pragma unroll
    for (int row = 0; row < across; ++row) {
      T partial = Mode::neutral();
#pragma unroll
      for (int i = row; i < count; i += width) {
        if (sticks_out(first, i, width)) {
          for (int j = i; j < i + width; ++j) {
            if (is_in_row(first, j)) partial = Mode::combine(partial, convert<T>(values.at[j]));
          }
          continue;
        }
        T packed = convert<T>(values.at[i]);
        for (int j = 1; j < width / across; ++j)
          packed = Mode::combine(packed, convert<T>(values.at[i + j]));
        partial = Mode::combine(partial, is_in_row(first, i) ? packed : Mode::neutral());
      }
      totals.at[row] = Mode::combine(totals.at[row], static_cast<Total>(partial));
    }
  }

  // Gives every lane the results of its rows.
  template <class Mode, class Y, class Total>
  INLINE Registers<Y, across> finish(Registers<Total, across> totals) const {
    for (int distance = lane_step; distance < lane_step * lanes_in_warp; distance *= 2) {
      for (Total& total : totals.at)
        total = Mode::combine(total, __shfl_xor_sync(~0U, total, distance));
    }
    if constexpr (warps > 1) meet<Mode>(totals);
    Registers<Y, across> results;
    for (int i = 0; i < across; ++i)
      results.at[i] = convert<Y>(Mode::finish(totals.at[i], length()));
    return results;
  }

 private:
  static constexpr int room_in_warp = lane_step < 32 ? 32 / lane_step : 1;
  static constexpr int lanes_in_warp = lanes < room_in_warp ? lanes : room_in_warp;
  static constexpr int warps = lanes / lanes_in_warp;  // That share a row.
  static constexpr int rows_in_block = across * slots;

  // The totals of each warp, and then those of the block. All reductions of a kernel share it.
  static INLINE f64* exchange() {
    __shared__ f64 memory[(warps + 1) * rows_in_block];
    return memory;
  }

  template <class Mode, class Total>
  INLINE void meet(Registers<Total, across>& totals) const {
    Total* const parts = reinterpret_cast<Total*>(exchange());
    Total* const results = reinterpret_cast<Total*>(exchange() + warps * rows_in_block);
    if (lane_ % lanes_in_warp == 0) {
      for (int i = 0; i < across; ++i)
        parts[lane_ / lanes_in_warp * rows_in_block + i * slots + slot_] = totals.at[i];
    }
    __syncthreads();
    for (int row = threadIdx.x; row < rows_in_block; row += slots * lanes) {
      Total total = parts[row];
      for (int warp = 1; warp < warps; ++warp)
        total = Mode::combine(total, parts[warp * rows_in_block + row]);
      results[row] = total;
    }
    __syncthreads();
    for (int i = 0; i < across; ++i) totals.at[i] = results[i * slots + slot_];
  }

  INLINE Index pack_of(Index first, int element) const {
    return first + element / width * lanes + lane_;
  }

  static INLINE Index length() { return Reduced::length() * (Shape::shifted ? 1 : width / across); }

  // An element's place in its row, with shifted packs. Before the row it wraps to a huge number.
  INLINE Index place_of(Index first, int element) const {
    return pack_of(first, element) * width + element % width - shift_;
  }

  INLINE bool is_in_row(Index first, int element) const {
    return Shape::shifted ? place_of(first, element) < length() : pack_of(first, element) < packs();
  }

  // Whether some of these neighbouring elements are in the row, and some are not.
  INLINE bool sticks_out(Index first, int element, int elements) const {
    return Shape::shifted && elements > 1 &&
           is_in_row(first, element) != is_in_row(first, element + elements - 1);
  }

  template <class RowLayout>
  INLINE Index row_offset(int row) const {
    return RowLayout::offset(row_) + RowLayout::offset({{Index(row)}});
  }

  template <class RowLayout, class Layout>
  INLINE Index offset_of(Index first, int element) const {
    if constexpr (Shape::shifted) {
      // The second pack is whole and aligned, so it stands in for what is outside the row.
      const Index place = is_in_row(first, element) ? place_of(first, element) : width - shift_;
      return row_offset<RowLayout>(0) + Layout::offset({{place}});
    }
    const Index pack = pack_of(first, element);
    const Index within = across > 1 ? 0 : element % width;
    return row_offset<RowLayout>(element % across) +
           Layout::offset(Reduced::point(pack < packs() ? pack : 0)) + Layout::offset({{within}});
  }

  unsigned lane_;
  unsigned slot_;
  Point<Kept::rank> row_;
  bool inside_;
  Index shift_ = 0;  // From the start of the first pack to that of the row.
};
