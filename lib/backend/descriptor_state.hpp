#pragma once

#include <cstddef>
#include <cstdint>
#include <cudnnkit/backend/descriptor.hpp>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "driver/cuda_context.hpp"
#include "driver/versions.hpp"

namespace cudnnkit::detail {

// One cudnnBackendSetAttribute call, kept for error messages and for printing the calls as C.
struct Setting {
  cudnnBackendAttributeName_t attribute;
  cudnnBackendAttributeType_t type;
  std::size_t count;
  std::string bytes;
  std::vector<backend::Descriptor> descriptors;
};

// Each value as C would spell it. Pointers and handles are "(pointer)", descriptors their labels.
std::vector<std::string> values_text(const Setting& setting);

std::uint64_t next_serial();

struct DescriptorState {
  DescriptorState() = default;
  DescriptorState(const DescriptorState&) = delete;
  DescriptorState& operator=(const DescriptorState&) = delete;
  ~DescriptorState();

  cudnnBackendDescriptor_t raw = nullptr;
  bool borrowed = false;
  // Unlike an address, it is never used again.
  std::uint64_t serial = next_serial();
  cudnnBackendDescriptorType_t type{};
  std::string label;
  std::vector<Setting> settings;
  std::vector<std::shared_ptr<const void>> kept;
  // Set if it is for a live card, and so may hold kernels.
  std::optional<CudaContext> cuda_context;
  // Set if the loaded cuDNN is too old for it or for one of its parts. Its settings are then only
  // recorded.
  std::optional<Need> unmet;
};

const DescriptorState& state_of(const backend::Descriptor& descriptor);
// Logs a call on a descriptor, and its status unless that is success. Ask `logs` first.
void log_call(const char* function, const DescriptorState& state, const std::string& arguments,
              cudnnStatus_t status);
// The same for descriptors that cuDNN takes for one. Unlike `raw`, it never throws.
const void* identity_of(const backend::Descriptor& descriptor);
// A descriptor of a type that the loaded cuDNN may lack.
backend::Descriptor descriptor_needing(const Need& need, cudnnBackendDescriptorType_t type,
                                       std::string label);
// Call it before setting what the loaded cuDNN may lack.
void add_need(backend::Descriptor& descriptor, const Need& need);
void keep_alive(backend::Descriptor& descriptor, std::shared_ptr<const void> object);

}  // namespace cudnnkit::detail
