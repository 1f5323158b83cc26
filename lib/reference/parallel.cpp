#include "reference/parallel.hpp"

#include <algorithm>
#include <future>
#include <thread>
#include <vector>

namespace cudnnkit::detail {

void in_parallel(std::int64_t count, double terms_each,
                 const std::function<void(std::int64_t, std::int64_t)>& work) {
  if (count == 0) return;
  constexpr double overhead_terms = 32;
  constexpr double terms_worth_a_thread = 2e6;
  const auto items = static_cast<double>(count);
  const double worthwhile = items * (terms_each + overhead_terms) / terms_worth_a_thread;
  const double cores = std::thread::hardware_concurrency();
  const auto threads =
      static_cast<std::int64_t>(std::max(1.0, std::min({worthwhile, cores, items})));
  std::vector<std::future<void>> others;
  for (std::int64_t i = 1; i < threads; ++i) {
    others.push_back(std::async(std::launch::async, std::cref(work), count * i / threads,
                                count * (i + 1) / threads));
  }
  work(0, count / threads);
  for (std::future<void>& other : others) other.get();
}

}  // namespace cudnnkit::detail
