#pragma once

#include <cstddef>
#include <cudnnkit/attention.hpp>
#include <cudnnkit/conv.hpp>
#include <cudnnkit/data_type.hpp>
#include <cudnnkit/error.hpp>
#include <cudnnkit/graph.hpp>
#include <cudnnkit/norm.hpp>
#include <cudnnkit/pointwise.hpp>
#include <cudnnkit/policy.hpp>
#include <cudnnkit/pool.hpp>
#include <cudnnkit/reduce.hpp>
#include <cudnnkit/report.hpp>
#include <cudnnkit/resize.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// The names of enumerators, as messages, case lines and stored plans spell them.
namespace cudnnkit::detail {

// The words of a text, for `names_of` to keep. They are never destroyed, so that static objects of
// the host program may use the library as they go.
const std::vector<std::string>& list_names(std::string_view words);

// Each lists its enum in order. The argument only selects the overload.
const std::vector<std::string>& names_of(DataType);
const std::vector<std::string>& names_of(PointwiseMode);
const std::vector<std::string>& names_of(ReduceMode);
const std::vector<std::string>& names_of(PoolMode);
const std::vector<std::string>& names_of(OperationKind);
const std::vector<std::string>& names_of(Precision);
const std::vector<std::string>& names_of(Determinism);
const std::vector<std::string>& names_of(Intermediates);
const std::vector<std::string>& names_of(EngineNote);
const std::vector<std::string>& names_of(ConvMode);
const std::vector<std::string>& names_of(NormMode);
const std::vector<std::string>& names_of(Corner);
const std::vector<std::string>& names_of(Sizes);
const std::vector<std::string>& names_of(Launching);
const std::vector<std::string>& names_of(NonFinite);
const std::vector<std::string>& names_of(SelfCheck);
const std::vector<std::string>& names_of(Report::Runner);
const std::vector<std::string>& names_of(ResizeMode);
const std::vector<std::string>& names_of(Coordinates);
const std::vector<std::string>& names_of(NearestMode);
const std::vector<std::string>& names_of(OutOfRange);
const std::vector<std::string>& names_of(PoolRounding);
const std::vector<std::string>& names_of(Feature);
const std::vector<std::string>& names_of(ErrorKind);

// Every enumerator, in order.
template <class Enum>
std::vector<Enum> enumerators() {
  std::vector<Enum> values(names_of(Enum{}).size());
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<Enum>(i);
  return values;
}

[[noreturn]] void refuse_enumerator(int value, const std::vector<std::string>& names);

// Throws invalid_problem for a number that was cast to the enum and is none of its values.
template <class Enum>
void check_enumerator(Enum value) {
  const std::vector<std::string>& names = names_of(value);
  if (static_cast<std::size_t>(value) >= names.size()) {
    refuse_enumerator(static_cast<int>(value), names);
  }
}

template <class Enum>
const std::string& name_of(Enum value) {
  check_enumerator(value);
  return names_of(value)[static_cast<std::size_t>(value)];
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
