#pragma once

#include <cudnnkit/device_profile.hpp>
#include <optional>
#include <string>
#include <tuple>

namespace cudnnkit::detail {

struct Version {
  int major = 0;
  int minor = 0;
  int patch = 0;

  friend bool operator<(const Version& a, const Version& b) {
    return std::tie(a.major, a.minor, a.patch) < std::tie(b.major, b.minor, b.patch);
  }
};
void append(std::string& out, const Version& version);

// Of the library that is loaded, which may differ from the headers.
Version cudnn_version();
Version cudnn_header_version();
Version nvrtc_version();

// Something that cuDNN has from some version on.
struct Need {
  std::string feature;
  Version version;

  bool is_met() const { return !(cudnn_version() < version); }
};
// Says which version it needs, and which is loaded.
std::string text_of(const Need& need);
// Throws broken_installation unless it is met.
void require(const Need& need);
// From CUDA's own encoding, such as 12090.
Version cuda_version(int encoded);

struct Stack {
  Version cudnn;
  Version cuda;  // The toolkit that cuDNN was built for.
};
Stack loaded_stack();

inline bool before_ampere(ComputeCapability card) { return card.major < 8; }
inline int sm_number(ComputeCapability card) { return card.major * 10 + card.minor; }

bool supports(const Stack& stack, ComputeCapability card);

// Why the stack cannot run on the card, with what to install; empty if it can.
std::optional<std::string> stack_mismatch(const std::string& card_name, ComputeCapability card,
                                          const Stack& stack);

}  // namespace cudnnkit::detail
