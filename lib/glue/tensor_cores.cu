// Tiles of 16 x 16 on tensor cores, with 16-bit operands and sums in f32. Each instruction set is a
// struct with the same members, so a kernel is written once for both.
//
// The operands in shared memory are matrices of 16-bit elements, whose rows are `pitch` apart.

using Half = unsigned short;
constexpr int tile_size = 16;
constexpr unsigned whole_warp = ~0U;

INLINE int lane() { return threadIdx.x % 32; }

// A warp's tile of sums. Each lane holds four columns of each of two rows, and four lanes share a
// row.
struct Tile {
  f32 sums[8];

  INLINE f32& at(int row, int column) { return sums[column / 2 * 4 + row * 2 + column % 2]; }
};

template <class T>
INLINE unsigned pair_of(f32 low, f32 high) {
  return convert<T>(low).bits | unsigned{convert<T>(high).bits} << 16;
}

// mma.m16n8k8 and ldmatrix, which every card from sm_75 on has. bf16 needs sm_80.
template <class T>
struct Turing {
  // Four matrices of 8 x 8: the upper and the lower half of the first 8 terms, then of the others.
  struct Operand {
    unsigned at[4];
  };
  using Left = Operand;
  using Sums = Tile;

  static INLINE int row(int i) { return lane() / 4 + 8 * i; }
  static INLINE int column(int i) { return i / 2 * 8 + lane() % 4 * 2 + i % 2; }
  static INLINE int place_in_row() { return lane() % 4; }
  // The bits in which the numbers of a row's four lanes differ.
  static constexpr int near_lane = 1, far_lane = 2;

  template <int pitch>
  static INLINE Left left(const Half* matrix) {
    Operand x;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(x.at[0]), "=r"(x.at[1]), "=r"(x.at[2]), "=r"(x.at[3])
                 : "r"(address_in<pitch>(matrix)));
    return x;
  }

  static INLINE Left left(const Tile& tile) {
    Operand x;
    for (int i = 0; i < 4; ++i) x.at[i] = pair_of<T>(tile.sums[2 * i], tile.sums[2 * i + 1]);
    return x;
  }

  // The matrix has a row for each column of the product.
  template <int pitch>
  static INLINE Operand transposed_right(const Half* matrix) {
    if constexpr (PLANNED_SM < 80) return left<pitch>(matrix);
    // The instruction for 16 terms wants those of a column in neighbouring registers.
    Operand x;
    const Half* const own = matrix + (lane() / 16 * 8 + lane() % 8) * pitch + lane() / 8 % 2 * 8;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(x.at[0]), "=r"(x.at[2]), "=r"(x.at[1]), "=r"(x.at[3])
                 : "r"(static_cast<unsigned>(__cvta_generic_to_shared(own))));
    return x;
  }

  template <int pitch>
  static INLINE Operand right(const Half* matrix) {
    Operand x;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(x.at[0]), "=r"(x.at[2]), "=r"(x.at[1]), "=r"(x.at[3])
                 : "r"(address_in<pitch>(matrix)));
    return x;
  }

  static INLINE void add_product(Tile& tile, const Left& a, const Operand& b) {
    if constexpr (PLANNED_SM >= 80 && is_same<T, f16>) {
      // From Ampere on, one instruction takes all 16 terms, and is faster than two.
      for (int half = 0; half < 2; ++half) {
        f32* const c = tile.sums + 4 * half;
        asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
            "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
            : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
            : "r"(a.at[0]), "r"(a.at[1]), "r"(a.at[2]), "r"(a.at[3]), "r"(b.at[half]),
              "r"(b.at[2 + half]));
      }
    } else {
      for (int terms = 0; terms < 4; terms += 2) {
        for (int half = 0; half < 2; ++half)
          multiply(tile.sums + 4 * half, a.at[terms], a.at[terms + 1], b.at[terms + half]);
      }
    }
  }

  static INLINE void multiply(f32* c, unsigned upper, unsigned lower, unsigned b) {
    if constexpr (is_same<T, bf16>) {
      asm("mma.sync.aligned.m16n8k8.row.col.f32.bf16.bf16.f32 "
          "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
          : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
          : "r"(upper), "r"(lower), "r"(b));
    } else {
      asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 "
          "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
          : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
          : "r"(upper), "r"(lower), "r"(b));
    }
  }

 private:
  template <int pitch>
  static INLINE unsigned address_in(const Half* matrix) {
    return __cvta_generic_to_shared(matrix + lane() % 16 * pitch + lane() / 16 * 8);
  }
};

// mma.m8n8k4, for sm_70. It makes four products of 8 x 8, each on two quads of lanes, and they are
// the four quarters of a tile. The 16 terms may be added in any order that both operands follow.
template <class T>
struct Volta {
  // Four steps of four terms.
  struct Operand {
    unsigned at[8];
  };
  struct Left : Operand {};
  struct TransposedRight : Operand {};
  struct Right : Operand {};
  using Sums = Tile;

