#pragma once

#include <cstddef>
#include <cudnnkit/data_type.hpp>
#include <cudnnkit/pointwise.hpp>
#include <cudnnkit/policy.hpp>
#include <cudnnkit/pool.hpp>
#include <cudnnkit/reduce.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// The names of enumerators, as messages, case lines and stored plans spell them.
namespace cudnnkit::detail {

// Each lists its enum in order. The argument only selects the overload.
const std::vector<std::string>& names_of(DataType);
const std::vector<std::string>& names_of(PointwiseMode);
const std::vector<std::string>& names_of(ReduceMode);
const std::vector<std::string>& names_of(PoolMode);
const std::vector<std::string>& names_of(OperationKind);
const std::vector<std::string>& names_of(Precision);

template <class Enum>
const std::string& name_of(Enum value) {
  return names_of(value).at(static_cast<std::size_t>(value));
}

template <class Enum>
std::optional<Enum> find_named(std::string_view name) {
  const std::vector<std::string>& names = names_of(Enum{});
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (names[i] == name) return static_cast<Enum>(i);
  }
  return std::nullopt;
}

}  // namespace cudnnkit::detail
