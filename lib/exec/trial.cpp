#include "exec/trial.hpp"

#include <algorithm>
#include <cmath>

#include "backend/target_state.hpp"
#include "core/numbers.hpp"
#include "driver/status.hpp"
#include "plan/memory.hpp"

namespace cudnnkit::detail {
namespace {

// Prime, so that no row or plane of a tensor repeats another.
constexpr std::size_t pattern_length = 8191;

// Values in (-1, 1). Zeros would run faster than real data does.
std::vector<char> random_pattern(DataType type) {
  std::vector<char> bytes(pattern_length * size_of(type));
  std::uint32_t state = 1;
  for (std::size_t i = 0; i < pattern_length; ++i) {
    state = state * 1664525U + 1013904223U;
    store_number(type, std::ldexp(state >> 8, -23) - 1, &bytes[i * size_of(type)]);
  }
  return bytes;
}

// How far two right answers may differ: twice what one may be off from the truth.
double tolerance_of(const Region& region) {
  double tolerance = region.head().precision == Precision::tf32 ? 4e-3 : 0;
  for_each_view(region.nodes, [&](const TensorView& view) {
    tolerance = std::max(tolerance, 2 * traits_of(view.type).error_limit);
  });
  return tolerance;
}

}  // namespace

Trials::Trials(const backend::Handle& handle, const Policy& policy, MemorySource memory,
               const Region& region, const Buffers& buffers)
    : handle_(handle),
      memory_(std::move(memory)),
      region_(region),
      buffers_(buffers),
      loader_({card_of(handle).capability, policy}, Sizes::fixed),
      frame_(buffers) {
  for (const std::vector<TensorView>& views : {reads_of(region), writes_of(region)}) {
    for (const TensorView& view : views) {
      if (!in_memory(view.role) || tensors_.count(view.buffer) > 0) continue;
      fill(tensors_[view.buffer] = {view.type, DeviceMemory(memory_, buffers[view.buffer].bytes)});
    }
  }
}

void Trials::fill(const Scratch& scratch) {
  const std::vector<char> pattern = random_pattern(scratch.type);
  char* const data = scratch.memory.data();
  const std::size_t size = scratch.memory.size();
  if (size == 0) return;
  CK_CHECK(cudaMemcpyAsync, data, pattern.data(), std::min(size, pattern.size()),
           cudaMemcpyHostToDevice, memory_.stream);
  for (std::size_t done = pattern.size(); done < size; done *= 2) {
    CK_CHECK(cudaMemcpyAsync, data + done, data, std::min(done, size - done),
             cudaMemcpyDeviceToDevice, memory_.stream);
  }
  CK_CHECK(cudaStreamSynchronize, memory_.stream);
}

std::vector<Trials::Ready> Trials::prepare(const Solution& solution) {
  if (const std::size_t bytes = workspace_of(solution.steps, buffers_); bytes > workspace_.size()) {
    workspace_ = {};
    workspace_ = DeviceMemory(memory_, bytes);
  }
  cached_.clear();
  frame_ = Frame(buffers_);
  frame_.workspace = workspace_.data();
  for (const auto& [id, scratch] : tensors_) frame_.addresses[id] = scratch.memory.data();
  std::vector<Ready> every_run;
  for (const Step& step : solution.steps) {
    for_each_view(step.region.nodes, [&](const TensorView& view) {
      const Buffer& buffer = buffers_[view.buffer];
      char*& address = frame_.addresses[view.buffer];
      if (view.role == Role::scalar) frame_.numbers[view.buffer] = 0.5;
      if (address != nullptr || !step.region.stores(view)) return;
      if (view.role == Role::cached) address = cached_.emplace_back(memory_, buffer.bytes).data();
      if (view.role == Role::temporary && workspace_.size() > 0)
        address = workspace_.data() + buffer.offset;
    });
    const LinkedStep linked(step, loader_);
    std::vector<Ready> once;
    std::vector<Ready>& list = step.frequency == Frequency::once ? once : every_run;
    list.push_back({linked, linked.new_arguments()});
    linked.bind(frame_, list.back().arguments);
    run(once);
  }
  return every_run;
}

void Trials::run(std::vector<Ready>& steps) {
  for (Ready& ready : steps)
    ready.step.launch(frame_, ready.arguments, handle_.raw(), memory_.stream);
}

// Stretches from the start, the middle and the end of each result.
std::vector<double> Trials::sample_results() {
  constexpr std::size_t stretch = 4096;
  std::vector<double> values;
  for (const TensorView& output : writes_of(region_)) {
    const Scratch& scratch = tensors_.at(output.buffer);
    const std::size_t width = size_of(scratch.type);
    const std::size_t total = scratch.memory.size() / width;
    const std::size_t count = std::min(total, stretch);
    std::vector<char> bytes(count * width);
    for (const std::size_t first : {std::size_t{0}, (total - count) / 2, total - count}) {
      CK_CHECK(cudaMemcpyAsync, bytes.data(), scratch.memory.data() + first * width, bytes.size(),
               cudaMemcpyDeviceToHost, memory_.stream);
      CK_CHECK(cudaStreamSynchronize, memory_.stream);
      for (std::size_t i = 0; i < count; ++i)
        values.push_back(load_number(scratch.type, &bytes[i * width]));
    }
  }
  return values;
}

bool Trials::agrees(const Solution& solution) {
  std::vector<Ready> steps = prepare(solution);
  // Clears the last candidate's results, and gives an update the same old values.
  for (const TensorView& output : writes_of(region_)) fill(tensors_.at(output.buffer));
  run(steps);
  const std::vector<double> got = sample_results();
  if (!expected_) expected_ = got;
  double error = 0;
  double size = 0;
  for (std::size_t i = 0; i < got.size(); ++i) {
    const double want = (*expected_)[i];
    if (!std::isfinite(want)) continue;  // Random inputs may lie outside a mode's domain.
    error += (got[i] - want) * (got[i] - want);
    size += want * want;
  }
  return std::sqrt(error) <= tolerance_of(region_) * std::sqrt(size);
}

double Trials::time_runs(std::vector<Ready>& steps, int runs) {
  if (!start_) start_.emplace();
  if (!stop_) stop_.emplace();
  start_->record(memory_.stream);
  for (int i = 0; i < runs; ++i) run(steps);
  stop_->record(memory_.stream);
  return stop_->microseconds_since(*start_) / runs;
}

double Trials::time(const Solution& solution, double to_beat) {
  constexpr double round_microseconds = 1500;
  constexpr double launch_noise = 30;
  std::vector<Ready> steps = prepare(solution);
  const double once = time_runs(steps, 1);
  if (once > 2 * to_beat + launch_noise) return once;
  const int runs =
      static_cast<int>(std::clamp(round_microseconds / std::max(once, 1.0), 1.0, 50.0));
  std::vector<double> rounds{time_runs(steps, runs), time_runs(steps, runs),
                             time_runs(steps, runs)};
  std::sort(rounds.begin(), rounds.end());
  return rounds[1];
}

}  // namespace cudnnkit::detail
