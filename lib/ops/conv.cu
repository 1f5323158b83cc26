// Convolutions whose groups have too few channels for a matrix product to pay. Each thread works on
// a tile of neighbours along the width and along the channels, held in registers. Points have the
// axes (N, C, depth, height, width).

#include "pointwise.cu"

// A data gradient runs backward: it gathers from y to make x.
enum class Direction { forward, backward };
enum class Flip { none, reversed };
// The axis along which one access loads several elements.
enum class Packed { channels, width };

// The geometry of one spatial axis, along which the tensor that is read has `size` elements. Along
// the width, a thread works on `run_length` taps at a time.
template <Direction direction, Size size, int tap_count, int stride, int padding, int dilation,
          Flip flip, int run_length = tap_count>
struct Taps {
  static constexpr int count = tap_count;
  static constexpr int run = run_length;
  static constexpr bool is_forward = direction == Direction::forward;
  // Whether some taps do not reach a result at all, as opposed to meeting its padding.
  static constexpr bool skips = !is_forward && stride > 1;

  // Of undilated taps, one in each stride reaches a result. Stepping from one to the next keeps
  // the threads of neighbouring rows on the same branch.
  static constexpr int step = skips && dilation == 1 ? stride : 1;
  static constexpr int steps = (count + step - 1) / step;
  static INLINE int first_to_reach(Index result) { return (result + padding) % step; }

  static INLINE Index length() { return value_of<size>(); }

  static INLINE Index in_filter(Index tap) {
    if (flip == Flip::none) return tap;
    // This hides the number from the compiler. That of CUDA 13.0 would move it out of an unsigned
    // offset and into the address, and what was left of the offset would wrap round.
    int last = count - 1;
    asm("" : "+r"(last));
    return last - tap;
  }

  // The element that a tap reads for a result. One before the first wraps round to beyond the last.
  static INLINE Index source(Index result, int tap) {
    if (is_forward) return result * stride + tap * dilation - padding;
    const Index shifted = result + padding - tap * dilation;
    return shifted % stride == 0 ? shifted / stride : length();
  }

  // Whether this tap of a run is past the end of the filter, as some of the last run's may be.
  static INLINE bool is_spare(int first_tap, int tap) {
    return count % run != 0 && tap >= count % run && first_tap + run > count;
  }

  // As `source`, from the starts of a tile and of a run, which are multiples of the stride if it
  // `skips`.
  static INLINE Index origin(Index first, int first_tap) {
    return is_forward ? first * stride + first_tap * dilation
                      : first / stride - first_tap * dilation / stride;
  }
  static __device__ constexpr bool reaches(int result, int tap) {
    return is_forward || (result + padding - tap * dilation) % stride == 0;
  }
  static __device__ constexpr int shift(int result, int tap) {
    return is_forward ? result * stride + tap * dilation - padding
                      : (result + padding - tap * dilation) / stride;
  }
};

// It chooses between whole words, since the compiler would take 16-bit elements apart to choose
// each, and then put them together again.
template <int width, class T>
INLINE Pack<T, width> read_or_zeros(bool exists, const T* source, Index offset) {
  Pack<T, width> pack{};
  if constexpr (sizeof(T) >= 4 || sizeof(pack) < 4) {
    if (exists) pack = read<width>(source, offset);
  } else {
    Pack<uint32, sizeof(pack) / 4> words{};
    if (exists) words = *reinterpret_cast<const decltype(words)*>(source + offset);
    memcpy(&pack, &words, sizeof(pack));
  }
  return pack;
}

// The elements of one row that a run of taps reads for a tile, with zeros outside the tensor.
template <class T, class W, int across, int channels, Packed packed, int pack, class Layout>
class Row {
 public:
  template <class Source>
  INLINE Row(Source source, Point<5> start, bool exists, int first_tap = 0) {
    const Index origin = W::origin(start.at[4], first_tap);
#pragma unroll
    for (int slot = 0; slot < slots; slot += step) {
#pragma unroll
      for (int channel = 0; channel < channels; channel += pack / step) {
        Point<5> point = start;
        point.at[1] += channel;
        point.at[4] = origin + (is_sparse ? W::shift(slot / W::run, slot % W::run) : low + slot);
        const auto loaded =
            read_or_zeros<pack>(exists && point.at[4] < W::length(), source, Layout::offset(point));
#pragma unroll
        for (int i = 0; i < pack; ++i)
          values_[slot + i % step][channel + i / step] = convert<T>(loaded.at[i]);
      }
    }
  }

