#pragma once

#include <memory>
#include <optional>

#include "driver/capture.hpp"
#include "driver/event.hpp"

namespace cudnnkit::detail {

// Makes the runs of one context follow one another, although its stream may change between them.
class RunOrder {
 public:
  // Call these around each run that uses the context's memory.
  void before(cudaStream_t stream, const std::optional<Capture>& capture) const;
  void after(cudaStream_t stream, const std::optional<Capture>& capture);

  // The end of the last run that was not captured.
  const std::shared_ptr<const Event>& last_run() const { return last_run_; }

 private:
  std::shared_ptr<const Event> last_run_ = std::make_shared<const Event>(Event::Use::ordering);
  // A capture cannot wait for work outside itself, so its runs have an order of their own.
  Event last_captured_{Event::Use::ordering};
  std::optional<unsigned long long> capture_id_;
};

}  // namespace cudnnkit::detail
