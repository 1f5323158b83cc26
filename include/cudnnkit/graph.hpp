#pragma once

#include <cstddef>
#include <cstdint>
#include <cudnnkit/conv.hpp>
#include <cudnnkit/data_type.hpp>
#include <cudnnkit/dims.hpp>
#include <cudnnkit/export.hpp>
#include <cudnnkit/layout.hpp>
#include <cudnnkit/pointwise.hpp>
#include <cudnnkit/pool.hpp>
#include <cudnnkit/reduce.hpp>
#include <memory>
#include <optional>
#include <string>
#include <utility>

namespace cudnnkit {

namespace detail {
struct Access;
struct GraphData;
}  // namespace detail

/// How an input or output lies in device memory. A bare layout or type converts to it.
class Storage {
 public:
  Storage() = default;
  Storage(const Layout& layout) : layout_(layout) {}
  Storage(DataType type) : type_(type) {}
  Storage(DataType type, const Layout& layout) : layout_(layout), type_(type) {}

  /// Default: the graph's type.
  Storage& type(DataType type) { return type_ = type, *this; }
  /// A promise about every pointer that will be bound: a power of two, in bytes. Default 16.
  Storage& alignment(std::size_t bytes) { return alignment_ = bytes, *this; }

  const Layout& layout() const { return layout_; }
  const std::optional<DataType>& type() const { return type_; }
  std::size_t alignment() const { return alignment_; }

 private:
  Layout layout_;
  std::optional<DataType> type_;
  std::size_t alignment_ = 16;
};

/// A tensor of one graph. It is cheap to copy, and may outlive the graph to bind a plan.
class Value {
 public:
  /// Belongs to no graph; using it is an error.
  Value() = default;

  const Dims& dims() const& { return dims_; }
  /// By value, so that `for (auto size : graph.relu(x).dims())` is safe.
  Dims dims() && { return dims_; }
  /// For an input, an output or a cast, its own. For any other result, the widest among the inputs
  /// that it came from; for a number, f32.
  DataType type() const { return type_; }
  /// The user's, or such as "conv#3", as reports and errors give it.
  const std::string& name() const { return name_; }

 private:
  friend struct detail::Access;

  Value(std::uint64_t graph, std::size_t id, std::string name, DataType type, const Dims& dims)
      : graph_(graph), id_(id), name_(std::move(name)), type_(type), dims_(dims) {}

  std::uint64_t graph_ = 0;
  std::size_t id_ = 0;
  std::string name_;
  DataType type_ = f32;
  Dims dims_;
};

/// A computation as plain data: building one needs no GPU. Each call checks its operands, and on
/// a mistake throws invalid_problem and leaves the graph as it was.
///
/// Intermediates are held in f32, or f64 if an operand is f64. One that feeds a matmul or a
/// convolution is first rounded to the widest type among the inputs that both operands came from.
/// `Intermediates::narrow` allows more rounding, which 16-bit networks need to be fast.
/// A negative axis counts from the last.
class CUDNNKIT_API Graph {
 public:
  /// `type` is the default for inputs and outputs.
  explicit Graph(DataType type = f32);
  Graph(Graph&&) noexcept;
  Graph& operator=(Graph&&) noexcept;
  ~Graph();

  /// A tensor in device memory. Names must differ; errors and reports use them.
  Value input(const std::string& name, const Dims& dims, const Storage& storage = {});
  /// An input whose contents do not change while its pointer stays the same, so that a
  /// fallback may repack it once and not on every run. If they do, call `Plan::refresh_constants`.
  Value constant(const std::string& name, const Dims& dims, const Storage& storage = {});
  /// A number given with each run, with no new plan. A CUDA graph captures its value.
  Value scalar(const std::string& name);
  /// A number fixed in the graph.
  Value literal(double value);

  /// Stores `value`, packed unless `storage` says otherwise. Bind the result.
  Value output(const std::string& name, const Value& value, const Storage& storage = {});
  /// Overwrites `input` with `value`. Every operation of the graph reads the old contents.
  void update(const Value& input, const Value& value);
  /// Updates `input` to alpha * value + beta * input. With beta 0 the old contents are not read.
  void accumulate(const Value& input, const Value& value, double alpha, double beta);

