#pragma once

#include <cudnnkit/backend.hpp>
#include <cudnnkit/plan.hpp>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "problem.hpp"
#include "tool/case_line.hpp"

// The ways to compute one case. Each factory throws no_route if it has none.
namespace cudnnkit::bench {

// Queues the work once.
using Run = std::function<void()>;
// Indexed by BufferId.
using Pointers = std::vector<void*>;
using Scalars = std::vector<double>;

struct Contender {
  // Does all that can be done ahead, so that the run alone is timed.
  std::function<Run(const Pointers&, const Scalars&)> bind;
  std::string report{};
  std::vector<TuningProgress> candidates{};
};

// One case, and the stream on which all its contenders run.
struct Arena {
  explicit Arena(const std::string& line);

  const detail::GraphData& graph() const { return detail::data_of(given.graph); }
  // Throws no_route if the case has no plain form.
  const Problem& problem() const;

  detail::Case given;
  std::optional<Problem> plain;
  std::shared_ptr<CUstream_st> stream;
  Context context;
  backend::Handle handle;
};

// This library.
Contender running(Arena& arena, const Plan& plan);
Contender untuned(Arena& arena);
// The untuned plan in a CUDA graph, which shows how much of its time is launching.
Contender captured(Arena& arena);
// The same under Launching::cuda_graph.
Contender replayed(Arena& arena);
Contender tuned(Arena& arena, std::chrono::milliseconds budget);
Contender split_route(Arena& arena);
Contender without_glue(Arena& arena);
Contender through_builders(Arena& arena);
Contender one_call_matmul(Arena& arena);

// Baselines. The first two are bare calls of cudnnBackendExecute with a reused variant pack.
Contender first_heuristic_choice(Arena& arena);
Contender raw_execute_of_untuned(Arena& arena);
Contender device_copy(Arena& arena);
Contender cublas(Arena& arena);
Contender frontend(Arena& arena);

// Device memory, or null for 0 bytes.
std::shared_ptr<void> device_memory(std::size_t bytes);

}  // namespace cudnnkit::bench
