// The kernels of SortedSums. Each thread has `width` elements of one result, and adds in f64.

#include "elements.cu"

template <int width, Size count, Size bits, Size chunk, Size x_stride, Size sums_stride,
          class Order, class YLayout, class XLayout, class SumsLayout, class AlongAxis>
struct SortedSums {
  template <class X>
  static INLINE void of_chunks(const X* x, const int64* keys, f64* sums) {
    if (thread_number() >= Order::length()) return;
    const auto point = Order::point(thread_number());
    const Index begin = AlongAxis::offset(point) * value_of<chunk>();
    const Index end = begin + value_of<chunk>();
    Pack<f64, width> total{};
    if (keys[begin] >> value_of<bits>() == keys[end - 1] >> value_of<bits>())
      add(total, x + XLayout::offset(point), keys, begin, end);
    write(sums + YLayout::offset(point), total);
  }

  template <class X, class Y>
  static INLINE void of_places(const X* x, const int64* keys, const f64* sums, Y* y) {
    if (thread_number() >= Order::length()) return;
    const auto point = Order::point(thread_number());
    const int64 place = AlongAxis::offset(point);
    Index begin = first_at(keys, place);
    Pack<Y, width> result{};
    if (begin < value_of<count>() && keys[begin] >> value_of<bits>() == place) {
      const Index end = first_at(keys, place + 1);
      const Index first_chunk = (begin + value_of<chunk>() - 1) / value_of<chunk>();
      const Index end_chunk = end / value_of<chunk>();
      Pack<f64, width> total{};
      x += XLayout::offset(point);
      if (sums != nullptr && first_chunk < end_chunk) {
        add(total, x, keys, begin, first_chunk * value_of<chunk>());
#pragma unroll 4
        for (Index each = first_chunk; each < end_chunk; ++each) {
          for (int i = 0; i < width; ++i)
            total.at[i] += sums[SumsLayout::offset(point) + each * value_of<sums_stride>() +
                                i * step_of_sums()];
        }
        begin = end_chunk * value_of<chunk>();
      }
      add(total, x, keys, begin, end);
      for (int i = 0; i < width; ++i) result.at[i] = convert<Y>(total.at[i]);
    }
    write(y + YLayout::offset(point), result);
  }

 private:
  static INLINE Index step_of_sums() { return SumsLayout::offset({{1}}); }

  // How many keys name an earlier place.
  static INLINE Index first_at(const int64* keys, int64 place) {
    Index earlier = 0;
    for (Index step = Index{1} << value_of<bits>(); step > 0; step /= 2) {
      if (earlier + step <= value_of<count>() && keys[earlier + step - 1] < place
                                                                                << value_of<bits>())
        earlier += step;
    }
    return earlier;
  }

  template <class X>
  static INLINE void add(Pack<f64, width>& total, const X* x, const int64* keys, Index begin,
                         Index end) {
#pragma unroll 4
    for (Index entry = begin; entry < end; ++entry) {
      const Index position = keys[entry] & ((int64{1} << value_of<bits>()) - 1);
      const auto terms = read<width>(x, position * value_of<x_stride>());
      for (int i = 0; i < width; ++i) total.at[i] += convert<f64>(terms.at[i]);
    }
  }
};
