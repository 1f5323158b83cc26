#pragma once

#include <cudnn.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// The names of cuDNN's enumerators, from the headers in use and from newer_enumerators.txt. An
// unknown one is given as a number.
namespace cudnnkit::detail {

std::string enum_name(std::string_view enum_type, std::int64_t value);
// The other way round, for enumerators that older headers lack.
std::int64_t enum_value(std::string_view name);
template <class Enum>
Enum cudnn_value(std::string_view name) {
  return static_cast<Enum>(enum_value(name));
}
// Every enumerator of a type.
std::vector<std::string> enum_names(std::string_view enum_type);
// The C type of an attribute's values, such as "int64_t" or "cudnnDataType_t".
std::string_view c_type_of(cudnnBackendAttributeType_t type);

std::string cudnn_name(cudnnBackendAttributeName_t value);
std::string cudnn_name(cudnnBackendAttributeType_t value);
std::string cudnn_name(cudnnBackendDescriptorType_t value);

// In lower case and without the prefix: "tensor_core".
std::string short_name(cudnnBackendNumericalNote_t value);
std::string short_name(cudnnBackendBehaviorNote_t value);
std::string short_name(cudnnBackendKnobType_t value);

}  // namespace cudnnkit::detail
