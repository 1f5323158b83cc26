#pragma once

#include <cudnnkit/export.hpp>
#include <string>
#include <vector>

namespace cudnnkit {

/// A card's architecture: {7, 0} is Volta.
struct ComputeCapability {
  int major = 0;
  int minor = 0;
};

/// The description of a card, which lets cuDNN 9.8 and later plan for it with no GPU present.
/// Every factory throws invalid_problem, naming the fault, for a profile it cannot use.
class CUDNNKIT_API DeviceProfile {
 public:
  /// One of `names()`, in either case.
  static DeviceProfile named(const std::string& name);
  /// cuDNN's device JSON, as `backend::DeviceProperties::profile()` reads it from a card.
  static DeviceProfile from_json(const std::string& json);
  static DeviceProfile from_file(const std::string& path);
  /// The built-in profiles: p100, v100, t4, a100, h200.
  static std::vector<std::string> names();

  const std::string& device_name() const { return device_name_; }
  ComputeCapability compute_capability() const { return capability_; }
  const std::string& json() const { return json_; }

 private:
  DeviceProfile() = default;

  std::string device_name_;
  ComputeCapability capability_;
  std::string json_;
};

}  // namespace cudnnkit
