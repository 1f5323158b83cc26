#include "driver/versions.hpp"

#include <cudnn.h>

#include <algorithm>

#include "core/text.hpp"

namespace cudnnkit::detail {

void append(std::string& out, const Version& version) {
  out += cat(version.major, ".", version.minor, ".", version.patch);
}

Version cudnn_version() {
  const auto encoded = static_cast<int>(cudnnGetVersion());
  return {encoded / 10000, encoded % 10000 / 100, encoded % 100};
}

Version cudnn_header_version() { return {CUDNN_MAJOR, CUDNN_MINOR, CUDNN_PATCHLEVEL}; }

Version usable_cudnn() { return std::min(cudnn_version(), cudnn_header_version()); }

void require_cudnn(const std::string& feature, Version needed) {
  if (!(usable_cudnn() < needed)) return;
  fail(ErrorKind::broken_installation, feature, " needs cuDNN ", needed,
       " or later, but this was built with ", cudnn_header_version(), " and runs with ",
       cudnn_version(), ". Install a newer cuDNN and build again",
       needed < Version{9, 11, 0} ? "." : "; none that has it supports a card older than Turing.");
}

Version cuda_version(int encoded) { return {encoded / 1000, encoded % 1000 / 10, 0}; }

Stack loaded_stack() {
  return {cudnn_version(), cuda_version(static_cast<int>(cudnnGetCudartVersion()))};
}

bool supports(const Stack& stack, ComputeCapability card) {
  constexpr int turing = 75;
  return sm_number(card) >= turing || (stack.cudnn < Version{9, 11, 0} && stack.cuda.major < 13);
}

std::optional<std::string> stack_mismatch(const std::string& card_name, ComputeCapability card,
                                          const Stack& stack) {
  const std::string subject = cat(card_name, " (sm_", sm_number(card), ")");
  if (sm_number(card) < 60)
    return subject + " is older than the P100, the oldest card that cudnnkit runs on.";
  if (supports(stack, card)) return std::nullopt;
  return cat(subject, " cannot run cuDNN ", stack.cudnn, " for CUDA ", stack.cuda.major,
             ": cuDNN 9.11 and CUDA 13 dropped cards older than Turing. Install cuDNN 9.10.2 for "
             "CUDA 12 (pip: nvidia-cudnn-cu12==9.10.2.21), or use `./run --stack volta`.");
}

}  // namespace cudnnkit::detail
