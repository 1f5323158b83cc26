#pragma once

#include <cudnnkit/backend/target.hpp>
#include <functional>
#include <memory>
#include <vector>

#include "driver/stream.hpp"

// The CUDA graphs of Launching::cuda_graph.
namespace cudnnkit::detail {

// Where runs are recorded. The caller's stream will not do: it may be the default one, which cannot
// be captured, and other threads may be queueing work on it.
struct Recorder {
  Stream stream;
  backend::Handle handle{stream.raw()};
};

// One plan's recordings on one context, by the pointers and scalars of their runs.
class RecordedRuns {
 public:
  using Arguments = std::vector<std::uint64_t>;
  using Work = std::function<void(cudnnHandle_t, cudaStream_t)>;

  RecordedRuns(std::shared_ptr<const Recorder> recorder, std::size_t arguments);

  // Null if no run with these arguments is recorded.
  cudaGraphExec_t find(const Arguments& arguments);
  // Notes a run that has no recording, and returns whether one of the last few was like it.
  bool is_repeat(const Arguments& arguments);
  // Runs nothing. Returns null if CUDA or cuDNN cannot record the work, and then never tries again,
  // unless the cause may have been another thread.
  cudaGraphExec_t record(const Arguments& arguments, const Work& work);

 private:
  struct Destroy {
    CudaContext context;
    void operator()(cudaGraphExec_t graph) const;
  };
  struct Recording {
    Arguments arguments;
    std::unique_ptr<CUgraphExec_st, Destroy> graph;
  };

  std::shared_ptr<const Recorder> recorder_;
  std::vector<Recording> recordings_;  // The last used comes first.
  std::vector<Arguments> recent_;
  std::size_t oldest_recent_ = 0;
  std::size_t spoilt_in_a_row_ = 0;
};

}  // namespace cudnnkit::detail