  // With one channel, that serves all the channels of the tile.
  INLINE T at(int result, int tap, int channel) const {
    return values_[is_sparse ? result * W::run + tap : W::shift(result, tap) - low]
                  [channel % channels];
  }

 private:
  static constexpr int step = packed == Packed::width ? pack : 1;
  static constexpr int first = W::shift(0, W::is_forward ? 0 : W::run - 1);
  static constexpr int last = W::shift(across - 1, W::is_forward ? W::run - 1 : 0);
  static constexpr int low = first - (first % step + step) % step;
  // Widely dilated taps share no elements, so each has a slot of its own.
  static constexpr bool is_sparse = step == 1 && last - first >= across * W::run;
  static constexpr int slots = is_sparse ? across * W::run : (last - low) / step * step + step;

  T values_[slots][channels];
};

// A group makes `made` channels of the result from `summed` channels of its source. A tile's
// channels are all of one group, unless the convolution is depthwise.
template <class T, class D, class H, class W, Index summed, Index made, int across, int down>
struct Convolution {
  static constexpr bool is_depthwise = summed == 1 && made == 1;

  // The tile of a forward result or a data gradient at `corner`, in the order of a Share.
  template <class XRow, class WLayout, int filter_pack, class X, class Filter>
  static INLINE Registers<T, across * down> tile(const Point<5>& corner, X x, Filter w) {
    constexpr bool is_small = H::count * W::count * across * down <= 640;
    constexpr int runs = (W::count + W::run - 1) / W::run;
    constexpr int filter_axis = W::is_forward || is_depthwise ? 0 : 1;
    Registers<T, across * down> sums{};
    const Index channel = corner.at[1];
#pragma unroll 1
    for (int outer = 0; outer < D::count * summed * runs; ++outer) {
      const int first_tap = outer % runs * W::run;
      const Index term = outer / runs % summed;
      const int plane = outer / runs / summed;
      const Index source_channel = channel / made * summed + term;
      const Index depth = D::source(corner.at[2], plane);
      if (depth >= D::length()) continue;
#pragma unroll is_small ? H::steps : 1
      for (int step = 0; step < H::steps; ++step) {
        const int line = H::first_to_reach(corner.at[3]) + step * H::step;
        const Index height = H::source(corner.at[3], line);
        const bool exists = line < H::count && height < H::length();
        // Without a branch, the loads of a small filter's rows overlap.
        if ((!is_small || H::skips) && !exists) continue;
        const XRow row(x, {{corner.at[0], source_channel, depth, height, corner.at[4]}}, exists,
                       first_tap);
        Point<5> tap{{W::is_forward ? channel : source_channel,
                      W::is_forward ? term : channel % made, D::in_filter(plane),
                      H::in_filter(line), 0}};
#pragma unroll
        for (int column = 0; column < W::run; ++column) {
          if (W::is_spare(first_tap, column)) continue;
          tap.at[4] = W::in_filter(first_tap + column);
#pragma unroll
          for (int first = 0; first < down; first += filter_pack) {
            Point<5> own = tap;
            own.at[filter_axis] += first;
            const auto weights = read<filter_pack>(w, WLayout::offset(own));
#pragma unroll
            for (int i = 0; i < filter_pack * across; ++i) {
              const int c = first + i / across;
              const int result = i % across;
              if (!W::reaches(result, column)) continue;
              T& sum = sums.at[c * across + result];
              sum = fma(row.at(result, column, c), convert<T>(weights.at[i / across]), sum);
            }
          }
        }
      }
    }
    return sums;
  }
};
