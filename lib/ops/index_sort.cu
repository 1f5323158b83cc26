// The passes of IndexSort. No two keys are equal, so the place of one is the number of smaller
// ones.

#include "elements.cu"

template <Size count, Size size, Size stride, Size bits, int threads, OutOfRange rule, class I>
INLINE void sort_block(const I* indices, int64* sorted, IndexReport report) {
  __shared__ int64 keys[threads];
  const Index position = thread_number();
  int64 key = Limits<int64>::highest;
  if (position < value_of<count>()) {
    key = place_of<rule>(indices[position * value_of<stride>()], value_of<size>(), report)
              << value_of<bits>() |
          position;
  }
  keys[threadIdx.x] = key;
  __syncthreads();
  if (position >= value_of<count>()) return;
  Index place = position - threadIdx.x;
#pragma unroll 8
  for (int i = 0; i < threads; ++i) place += keys[i] < key;
  sorted[place] = key;
}

template <Size count, Size run, int runs>
INLINE void merge_runs(const int64* keys, int64* merged) {
  if (thread_number() >= value_of<count>()) return;
  const int64 key = keys[thread_number()];
  const Index first = thread_number() / (runs * value_of<run>()) * (runs * value_of<run>());
  // The binary searches of all the runs advance together, so that their loads overlap.
  Index smaller[runs] = {};
  const auto advance = [&](Index step) {
#pragma unroll
    for (int i = 0; i < runs; ++i) {
      const Index probe = first + i * value_of<run>() + smaller[i] + step - 1;
      if (probe < value_of<count>() && keys[probe] < key) smaller[i] += step;
    }
  };
  for (Index step = value_of<run>() / 2; step > 0; step /= 2) advance(step);
  advance(1);
  Index place = first;
  for (const Index each : smaller) place += each;
  merged[place] = key;
}
