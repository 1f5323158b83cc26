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

// As `least` and `greatest`, in one instruction where the card has it. Of two zeros either may win.
template <class T>
INLINE T lower(T a, T b) {
  return least(a, b);
}

template <class T>
INLINE T higher(T a, T b) {
  return greatest(a, b);
}

#if PLANNED_SM >= 80
INLINE f32 lower(f32 a, f32 b) {
  asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}

INLINE f32 higher(f32 a, f32 b) {
  asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}
#endif

template <class T>
struct Min : Sum<T> {
  static INLINE T neutral() {
    if constexpr (is_integer<T>) return Limits<T>::highest;
    return infinity<T>();
  }
  static INLINE T combine(T a, T b) { return lower(a, b); }
};

template <class T>
struct Max : Sum<T> {
  static INLINE T neutral() {
    if constexpr (is_integer<T>) return Limits<T>::lowest;
    return -infinity<T>();
  }
  static INLINE T combine(T a, T b) { return higher(a, b); }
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
//                  as `Leader`. Reduced then walks elements. Those before a row's first pack and
//                  after its last are loose, and the first lanes take one each.
// A thread past the last row or pack repeats an earlier one, since all must reach the barriers.
template <class Shape>
class Rows {
  static constexpr int slots = Shape::slots, lanes = Shape::lanes, lane_step = Shape::lane_step,
                       width = Shape::width, batch = Shape::batch;
  static constexpr int in_packs = batch * width;  // A loose element comes after these.
  using Kept = typename Shape::Kept;
  using Reduced = typename Shape::Reduced;

 public:
  static constexpr int across = Shape::across;
  static constexpr int count = in_packs + Shape::shifted;
  // `first`, which the functions below take, moves by this much until it reaches `packs`.
  static constexpr int step = batch * lanes;
  static INLINE Index packs() { return Reduced::length() / (Shape::shifted ? width : 1); }

  INLINE Rows()
      : lane_(threadIdx.x / lane_step % lanes),
        slot_(lane_step == 1 ? threadIdx.x / lanes : threadIdx.x % slots) {
    const Index number =
        Index{Shape::backwards ? gridDim.x - 1 - blockIdx.x : blockIdx.x} * slots + slot_;
    row_ = Kept::point(number);
    inside_ = number < Kept::length();
    if constexpr (Shape::shifted) {
      static_assert(lanes >= 2 * width);
      start_ = (width - Shape::Leader::offset(row_) % width) % width;
    }
  }

  // A tensor is moved `access` elements at a time.
  template <class RowLayout, class Layout, int access, class Source>
  INLINE auto load(Source source, Index first) const {
    Registers<decltype(element_of(read<access>(source, 0))), count> values;
#pragma unroll
    for (int i = 0; i < in_packs; i += access) {
      const auto loaded = read<access>(source, offset_of<RowLayout, Layout>(first, i));
      for (int j = 0; j < access; ++j) values.at[i + j] = loaded.at[j];
    }
    if constexpr (Shape::shifted)
      values.at[in_packs] = read<1>(source, loose_offset<RowLayout, Layout>()).at[0];
    return values;
  }

  template <class RowLayout, class Layout, int access, class T>
  INLINE void store(T* target, const Registers<T, count>& values, Index first) const {
#pragma unroll
    for (int i = 0; i < in_packs; i += access) {
      Pack<T, access> stored;
      for (int j = 0; j < access; ++j) stored.at[j] = values.at[i + j];
      if (inside_ && has_pack(first, i))
        write(target + offset_of<RowLayout, Layout>(first, i), stored);
    }
    if constexpr (Shape::shifted) {
      if (inside_ && has_loose(first))
        target[loose_offset<RowLayout, Layout>()] = values.at[in_packs];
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
      T partial =
          Shape::shifted && has_loose(first) ? convert<T>(values.at[count - 1]) : Mode::neutral();
#pragma unroll
      for (int i = row; i < in_packs; i += width) {
        T packed = convert<T>(values.at[i]);
        for (int j = 1; j < width / across; ++j)
          packed = Mode::combine(packed, convert<T>(values.at[i + j]));
        partial = Mode::combine(partial, has_pack(first, i) ? packed : Mode::neutral());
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
  INLINE Index whole_packs() const {
    return Shape::shifted ? (length() - start_) / width : packs();
  }
  INLINE bool has_pack(Index first, int element) const {
    return pack_of(first, element) < whole_packs();
  }

  INLINE Index loose_place() const { return lane_ + (lane_ < start_ ? 0 : whole_packs() * width); }
  INLINE bool has_loose(Index first) const { return first == 0 && loose_place() < length(); }

  template <class RowLayout, class Layout>
  INLINE Index loose_offset() const {
    return row_offset<RowLayout>(0) + Layout::offset({{min(loose_place(), length() - 1)}});
  }

  template <class RowLayout>
  INLINE Index row_offset(int row) const {
    return RowLayout::offset(row_) + RowLayout::offset({{Index(row)}});
  }

  template <class RowLayout, class Layout>
  INLINE Index offset_of(Index first, int element) const {
    const Index pack = pack_of(first, element);
    if constexpr (Shape::shifted) {
      const Index place = start_ + (has_pack(first, element) ? pack : 0) * width + element % width;
      return row_offset<RowLayout>(0) + Layout::offset({{place}});
    }
    const Index within = across > 1 ? 0 : element % width;
    return row_offset<RowLayout>(element % across) +
           Layout::offset(Reduced::point_within(pack < packs() ? pack : 0)) +
           Layout::offset({{within}});
  }

  unsigned lane_;
  unsigned slot_;
  Point<Kept::rank> row_;
  bool inside_;
  Index start_ = 0;  // Of the row's first pack.
};
