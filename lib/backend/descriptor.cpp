#include <algorithm>
#include <array>
#include <cudnnkit/backend/descriptor.hpp>

#include "backend/descriptor_state.hpp"
#include "backend/enum_names.hpp"
#include "core/log.hpp"
#include "core/text.hpp"
#include "driver/status.hpp"

namespace cudnnkit::backend {
namespace {

using detail::cat;
using detail::cudnn_name;
using detail::log_call;
using detail::Setting;

bool logs_calls() { return detail::logs(detail::LogLevel::calls); }

std::size_t value_size(cudnnBackendAttributeType_t type) {
  switch (type) {
    case CUDNN_TYPE_BOOLEAN:
    case CUDNN_TYPE_CHAR:
      return 1;
    case CUDNN_TYPE_INT64:
    case CUDNN_TYPE_DOUBLE:
    case CUDNN_TYPE_HANDLE:
    case CUDNN_TYPE_VOID_PTR:
    case CUDNN_TYPE_BACKEND_DESCRIPTOR:
      return 8;
    case CUDNN_TYPE_FRACTION:
      return sizeof(cudnnFraction_t);
    default:
      return 4;
  }
}

// The few integer attributes that are not 64 bits wide.
bool takes_int32(Descriptor::Attribute attribute) {
  static const std::array narrow{detail::enum_value("CUDNN_ATTR_DEVICEPROP_DEVICE_ID"),
                                 detail::enum_value("CUDNN_ATTR_ENGINEHEUR_SM_COUNT_TARGET"),
                                 detail::enum_value("CUDNN_ATTR_ENGINE_SM_COUNT_TARGET"),
                                 detail::enum_value("CUDNN_ATTR_ENGINEHEUR_SHARED_MEMORY_LIMIT"),
                                 detail::enum_value("CUDNN_ATTR_ENGINE_SHARED_MEMORY_LIMIT")};
  return std::count(narrow.begin(), narrow.end(), attribute) > 0;
}

std::string setting_text(const Setting& setting) {
  const std::string values = detail::join(detail::values_text(setting));
  return cat(cudnn_name(setting.attribute), " = ",
             setting.count == 1 ? values : cat("[", values, "]"));
}

std::vector<cudnnBackendDescriptor_t> raw_list(const std::vector<Descriptor>& descriptors) {
  std::vector<cudnnBackendDescriptor_t> raw;
  raw.reserve(descriptors.size());
  for (const Descriptor& descriptor : descriptors) raw.push_back(detail::state_of(descriptor).raw);
  return raw;
}

void apply(detail::DescriptorState& state, Setting setting, const void* values) {
  if (setting.count > 0) {
    if (values == nullptr) {
      detail::invalid(state.label, ": the values of ", cudnn_name(setting.attribute), " are null.");
    }
    setting.bytes.assign(static_cast<const char*>(values),
                         setting.count * value_size(setting.type));
  }
  const cudnnStatus_t status =
      state.unmet ? CUDNN_STATUS_SUCCESS
                  : CK_CALL(cudnnBackendSetAttribute, state.raw, setting.attribute, setting.type,
                            static_cast<std::int64_t>(setting.count), values);
  if (logs_calls() && !state.unmet)
    log_call("cudnnBackendSetAttribute", state, setting_text(setting), status);
  if (status != CUDNN_STATUS_SUCCESS) {
    detail::raise(status, cat(state.label, ": setting ", setting_text(setting), " as ",
                              cudnn_name(setting.type)));
  }
  state.settings.push_back(std::move(setting));
}

}  // namespace

Descriptor::Descriptor(cudnnBackendDescriptorType_t type, std::string label)
    : state_(std::make_shared<detail::DescriptorState>()) {
  state_->type = type;
  state_->label = label.empty() ? cudnn_name(type) : std::move(label);
  const cudnnStatus_t status = CK_CALL(cudnnBackendCreateDescriptor, type, &state_->raw);
  if (logs_calls()) log_call("cudnnBackendCreateDescriptor", *state_, cudnn_name(type), status);
  if (status != CUDNN_STATUS_SUCCESS) detail::raise(status, cat("creating ", state_->label));
}

Descriptor& Descriptor::set_raw(Attribute attribute, cudnnBackendAttributeType_t type,
                                std::size_t count, const void* values) & {
  apply(*state_, {attribute, type, count, {}, {}}, values);
  return *this;
}

Descriptor& Descriptor::set_integer(Attribute attribute, std::int64_t value) {
  if (!takes_int32(attribute)) return set_raw(attribute, CUDNN_TYPE_INT64, 1, &value);
  const auto narrow = static_cast<std::int32_t>(value);
  if (narrow != value) {
    detail::invalid(state_->label, ": ", cudnn_name(attribute), " has 32 bits, too few for ", value,
                    ".");
  }
  return set_raw(attribute, CUDNN_TYPE_INT32, 1, &narrow);
}

Descriptor& Descriptor::set(Attribute attribute, const Dims& values) & {
  return set_raw(attribute, CUDNN_TYPE_INT64, values.size(), values.begin());
}

Descriptor& Descriptor::set(Attribute attribute, const std::string& text) & {
  // cuDNN counts the final NUL.
  return set_raw(attribute, CUDNN_TYPE_CHAR, text.size() + 1, text.c_str());
}

Descriptor& Descriptor::set(Attribute attribute, const char* text) & {
  return text == nullptr ? set_raw(attribute, CUDNN_TYPE_CHAR, 1, text)
                         : set(attribute, std::string(text));
}

Descriptor& Descriptor::set(Attribute attribute, const Descriptor& descriptor) & {
  return set(attribute, std::vector<Descriptor>{descriptor});
}

Descriptor& Descriptor::set(Attribute attribute, const std::vector<Descriptor>& descriptors) & {
  for (const Descriptor& part : descriptors) {
    if (part.state_->unmet) detail::add_need(*this, *part.state_->unmet);
  }
  apply(*state_, {attribute, CUDNN_TYPE_BACKEND_DESCRIPTOR, descriptors.size(), {}, descriptors},
        raw_list(descriptors).data());
  return *this;
}

Descriptor& Descriptor::finalize() & {
  if (state_->unmet) return *this;
  const cudnnStatus_t status = CK_CALL(cudnnBackendFinalize, state_->raw);
  if (logs_calls()) log_call("cudnnBackendFinalize", *state_, {}, status);
  if (status == CUDNN_STATUS_SUCCESS) return *this;
  std::vector<std::string> settings;
  for (const Setting& setting : state_->settings) settings.push_back(setting_text(setting));
  detail::raise(status, cat(state_->label, ": finalizing with ",
                            settings.empty() ? "no attribute set" : detail::join(settings)));
}

std::size_t Descriptor::get_raw(Attribute attribute, cudnnBackendAttributeType_t type,
                                std::size_t capacity, void* values) const {
  std::int64_t count = 0;
  const cudnnStatus_t status = CK_CALL(cudnnBackendGetAttribute, raw(), attribute, type,
                                       static_cast<std::int64_t>(capacity), &count, values);
  if (logs_calls()) {
    const bool has_values = status == CUDNN_STATUS_SUCCESS && values != nullptr;
    Setting got{attribute,
                type,
                has_values ? std::min(static_cast<std::size_t>(count), capacity) : 0,
                {},
                {}};
    if (has_values)
      got.bytes.assign(static_cast<const char*>(values), got.count * value_size(type));
    log_call("cudnnBackendGetAttribute", *state_, setting_text(got), status);
  }
  if (status != CUDNN_STATUS_SUCCESS) {
    detail::raise(
        status, cat(state_->label, ": getting ", cudnn_name(attribute), " as ", cudnn_name(type)));
  }
  const auto found = static_cast<std::size_t>(count);
  return values == nullptr || found < capacity ? found : capacity;
}

std::size_t Descriptor::capacity_for(Attribute attribute, cudnnBackendAttributeType_t type) const {
  // Some attributes will not give their count, or give 0 when it is not. None of those is long.
  constexpr std::size_t enough = 64;
  std::int64_t count = 0;
  const cudnnStatus_t status =
      CK_CALL(cudnnBackendGetAttribute, raw(), attribute, type, 0, &count, nullptr);
  if (status == CUDNN_STATUS_SUCCESS) return count > 0 ? static_cast<std::size_t>(count) : enough;
  if (!detail::is_verdict(status)) {
    detail::raise(status, cat(state_->label, ": counting ", cudnn_name(attribute)));
  }
  detail::take_cudnn_error_text();
  return enough;
}

std::string Descriptor::get_text(Attribute attribute) const {
  const std::vector<char> text = get_all<char>(attribute);
  std::string out(text.begin(), text.end());
  while (!out.empty() && out.back() == '\0') out.pop_back();
  return out;
}

std::vector<Descriptor> Descriptor::get_descriptors(Attribute attribute,
                                                    cudnnBackendDescriptorType_t type) const {
  const std::size_t capacity = capacity_for(attribute, CUDNN_TYPE_BACKEND_DESCRIPTOR);
  const std::string label = cudnn_name(type);
  std::vector<Descriptor> found;
  while (found.size() < capacity) detail::keep_alive(found.emplace_back(type, label), state_);
  const std::size_t count =
      get_raw(attribute, CUDNN_TYPE_BACKEND_DESCRIPTOR, capacity, raw_list(found).data());
  found.erase(found.begin() + static_cast<std::ptrdiff_t>(count), found.end());
  return found;
}

cudnnBackendDescriptorType_t Descriptor::type() const { return state_->type; }

cudnnBackendDescriptor_t Descriptor::raw() const {
  if (state_->unmet) detail::require(*state_->unmet);
  return state_->raw;
}

}  // namespace cudnnkit::backend
