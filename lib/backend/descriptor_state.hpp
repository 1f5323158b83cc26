#pragma once

#include <cstddef>
#include <cstdint>
#include <cudnnkit/backend/descriptor.hpp>
#include <memory>
#include <string>
#include <vector>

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
};

const DescriptorState& state_of(const backend::Descriptor& descriptor);
void keep_alive(backend::Descriptor& descriptor, std::shared_ptr<const void> object);

}  // namespace cudnnkit::detail
