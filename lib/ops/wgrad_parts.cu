// Partial sums of the weight gradient of a convolution with small groups.

#include "conv.cu"

// A team of neighbouring threads sums over one part of the tiles of dy, for `down` filters and
// one run of taps in each of `lines` rows. `Order` gives a thread the first of those rows, with its
// place in the team for a column, then its part and the first tap of its run. `Tiles` gives the
// corner of a tile by its number. The sums of `pack` filters are stored at once.
template <class T, class D, class H, class W, Index summed, Index made, int across, int down,
          int lines, int team, class Order, class Tiles, Size tiles_in_part, Size row_length,
          class XRow, class DyRow, class PartsLayout, int pack, class X, class Dy>
INLINE void wgrad_parts(X x, Dy dy, T* parts) {
  if (thread_number() >= Order::length()) return;
  const Point<7> mine = Order::point(thread_number());
  const int first_tap = mine.at[6];
  const Index filter = mine.at[0];
  const Index channel = filter / made * summed + mine.at[1];
  const Index begin = mine.at[5] * value_of<tiles_in_part>();
  const Index end = least(begin + value_of<tiles_in_part>(), Tiles::length());

  T sums[lines][W::run][down]{};
  for (Index number = begin + mine.at[4]; number < end; number += team) {
    const Point<5> corner = Tiles::point(number);
    const Index depth = D::source(corner.at[2], mine.at[2]);
    const Index top = H::source(corner.at[3], mine.at[3]);
    if (depth >= D::length() || (lines == 1 && top >= H::length())) continue;
    const DyRow gradients(dy, {{corner.at[0], filter, corner.at[2], corner.at[3], corner.at[4]}},
                          true);
#pragma unroll
    for (int line = 0; line < lines; ++line) {
      const Index height = H::source(corner.at[3], mine.at[3] + line);
      const XRow row(x, {{corner.at[0], channel, depth, height, corner.at[4]}},
                     height < H::length(), first_tap);
#pragma unroll
      for (int result = 0; result < across; ++result) {
        // The zeros past the end of a row would make NaN of an infinite x.
        if (value_of<row_length>() % across != 0 && corner.at[4] + result >= value_of<row_length>())
          continue;
#pragma unroll
        for (int i = 0; i < W::run * down; ++i) {
          T& sum = sums[line][i / down][i % down];
          sum = fma(row.at(result, i / down, i % down), gradients.at(result, 0, i % down), sum);
        }
      }
    }
  }

#pragma unroll
  for (int i = 0; i < lines * W::run * down; i += pack) {
    const int line = i / (W::run * down);
    const int column = i / down % W::run;
    Pack<T, pack> totals;
#pragma unroll
    for (int j = 0; j < pack; ++j) {
      totals.at[j] = sums[line][column][i % down + j];
#pragma unroll
      for (int distance = team / 2; distance > 0; distance /= 2)
        totals.at[j] += __shfl_xor_sync(~0U, totals.at[j], distance);
    }
    if (mine.at[4] != 0 || W::is_spare(first_tap, column)) continue;
    write(parts + PartsLayout::offset({{filter + i % down, mine.at[1], D::in_filter(mine.at[2]),
                                        H::in_filter(mine.at[3] + line),
                                        W::in_filter(first_tap + column), mine.at[5]}}),
          totals);
  }
}
