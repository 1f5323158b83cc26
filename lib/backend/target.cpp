#include <cudnnkit/backend/target.hpp>

#include "backend/descriptor_state.hpp"
#include "backend/target_state.hpp"
#include "core/access.hpp"
#include "core/profile_json.hpp"
#include "core/text.hpp"
#include "driver/idle_handles.hpp"
#include "driver/libraries.hpp"
#include "driver/status.hpp"
#include "driver/versions.hpp"

namespace cudnnkit {
namespace {

using backend::Descriptor;

std::shared_ptr<detail::HandleState> state_for_current_card() {
  detail::Card card = detail::current_card();
  // cuDNN itself may accept such a card, and fail only at launch.
  if (const auto mismatch =
          detail::stack_mismatch(card.name, card.capability, detail::loaded_stack())) {
    detail::fail(ErrorKind::broken_installation, *mismatch);
  }
  detail::require_libraries();
  return std::make_shared<detail::HandleState>(std::move(card), detail::CudaContext::current());
}

// cuDNN reports a full card as an internal error.
[[noreturn]] void raise_creation_failure(cudnnStatus_t status) {
  constexpr std::size_t enough_for_a_handle = std::size_t{64} << 20;
  const std::size_t free = detail::free_device_bytes();
  if (free >= enough_for_a_handle) detail::raise(status, "cudnnCreate");
  detail::take_cudnn_error_text();
  static_cast<void>(cudaGetLastError());
  throw Error(ErrorKind::out_of_memory,
              detail::cat("out of device memory: cudnnCreate gave ", cudnnGetErrorString(status),
                          " with ", detail::bytes_text(free),
                          " free. Free some, or create the Context before the large allocations."),
              status);
}

[[noreturn]] void refuse_profiles() {
  detail::fail(ErrorKind::broken_installation,
               "device profiles need cuDNN 9.8 or later, but this was built with ",
               detail::cudnn_header_version(), " and runs with ", detail::cudnn_version(),
               ". Plan on a live card, or install a newer cuDNN.");
}

}  // namespace

namespace detail {

HandleState::~HandleState() {
  if (raw != nullptr && !borrowed) leave_idle_handle(cuda_context.id(), raw);
}

const Card& card_of(const backend::Handle& handle) { return Access::state(handle)->card; }

const CudaContext& cuda_context_of(const backend::Handle& handle) {
  return Access::state(handle)->cuda_context;
}

void set_target(Descriptor& descriptor, const backend::Target& target) {
  const cudnnBackendDescriptorType_t type = descriptor.type();
  if (const auto& handle = target.handle()) {
    cuda_context_of(*handle).require_alive("the handle");
    keep_alive(descriptor, Access::state(*handle));
    Access::state(descriptor)->cuda_context = cuda_context_of(*handle);
    if (type == CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR) {
      descriptor.set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, handle->raw());
    } else if (type == CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR) {
      descriptor.set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, handle->raw());
    }
    return;
  }
#if CUDNN_VERSION >= 90800
  const Descriptor& properties = target.properties()->descriptor();
  if (type == CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR) {
    descriptor.set(CUDNN_ATTR_ENGINEHEUR_DEVICEPROP, properties);
  } else if (type == CUDNN_BACKEND_ENGINE_DESCRIPTOR) {
    descriptor.set(CUDNN_ATTR_ENGINE_DEVICEPROP, properties);
  } else if (type == CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR) {
    descriptor.set(CUDNN_ATTR_EXECUTION_PLAN_DEVICEPROP, properties);
  }
#endif
}

}  // namespace detail

namespace backend {

Handle::Handle(std::shared_ptr<detail::HandleState> state) : state_(std::move(state)) {}

Handle::Handle(cudaStream_t stream) : state_(state_for_current_card()) {
  const detail::RelaxedCapture relaxed;
  cudnnHandle_t raw = detail::take_idle_handle(state_->cuda_context.id());
  if (raw == nullptr) {
    const cudnnStatus_t status = CK_CALL(cudnnCreate, &raw);
    if (status != CUDNN_STATUS_SUCCESS) raise_creation_failure(status);
  }
  state_->raw = raw;
  detail::watch_for_exit();
  CK_CHECK(cudnnSetStream, state_->raw, stream);
}

Handle Handle::borrow(cudnnHandle_t handle) {
  if (handle == nullptr) {
    detail::fail(ErrorKind::invalid_use,
                 "Handle::borrow: the handle is null. Call cudnnCreate first.");
  }
  auto state = state_for_current_card();
  state->raw = handle;
  state->borrowed = true;
  return Handle(std::move(state));
}

cudaStream_t Handle::stream() const {
  cudaStream_t stream = nullptr;
  CK_CHECK(cudnnGetStream, state_->raw, &stream);
  return stream;
}

int Handle::device() const { return state_->card.number; }

cudnnHandle_t Handle::raw() const { return state_->raw; }

#if CUDNN_VERSION >= 90800
DeviceProfile DeviceProperties::profile() const {
  return DeviceProfile::from_json(descriptor().get_text(CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION));
}

DeviceProperties DevicePropertiesBuilder::build() const {
  if (detail::cudnn_version() < detail::Version{9, 8, 0}) refuse_profiles();
  detail::require_libraries();
  Descriptor properties(CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR, "device properties");
  if (handle_) {
    detail::keep_alive(properties, detail::Access::state(*handle_));
    properties.set(CUDNN_ATTR_DEVICEPROP_HANDLE, handle_->raw());
  } else {
    properties.set(CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION, detail::json_for_cudnn(*profile_));
  }
  return DeviceProperties(properties.finalize());
}
#else
DeviceProfile DeviceProperties::profile() const { refuse_profiles(); }

DeviceProperties DevicePropertiesBuilder::build() const { refuse_profiles(); }
#endif

Target::Target(const Handle& handle)
    : handle_(handle),
      device_name_(detail::card_of(handle).name),
      capability_(detail::card_of(handle).capability) {}

Target::Target(const DeviceProperties& properties) : properties_(properties) {
  const DeviceProfile profile = properties.profile();
  device_name_ = profile.device_name();
  capability_ = profile.compute_capability();
}

Target::Target(const DeviceProfile& profile)
    : properties_(DevicePropertiesBuilder(profile).build()),
      device_name_(profile.device_name()),
      capability_(profile.compute_capability()) {}

}  // namespace backend
}  // namespace cudnnkit
