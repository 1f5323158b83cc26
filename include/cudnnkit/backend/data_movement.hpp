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
  /// The elements of x in logical order, as a virtual tensor with these sizes.
  ReshapeBuilder(const Tensor& x, const Dims& dims);

  /// y gets the elements of x in logical order, whatever the strides of either.
  ReshapeBuilder& logical() & { return order_ = Order::logical, *this; }
  ReshapeBuilder logical() && { return std::move(logical()); }

  [[nodiscard]] Operation build() const;

 private:
  friend class detail::Decomposition;
  enum class Order { memory, logical };

  Tensor x_;
  Tensor y_;
  Order order_ = Order::memory;
};

/// Axis i of y is axis order[i] of x.
class CUDNNKIT_API TransposeBuilder {
 public:
  TransposeBuilder(const Tensor& x, const Dims& order, const Output& y = {})
      : x_(x), order_(order), y_(y) {}

  [[nodiscard]] Operation build() const;

 private:
  friend class detail::Decomposition;
  Tensor x_;
  Dims order_;
  Output y_;
};

/// A part of x. An axis that is not named is taken whole.
class CUDNNKIT_API SliceBuilder {
 public:
  explicit SliceBuilder(const Tensor& x, const Output& y = {}) : x_(x), y_(y) {}

  /// Takes the elements begin, begin + step, ... before `end`.
  SliceBuilder& along(std::int64_t axis, std::int64_t begin, std::int64_t end,
                      std::int64_t step = 1) & {
    return ranges_.push_back({axis, begin, end, step}), *this;
  }
  SliceBuilder along(std::int64_t axis, std::int64_t begin, std::int64_t end,
                     std::int64_t step = 1) && {
    return std::move(along(axis, begin, end, step));
  }

  [[nodiscard]] Operation build() const;

 private:
  friend class detail::Decomposition;
  struct Range {
    std::int64_t axis;
    std::int64_t begin;
    std::int64_t end;
    std::int64_t step;
  };

  Tensor x_;
  Output y_;
  std::vector<Range> ranges_;
};

/// Joins tensors along one axis. cuDNN's one engine for it leaves most of y unwritten, so
/// `first_plan` refuses it. Use `compile`.
class CUDNNKIT_API ConcatBuilder {
 public:
  ConcatBuilder(std::vector<Tensor> parts, std::int64_t axis, const Output& y = {})
      : parts_(std::move(parts)), axis_(axis), y_(y) {}

  /// Tells cuDNN which of the parts is written straight into y. Default: none.
  ConcatBuilder& in_place(std::size_t part) & { return in_place_ = part, *this; }
  ConcatBuilder in_place(std::size_t part) && { return std::move(in_place(part)); }

  [[nodiscard]] Operation build() const;

 private:
  friend class detail::Decomposition;
  std::vector<Tensor> parts_;
  std::int64_t axis_;
  Output y_;
  std::optional<std::size_t> in_place_;
};

/// Orders work between graphs through a flag in device memory, an int64 of one element. It acts
/// once x is ready, and passes x on as y. It has no fallback, which could not keep that order.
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
