#include "plan/launches.hpp"

#include <algorithm>

#include "core/footprint.hpp"
#include "core/limits.hpp"
#include "core/names.hpp"
#include "glue/glue.hpp"
#include "glue/tiling.hpp"

namespace cudnnkit::detail {
namespace {

// Beside a step that moves more than this, a launch is not worth keeping its inputs for.
constexpr std::size_t most_step_bytes = std::size_t{16} << 20;
// This bounds the time to compile a kernel, and keeps its arguments within CUDA's 4 KiB.
constexpr std::size_t most_operands = 240;

struct Waiting {
  Step step;
  TensorViews reads;
  TensorViews writes;
};

class Sharing {
 public:
  explicit Sharing(Route& route) : route_(route), is_read_first_(route.buffers.size()) {
    std::vector<bool> is_written(route.buffers.size());
    for (const Step& step : route.steps) {
      for (const TensorView& read : reads_of(step.region)) {
        if (!is_written[read.buffer]) is_read_first_[read.buffer] = true;
      }
      for (const TensorView& write : writes_of(step.region)) is_written[write.buffer] = true;
    }
  }

  void run() {
    for (Step& step : std::exchange(route_.steps, {})) {
      Waiting next{{}, reads_of(step.region), writes_of(step.region)};
      next.step = std::move(step);
      const bool waits = may_share_launch(next.step) && is_small(next);
      const std::size_t operands = next.reads.size() + next.writes.size();
      const auto must_precede = [&](const Waiting& earlier) { return depends(next, earlier); };
      if ((waits && operands_ + operands > most_operands) ||
          std::any_of(waiting_.begin(), waiting_.end(), must_precede))
        launch_waiting();
      if (waits) {
        waiting_.push_back(std::move(next));
        operands_ += operands;
      } else {
        route_.steps.push_back(std::move(next.step));
      }
    }
    launch_waiting();
  }

 private:
  // If sizes change, a new one should not change the kernels.
  bool is_small(const Waiting& step) const {
    std::size_t bytes = 0;
    for (const TensorView& view : elementwise_tensors(step.step.region).all) {
      if (in_memory(view.role))
        bytes += static_cast<std::size_t>(element_count(without_repeats(view).dims)) *
                 size_of(view.type);
    }
    return bytes <= most_step_bytes || route_.sizes == Sizes::changing;
  }

  bool may_meet(const TensorView& write, const TensorView& other) const {
    if (write.buffer != other.buffer) {
      // The user may give an output the memory of an input that has been read for the last time.
      return write.role == Role::user && other.role == Role::user &&
             !is_read_first_[write.buffer] && is_read_first_[other.buffer] &&
             route_.buffers[write.buffer].bytes == route_.buffers[other.buffer].bytes;
    }
    const auto footprint = [](const TensorView& view) {
      const auto address =
          workspace_alignment + static_cast<std::size_t>(view.offset) * size_of(view.type);
      return Footprint{reinterpret_cast<const void*>(address), view.type, view.dims, view.strides};
    };
    return may_overlap(footprint(write), footprint(other));
  }

  bool may_meet(const TensorViews& writes, const TensorViews& others) const {
    for (const TensorView& write : writes) {
      for (const TensorView& other : others) {
        if (may_meet(write, other)) return true;
      }
    }
    return false;
  }

  bool depends(const Waiting& later, const Waiting& earlier) const {
    return may_meet(earlier.writes, later.reads) || may_meet(later.writes, earlier.reads) ||
           may_meet(later.writes, earlier.writes);
  }

  void launch_waiting() {
    for (Waiting& each : waiting_) {
      each.step.launch = &each == waiting_.data() ? StepLaunch::own : StepLaunch::with_previous;
      route_.steps.push_back(std::move(each.step));
    }
    waiting_.clear();
    operands_ = 0;
  }

  Route& route_;
  std::vector<bool>
      is_read_first_;  // By buffer. Of the user's, that tells an input from an output.
  std::vector<Waiting> waiting_;
  std::size_t operands_ = 0;
};

}  // namespace

const std::vector<std::string>& names_of(StepLaunch) {
  static const auto& names = list_names("own with_previous");
  return names;
}

bool may_share_launch(const Step& step) {
  return step.is_glue() && step.frequency == Frequency::every_run && is_pointwise(step.region);
}

void share_launches(Route& route) { Sharing(route).run(); }

std::vector<const Region*> launch_at(const std::vector<Step>& steps, std::size_t first) {
  if (steps[first].launch != StepLaunch::own) return {};
  std::vector<const Region*> regions{&steps[first].region};
  for (std::size_t i = first + 1; i < steps.size() && steps[i].launch != StepLaunch::own; ++i)
    regions.push_back(&steps[i].region);
  return regions;
}

GlueKernel glue_for(const std::vector<const Region*>& launch, Sizes sizes) {
  return launch.size() == 1 ? generate_glue(*launch[0], sizes) : pointwise_kernel(launch, sizes);
}

std::vector<GlueKernel> glue_of(const std::vector<Step>& steps, Sizes sizes) {
  std::vector<GlueKernel> kernels;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    if (steps[i].is_glue() && steps[i].launch == StepLaunch::own)
      kernels.push_back(glue_for(launch_at(steps, i), sizes));
  }
  return kernels;
}

}  // namespace cudnnkit::detail
