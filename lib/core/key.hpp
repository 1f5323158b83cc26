#pragma once

#include <cudnnkit/conv.hpp>
#include <cudnnkit/dims.hpp>
#include <cudnnkit/policy.hpp>
#include <string>
#include <type_traits>

namespace cudnnkit::detail {

// Bytes that are equal only for equal sequences of values, for use as a cache key.
class Key {
 public:
  template <class... Values>
  Key& add(const Values&... values) {
    (put(values), ...);
    return *this;
  }

  void clear() { bytes_.clear(); }
  const std::string& bytes() const { return bytes_; }

 private:
  template <class T, class = std::enable_if_t<std::is_arithmetic_v<T> || std::is_enum_v<T>>>
  void put(T value) {
    bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
  }
  void put(const std::string& text);
  void put(const Dims& dims);
  void put(const Conv& conv);
  void put(const Policy& policy);

  std::string bytes_;
};

}  // namespace cudnnkit::detail
