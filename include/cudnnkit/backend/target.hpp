#pragma once

#include <cuda_runtime_api.h>
#include <cudnn.h>

#include <cudnnkit/backend/descriptor.hpp>
#include <cudnnkit/device_profile.hpp>
#include <cudnnkit/export.hpp>
#include <memory>
#include <optional>
#include <string>

namespace cudnnkit::detail {
struct HandleState;
}  // namespace cudnnkit::detail

namespace cudnnkit::backend {

/// A cuDNN handle on the device that is current at construction. Copies share it.
/// Use it from one thread at a time. When the last copy goes, the cuDNN handle is kept for the next
/// Handle, since destroying it may synchronise the device.
class CUDNNKIT_API Handle {
 public:
  /// Throws no_device, or broken_installation if the libraries cannot serve the card.
  explicit Handle(cudaStream_t stream = nullptr);
  /// Uses the caller's handle, which must outlive everything built with it.
  static Handle borrow(cudnnHandle_t handle);
  Handle(const Handle&) = default;
  Handle& operator=(const Handle&) = default;

  cudaStream_t stream() const;
  /// The CUDA device number.
  int device() const;
  cudnnHandle_t raw() const;

 private:
  friend struct detail::Access;
  explicit Handle(std::shared_ptr<detail::HandleState> state);

  std::shared_ptr<detail::HandleState> state_;
};

/// cuDNN's description of a card. Needs cuDNN 9.8; older versions throw broken_installation.
class CUDNNKIT_API DeviceProperties : public Object {
 public:
  /// Save its `json()` to plan for this card elsewhere.
  DeviceProfile profile() const;

 private:
  friend class DevicePropertiesBuilder;
  using Object::Object;
};

class CUDNNKIT_API DevicePropertiesBuilder {
 public:
  /// Reads the handle's card.
  explicit DevicePropertiesBuilder(const Handle& handle) : handle_(handle) {}
  /// Needs no GPU.
  explicit DevicePropertiesBuilder(const DeviceProfile& profile) : profile_(profile) {}

  [[nodiscard]] DeviceProperties build() const;

 private:
  std::optional<Handle> handle_;
  std::optional<DeviceProfile> profile_;
};

/// The card to plan for: a live one, or a description. Plans for a description cannot run.
class CUDNNKIT_API Target {
 public:
  Target(const Handle& handle);
  Target(const DeviceProperties& properties);
  Target(const DeviceProfile& profile);

  /// Exactly one of these two is set.
  const std::optional<Handle>& handle() const { return handle_; }
  const std::optional<DeviceProperties>& properties() const { return properties_; }
  const std::string& device_name() const { return device_name_; }
  ComputeCapability compute_capability() const { return capability_; }

 private:
  std::optional<Handle> handle_;
  std::optional<DeviceProperties> properties_;
  std::string device_name_;
  ComputeCapability capability_;
};

}  // namespace cudnnkit::backend