  static INLINE int row(int i) { return lower() * 8 + lane() / 16 * 4 + i * 2 + lane() % 2; }
  static INLINE int column(int i) { return later() * 8 + i / 2 * 4 + (lane() & 2) + i % 2; }
  static INLINE int place_in_row() { return later() * 2 + lane() / 2 % 2; }
  static constexpr int near_lane = 2, far_lane = 8;

  template <int pitch>
  static INLINE Left left(const Half* matrix) {
    return {row_of(matrix + (lower() * 8 + supplied()) * pitch)};
  }

  // A lane supplies all of one row. It gets half from its neighbour, and the rest from the quarter
  // beside its own.
  static INLINE Left left(const Tile& tile) {
    Left x;
    const bool keeps_second = (lane() & near_lane) != 0;
    for (int step = 0; step < 2; ++step) {
      const unsigned first = pair_of<T>(tile.sums[4 * step], tile.sums[4 * step + 1]);
      const unsigned second = pair_of<T>(tile.sums[4 * step + 2], tile.sums[4 * step + 3]);
      const unsigned got = __shfl_xor_sync(whole_warp, keeps_second ? first : second, near_lane);
      x.at[2 * step] = keeps_second ? got : first;
      x.at[2 * step + 1] = keeps_second ? second : got;
    }
    for (int i = 0; i < 4; ++i) x.at[4 + i] = __shfl_xor_sync(whole_warp, x.at[i], far_lane);
    return x;
  }

  // For a left operand from shared memory.
  template <int pitch>
  static INLINE TransposedRight transposed_right(const Half* matrix) {
    return {row_of(matrix + (later() * 8 + supplied()) * pitch)};
  }

  // For a left operand from a tile, whose own quarter's terms come first.
  template <int pitch>
  static INLINE Right right(const Half* matrix) {
    Right x;
    for (int step = 0; step < 4; ++step) {
      const int term = (later() ^ step / 2) * 8 + step % 2 * 4 + lane() % 4;
      const auto four = *reinterpret_cast<const Pack<unsigned, 2>*>(matrix + term * pitch +
                                                                    later() * 8 + lane() / 16 * 4);
      x.at[2 * step] = four.at[0];
      x.at[2 * step + 1] = four.at[1];
    }
    return x;
  }

  static INLINE void add_product(Tile& tile, const Left& a, const TransposedRight& b) {
    for (int i = 0; i < 8; i += 2) multiply(tile.sums, a.at + i, b.at + i);
  }

  // One step of four terms, with two registers of each operand.
  static INLINE void multiply(f32* c, const unsigned* a, const unsigned* b) {
    asm("mma.sync.aligned.m8n8k4.row.col.f32.f16.f16.f32 {%0, %1, %2, %3, %4, %5, %6, %7}, "
        "{%8, %9}, {%10, %11}, {%0, %1, %2, %3, %4, %5, %6, %7};"
        : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3]), "+f"(c[4]), "+f"(c[5]), "+f"(c[6]),
          "+f"(c[7])
        : "r"(a[0]), "r"(a[1]), "r"(b[0]), "r"(b[1]));
  }

  static INLINE void add_product(Tile& tile, const Left& a, const Right& b) {
    f32* const c = tile.sums;
    for (int i = 0; i < 8; i += 2) {
      asm("mma.sync.aligned.m8n8k4.row.row.f32.f16.f16.f32 {%0, %1, %2, %3, %4, %5, %6, %7}, "
          "{%8, %9}, {%10, %11}, {%0, %1, %2, %3, %4, %5, %6, %7};"
          : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3]), "+f"(c[4]), "+f"(c[5]), "+f"(c[6]),
            "+f"(c[7])
          : "r"(a.at[i]), "r"(a.at[i + 1]), "r"(b.at[i]), "r"(b.at[i + 1]));
    }
  }

 private:
  // Each is 1 if the lane's quarter is in the lower rows, or in the later columns.
  static INLINE int lower() { return lane() / 4 % 2; }
  static INLINE int later() { return lane() / 8 % 2; }
  // The row or column of its quarter whose terms the lane supplies.
  static INLINE int supplied() { return lane() / 16 * 4 + lane() % 4; }

  // The lower quarters read the two halves of a row the other way round, which keeps them off the
  // banks that the upper ones use.
  static INLINE Operand row_of(const Half* terms) {
    Operand x;
    for (int half = 0; half < 2; ++half) {
      const auto eight = *reinterpret_cast<const Pack<unsigned, 4>*>(terms + (half ^ lower()) * 8);
      for (int i = 0; i < 4; ++i) x.at[4 * half + i] = eight.at[i];
    }
    return x;
  }
};

template <class Mma>
INLINE f32 row_maximum(f32 x) {
  x = fmaxf(x, __shfl_xor_sync(whole_warp, x, Mma::near_lane));
  return fmaxf(x, __shfl_xor_sync(whole_warp, x, Mma::far_lane));
}

template <class Mma>
INLINE f32 row_sum(f32 x) {
  x += __shfl_xor_sync(whole_warp, x, Mma::near_lane);
  return x + __shfl_xor_sync(whole_warp, x, Mma::far_lane);
}
