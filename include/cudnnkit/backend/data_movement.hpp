#pragma once

#include <cstdint>
#include <cudnnkit/backend/operations.hpp>
#include <optional>
#include <utility>
#include <vector>

namespace cudnnkit::backend {

/// Shows the memory of x under the sizes and strides of y. With the last two of each swapped, that
/// is a transpose. It has an engine only inside attention.
class CUDNNKIT_API ReshapeBuilder {
 public:
  ReshapeBuilder(const Tensor& x, const Tensor& y) : x_(x), y_(y) {}

  [[nodiscard]] Operation build() const;

 private:
  friend class detail::Decomposition;
  Tensor x_;
  Tensor y_;
};

/// Joins tensors along one axis. cuDNN's one engine for it leaves most of y unwritten, so
/// `first_plan` refuses it. Use `compile`.
class CUDNNKIT_API ConcatBuilder {
 public:
  ConcatBuilder(std::vector<Tensor> parts, std::int64_t axis, const Tensor& y)
      : parts_(std::move(parts)), axis_(axis), y_(y) {}

  /// Tells cuDNN which of the parts is written straight into y. Default: none.
  ConcatBuilder& in_place(std::size_t part) & { return in_place_ = part, *this; }
  ConcatBuilder in_place(std::size_t part) && { return std::move(in_place(part)); }

  [[nodiscard]] Operation build() const;

 private:
  friend class detail::Decomposition;
  std::vector<Tensor> parts_;
  std::int64_t axis_;
  Tensor y_;
  std::optional<std::size_t> in_place_;
};

/// Orders work between graphs through a flag in device memory, an int64 of one element. It acts
/// once x is ready, and passes x on as y. It has no fallback.
class CUDNNKIT_API SignalBuilder {
 public:
  static SignalBuilder set(const Tensor& flag, std::int64_t value, const Tensor& x,
                           const Tensor& y) {
    return {CUDNN_SIGNAL_SET, flag, value, x, y};
  }
  static SignalBuilder wait(const Tensor& flag, std::int64_t value, const Tensor& x,
                            const Tensor& y) {
    return {CUDNN_SIGNAL_WAIT, flag, value, x, y};
  }

  [[nodiscard]] Operation build() const;

 private:
  SignalBuilder(cudnnSignalMode_t mode, const Tensor& flag, std::int64_t value, const Tensor& x,
                const Tensor& y)
      : mode_(mode), flag_(flag), value_(value), x_(x), y_(y) {}

  cudnnSignalMode_t mode_;
  Tensor flag_;
  std::int64_t value_;
  Tensor x_;
  Tensor y_;
};

}  // namespace cudnnkit::backend
