#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cudnnkit/error.hpp>
#include <cudnnkit/export.hpp>
#include <initializer_list>
#include <iosfwd>
#include <string>
#include <type_traits>
#include <vector>

namespace cudnnkit {

/// A short list of sizes, strides or axes, held without allocation.
/// Growing past `max_rank` throws invalid_problem.
class CUDNNKIT_API Dims {
 public:
  static constexpr std::size_t max_rank = 12;

  constexpr Dims() = default;
  Dims(std::initializer_list<std::int64_t> values) {
    for (const std::int64_t value : values) push_back(value);
  }
  template <class Integer, class = std::enable_if_t<std::is_integral_v<Integer>>>
  Dims(const std::vector<Integer>& values) {
    for (const Integer value : values) push_back(static_cast<std::int64_t>(value));
  }

  void push_back(std::int64_t value) {
    if (size_ == max_rank) refuse_rank();
    values_[size_++] = value;
  }

  std::size_t size() const noexcept { return size_; }
  bool empty() const noexcept { return size_ == 0; }
  std::int64_t& operator[](std::size_t axis) { return values_[axis]; }
  std::int64_t operator[](std::size_t axis) const { return values_[axis]; }
  std::int64_t* begin() noexcept { return values_.data(); }
  std::int64_t* end() noexcept { return values_.data() + size_; }
  const std::int64_t* begin() const noexcept { return values_.data(); }
  const std::int64_t* end() const noexcept { return values_.data() + size_; }

  friend bool operator==(const Dims& a, const Dims& b) {
    return a.size_ == b.size_ && a.values_ == b.values_;
  }
  friend bool operator!=(const Dims& a, const Dims& b) { return !(a == b); }

 private:
  [[noreturn]] static void refuse_rank();

  std::array<std::int64_t, max_rank> values_{};
  std::size_t size_ = 0;
};

/// Such as "[2,3]".
CUDNNKIT_API std::string to_string(const Dims& dims);
CUDNNKIT_API std::ostream& operator<<(std::ostream& out, const Dims& dims);

/// The product of the sizes. Throws invalid_problem if one is negative or the product overflows.
CUDNNKIT_API std::int64_t element_count(const Dims& dims);

}  // namespace cudnnkit
