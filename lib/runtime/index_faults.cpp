#include "runtime/index_faults.hpp"

#include <limits>

#include "core/text.hpp"
#include "driver/cuda_context.hpp"
#include "driver/status.hpp"

namespace cudnnkit::detail {
namespace {

std::shared_ptr<std::uint64_t> pinned_word() {
  const CudaContext context = CudaContext::current();
  const RelaxedCapture relaxed;
  void* memory = nullptr;
  CK_CHECK(cudaHostAlloc, &memory, sizeof(std::uint64_t), cudaHostAllocMapped);
  const auto release = [context](std::uint64_t* word) {
    if (context.has_ended()) return;
    const DeviceScope scope(context, std::nothrow);
    CK_RELEASE(cudaFreeHost, word);
  };
  return {new (memory) std::uint64_t{0}, release};
}

// For each buffer, the user's tensor that it is or was first computed from; empty if there is none.
std::vector<std::string> origins_of(const Route& route) {
  std::vector<std::string> origins;
  for (const Buffer& buffer : route.buffers)
    origins.push_back(is_bound(buffer.role) ? buffer.name : "");
  for (const Step& step : route.steps) {
    for (const Node& node : step.region.nodes) {
      for (const TensorView& output : node.outputs) {
        for (const TensorView& input : node.inputs) {
          if (origins[output.buffer].empty()) origins[output.buffer] = origins[input.buffer];
        }
      }
    }
  }
  return origins;
}

}  // namespace

std::vector<LinkedStep::Arguments> IndexFaults::arguments_for(const Program& program) {
  std::vector<std::string> origins;
  std::vector<LinkedStep::Arguments> arguments;
  for (std::size_t i = 0; i < program.steps.size(); ++i) {
    std::vector<IndexReport> reports;
    if (program.steps[i].checks_indices()) {
      if (origins.empty()) origins = origins_of(program.route);
      const std::vector<const Region*> launch = launch_at(program.route.steps, i);
      for (const Region* region : launch) {
        const Node& node = region->nodes.back();
        if (launch.size() == 1 || node.op->stores_by_index())
          reports.push_back(report_for(node.op->index_subject(node, origins)));
      }
    }
    arguments.push_back(program.steps[i].new_arguments(std::move(reports)));
  }
  return arguments;
}

IndexReport IndexFaults::report_for(std::string subject) {
  if (!word_) word_ = pinned_word();
  const auto [known, is_new] = tags_.try_emplace(subject, subjects_.size() + 1);
  if (is_new) subjects_.push_back(std::move(subject));
  return {word_.get(), known->second};
}

void IndexFaults::throw_if_any() {
  volatile std::uint64_t* const word = word_.get();
  const std::uint64_t report = word != nullptr ? *word : 0;
  if (report == 0) return;
  *word = 0;
  using Limits = std::numeric_limits<std::int32_t>;
  const auto index = static_cast<std::int32_t>(report & 0xffffffff);
  fail(ErrorKind::invalid_binding, "an earlier run met an index out of range. ",
       subjects_.at((report >> 32) - 1), ", and was ", index,
       index == Limits::max() || index == Limits::min() ? " or beyond" : "",
       ". Correct it, or pass an OutOfRange that says what it means.");
}

}  // namespace cudnnkit::detail
