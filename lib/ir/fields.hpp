#pragma once

#include <cstdint>
#include <cudnnkit/dims.hpp>
#include <string>
#include <type_traits>
#include <vector>

#include "core/names.hpp"

namespace cudnnkit::detail {

// Is shown an operator's settings by name, and may change them. So one list of the settings gives
// the cache key, the stored form and the printing.
class FieldVisitor {
 public:
  virtual ~FieldVisitor() = default;

  template <class T>
  FieldVisitor& operator()(const char* name, T& value) {
    if constexpr (std::is_enum_v<T>) {
      auto index = static_cast<std::size_t>(value);
      visit_choice(name, index, names_of(value));
      value = static_cast<T>(index);
    } else {
      visit(name, value);
    }
    return *this;
  }

  // For a setting that stored plans of earlier releases lack. At its default it is left out of keys
  // and of text, so those plans are still found.
  template <class T>
  FieldVisitor& added(const char* name, T& value) {
    return value == T{} && omits_defaults() ? *this : (*this)(name, value);
  }

  // For a setting that is behind a getter and a setter.
  template <class T>
  T through(const char* name, T value) {
    (*this)(name, value);
    return value;
  }

 private:
  virtual bool omits_defaults() const { return false; }
  virtual void visit(const char* name, std::int64_t& value) = 0;
  virtual void visit(const char* name, double& value) = 0;
  virtual void visit(const char* name, Dims& value) = 0;
  virtual void visit_choice(const char* name, std::size_t& index,
                            const std::vector<std::string>& choices) = 0;
};

}  // namespace cudnnkit::detail