  /// [..., M, K] by [..., K, N]. Leading sizes broadcast as in NumPy.
  Value matmul(const Value& a, const Value& b);
  /// x [N, C, spatial] with w [K, C/groups, spatial], for 1 to 3 spatial dimensions.
  Value conv(const Value& x, const Value& w, const Conv& conv = {});
  /// The gradient of a convolution's x, whose sizes are `x_dims`.
  Value dgrad(const Value& dy, const Value& w, const Dims& x_dims, const Conv& conv = {});
  /// The gradient of a convolution's w, whose sizes are `w_dims`.
  Value wgrad(const Value& x, const Value& dy, const Dims& w_dims, const Conv& conv = {});

  /// Any pointwise mode. Operands broadcast as in NumPy.
  Value pointwise(const Pointwise& op, const Value& a);
  Value pointwise(const Pointwise& op, const Value& a, const Value& b);
  Value pointwise(const Pointwise& op, const Value& a, const Value& b, const Value& c);
  Value add(const Value& a, const Value& b) { return pointwise(PointwiseMode::add, a, b); }
  Value sub(const Value& a, const Value& b) { return pointwise(PointwiseMode::sub, a, b); }
  Value mul(const Value& a, const Value& b) { return pointwise(PointwiseMode::mul, a, b); }
  Value div(const Value& a, const Value& b) { return pointwise(PointwiseMode::div, a, b); }
  Value relu(const Value& x) { return pointwise(PointwiseMode::relu, x); }
  Value gelu(const Value& x) { return pointwise(PointwiseMode::gelu, x); }
  Value sigmoid(const Value& x) { return pointwise(PointwiseMode::sigmoid, x); }
  Value tanh(const Value& x) { return pointwise(PointwiseMode::tanh, x); }
  /// Adds a vector along `axis`. Default: the columns of a matmul's result, else the channels.
  /// A reshape or transpose resets that to axis 1. The report warns where either axis would fit.
  Value bias(const Value& x, const Value& vector, std::optional<std::int64_t> axis = {});
  /// Multiplies by a vector, along the same axis as `bias`.
  Value scale(const Value& x, const Value& vector, std::optional<std::int64_t> axis = {});

  /// Rounds to `type`. What follows treats the result as it would an input of that type, but a
  /// product of it runs in no narrower type, even with `Intermediates::narrow`.
  Value cast(const Value& x, DataType type);

  /// Reduced axes stay, with size 1. An empty list reduces nothing.
  Value reduce(ReduceMode mode, const Value& x, const Dims& axes);
  /// Over every axis.
  Value reduce(ReduceMode mode, const Value& x);
  Value pool(const Value& x, const Pool& pool);
  /// The gradient of a pooling's x.
  Value pool_backward(const Value& dy, const Value& x, const Pool& pool);
  /// Both subtract the maximum first, so large inputs do not overflow.
  Value softmax(const Value& x, std::int64_t axis);
  Value log_softmax(const Value& x, std::int64_t axis);
  /// The gradient of x, from the forward result y.
  Value softmax_backward(const Value& dy, const Value& y, std::int64_t axis);
  Value log_softmax_backward(const Value& dy, const Value& y, std::int64_t axis);

  /// The same elements in logical order, under other sizes. Copies only if strides cannot say it.
  Value reshape(const Value& x, const Dims& dims);
  /// Swaps the last two axes, with no copy.
  Value transpose(const Value& x);
  /// Axis i of the result is axis order[i] of x, with no copy.
  Value transpose(const Value& x, const Dims& order);
  /// Elements begin, begin + step, ... before `end` along one axis, with no copy.
  Value slice(const Value& x, std::int64_t axis, std::int64_t begin, std::int64_t end,
              std::int64_t step = 1);

 private:
  friend struct detail::Access;

  std::unique_ptr<detail::GraphData> data_;
};

}  // namespace cudnnkit
