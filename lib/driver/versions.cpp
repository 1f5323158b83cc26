#include "driver/versions.hpp"

#include <cudnn.h>
#include <nvrtc.h>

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

Version nvrtc_version() {
  Version version;
  static_cast<void>(nvrtcVersion(&version.major, &version.minor));  // Only a null pointer fails.
  return version;
}

std::string text_of(const Need& need) {
  return cat(need.feature, " needs cuDNN ", need.version, " or later, but this is ",
             cudnn_version());
}

void require(const Need& need) {
  if (need.is_met()) return;
  fail(ErrorKind::broken_installation, text_of(need), ". Install a newer cuDNN",
       need.version < Version{9, 11, 0} ? "."
                                        : "; none that has it supports a card older than Turing.");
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
