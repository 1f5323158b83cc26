#include "backend/descriptor_state.hpp"

#include <atomic>
#include <cstring>

#include "backend/enum_names.hpp"
#include "core/access.hpp"
#include "core/log.hpp"
#include "core/text.hpp"
#include "driver/driver.hpp"
#include "driver/seam.hpp"

namespace cudnnkit::detail {
namespace {

template <class T>
T value_at(const Setting& setting, std::size_t i) {
  T value;
  std::memcpy(&value, setting.bytes.data() + i * sizeof value, sizeof value);
  return value;
}

std::string value_text(const Setting& setting, std::size_t i) {
  switch (setting.type) {
    case CUDNN_TYPE_BOOLEAN:
      return setting.bytes[i] != 0 ? "true" : "false";
    case CUDNN_TYPE_INT64:
      return cat(value_at<std::int64_t>(setting, i));
    case CUDNN_TYPE_FLOAT:
      return exact_text(value_at<float>(setting, i));
    case CUDNN_TYPE_DOUBLE:
      return exact_text(value_at<double>(setting, i));
    case CUDNN_TYPE_FRACTION: {
      const auto fraction = value_at<cudnnFraction_t>(setting, i);
      return cat("{", fraction.numerator, ", ", fraction.denominator, "}");
    }
    case CUDNN_TYPE_BACKEND_DESCRIPTOR:
      if (i < setting.descriptors.size()) return state_of(setting.descriptors[i]).label;
      [[fallthrough]];
    case CUDNN_TYPE_HANDLE:
    case CUDNN_TYPE_VOID_PTR:
      return "(pointer)";
    default:
      return enum_name(c_type_of(setting.type), value_at<std::int32_t>(setting, i));
  }
}

}  // namespace

std::vector<std::string> values_text(const Setting& setting) {
  if (setting.type == CUDNN_TYPE_CHAR) return {cat("(", setting.count, " characters)")};
  std::vector<std::string> values;
  for (std::size_t i = 0; i < setting.count; ++i) values.push_back(value_text(setting, i));
  return values;
}

std::uint64_t next_serial() {
  static std::atomic<std::uint64_t> last{0};
  return ++last;
}

DescriptorState::~DescriptorState() {
  // Once its CUDA context has ended, cuDNN would unload kernels that no longer exist.
  if (cuda_context && cuda_context->has_ended()) return;
  // cuDNN unloads a kernel with the last descriptor that shares it, which may be of any kind.
  std::optional<RelaxedCapture> relaxed;
  if (has_used_driver()) relaxed.emplace();
  if (raw != nullptr && !borrowed) CK_RELEASE(cudnnBackendDestroyDescriptor, raw);
}

const DescriptorState& state_of(const backend::Descriptor& descriptor) {
  return *Access::state(descriptor);
}

void log_call(const char* function, const DescriptorState& state, const std::string& arguments,
              cudnnStatus_t status) {
  log({cat(function, "(", state.label, arguments.empty() ? "" : ", ", arguments, ")",
           status == CUDNN_STATUS_SUCCESS ? "" : cat(" gave ", cudnnGetErrorString(status)))});
}

const void* identity_of(const backend::Descriptor& descriptor) {
  const DescriptorState& state = state_of(descriptor);
  return state.raw != nullptr ? state.raw : &state;
}

backend::Descriptor descriptor_needing(const Need& need, cudnnBackendDescriptorType_t type,
                                       std::string label) {
  if (need.is_met()) return backend::Descriptor(type, std::move(label));
  const auto state = std::make_shared<DescriptorState>();
  state->type = type;
  state->label = std::move(label);
  state->unmet = need;
  return Access::make<backend::Descriptor>(state);
}

void add_need(backend::Descriptor& descriptor, const Need& need) {
  std::optional<Need>& unmet = Access::state(descriptor)->unmet;
  if (!need.is_met() && (!unmet || unmet->version < need.version)) unmet = need;
}

void keep_alive(backend::Descriptor& descriptor, std::shared_ptr<const void> object) {
  Access::state(descriptor)->kept.push_back(std::move(object));
}

}  // namespace cudnnkit::detail
