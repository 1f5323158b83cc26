#include "exec/device_stopwatch.hpp"

#include <algorithm>
#include <limits>

#include "check/tensors.hpp"
#include "check/values.hpp"
#include "core/interruption.hpp"
#include "core/limits.hpp"
#include "core/numbers.hpp"
#include "core/strides.hpp"
#include "driver/device.hpp"

namespace cudnnkit::detail {
namespace {

// The bytes of a buffer that a step touches.
struct Extent {
  std::size_t begin = std::numeric_limits<std::size_t>::max();
  std::size_t end = 0;
  DataType type = f32;
  std::size_t place = 0;  // In the block.
};

std::map<BufferId, Extent> extents_of(const Region& region) {
  std::map<BufferId, Extent> extents;
  const auto add = [&](const TensorView& view) {
    const std::size_t first = static_cast<std::size_t>(view.offset) * size_of(view.type);
    const auto elements = static_cast<std::size_t>(span(view.dims, view.strides));
    Extent& extent = extents[view.buffer];
    extent.begin = std::min(extent.begin, first / workspace_alignment * workspace_alignment);
    extent.end = std::max(extent.end, first + elements * size_of(view.type));
    extent.type = view.type;
  };
  // Some steps add to their results, or look at them, so those get numbers too.
  for (const TensorViews& views : {reads_of(region), writes_of(region)}) {
    for (const TensorView& view : views) {
      if (in_memory(view.role)) add(view);
    }
  }
  return extents;
}

}  // namespace

Refusal DeviceStopwatch::obstacle() const {
  if (!is_capturing(handle_.stream())) return std::nullopt;
  return "the stream is being captured. Compile before the capture begins.";
}

// Zeros would run faster than real data does.
const std::vector<unsigned char>& DeviceStopwatch::pattern_for(DataType type) {
  std::vector<unsigned char>& bytes = patterns_[type];
  if (!bytes.empty()) return bytes;
  bytes.resize(short_period * size_of(type));
  Random random(1);
  for (std::size_t at = 0; at < bytes.size(); at += size_of(type))
    store_number(type, random_element(type, Values::usual, InputOrder::later, random), &bytes[at]);
  return bytes;
}

Frame DeviceStopwatch::frame_for(const Step& step, const Buffers& buffers) {
  std::map<BufferId, Extent> extents = extents_of(step.region);
  std::size_t top = 0;
  for (auto& [id, extent] : extents) {
    extent.place = top;
    top += round_up(extent.end - extent.begin, workspace_alignment);
  }
  if (!block_ || block_->size() < top + step.scratch_bytes()) {
    block_.reset();
    block_.emplace(source_, top + step.scratch_bytes(), workspace_alignment);
    filled_for_.clear();
  }
  const std::string key = key_of(step.region);
  const bool is_filled = std::exchange(filled_for_, key) == key;
  Frame frame(buffers);
  // The step adds its own offsets to these.
  char* const data = reinterpret_cast<char*>(block_->data());
  frame.workspace = data + top;
  for (const auto& [id, extent] : extents) {
    frame.addresses[id] = data + extent.place - extent.begin;
    const std::vector<unsigned char>& pattern = pattern_for(extent.type);
    if (!is_filled)
      block_->repeat(pattern.data(), pattern.size(), extent.place,
                     extent.place + extent.end - extent.begin);
  }
  for (const TensorView& view : reads_of(step.region)) {
    if (view.role == Role::scalar) frame.numbers[view.buffer] = 0.5;
  }
  return frame;
}

double DeviceStopwatch::time(const Step& step, const Buffers& buffers, double to_beat) {
  // A sample is long enough that the resolution of events does not show.
  constexpr double sample_microseconds = 150;
  constexpr int samples = 3;
  Interruptible::check();
  Step alone = step;
  alone.scratch_offset = 0;
  const LinkedStep linked(alone, loader_);
  const Frame frame = frame_for(alone, buffers);
  LinkedStep::Arguments arguments = linked.new_arguments();
  linked.bind(frame, arguments);
  const auto launch = [&] { linked.launch(frame, arguments, handle_.raw(), source_.stream); };
  const Event start;
  const Event stop;
  const auto time_runs = [&](int runs) {
    launch();  // It loads the kernel, and keeps the card busy while the others are queued.
    start.record(source_.stream);
    for (int run = 0; run < runs; ++run) launch();
    stop.record(source_.stream);
    return stop.microseconds_since(start) / runs;
  };

  double least = time_runs(1);
  const int runs = static_cast<int>(std::ceil(sample_microseconds / std::max(least, 1.0)));
  for (int sample = 0; sample < samples; ++sample) {
    const double time = time_runs(runs);
    least = runs > 1 && sample == 0 ? time : std::min(least, time);
    if (least > 2 * to_beat) break;
  }
  return least;
}

}  // namespace cudnnkit::detail
