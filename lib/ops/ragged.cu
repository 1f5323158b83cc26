// Each thread moves `width` elements between a ragged tensor and its padded form.

#include "elements.cu"

// Where the point's sample starts. It is negative if the point is past the sample's length.
template <class P, int rank>
INLINE int64 start_of(const P& p, const Point<rank>& point) {
  const int64 start = p.offsets.at({point.at[0]}) * P::unit;
  const int64 end = p.offsets.at({point.at[0] + 1}) * P::unit;
  return point.at[rank - 2] * P::length_stride < end - start ? start : -1;
}

template <class P>
INLINE void read_ragged(const P& p) {
  if (thread_number() >= P::Order::length()) return;
  const auto point = P::Order::point(thread_number());
  const int64 start = start_of(p, point);
  decltype(p.from.template pack_at<P::width>(point)) pack{};
  if (start >= 0 && start % P::width == 0) {
    pack = read<P::width>(p.from.source + start, p.from.offset(point));
  } else if (start >= 0) {
    for (int i = 0; i < P::width; ++i) pack.at[i] = p.from.source[start + p.from.offset(point) + i];
  }
  write(p.to.source + p.to.offset(point), pack);
}

template <class P>
INLINE void write_ragged(const P& p) {
  if (thread_number() >= P::Order::length()) return;
  const auto point = P::Order::point(thread_number());
  const int64 start = start_of(p, point);
  if (start < 0) return;
  const auto pack = p.from.template pack_at<P::width>(point);
  auto* const target = p.to.source + start + p.to.offset(point);
  if (start % P::width == 0) return write(target, pack);
  for (int i = 0; i < P::width; ++i) target[i] = pack.at[i];
}
