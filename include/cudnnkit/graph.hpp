#pragma once

#include <cstddef>
#include <cstdint>
#include <cudnnkit/attention.hpp>
#include <cudnnkit/conv.hpp>
#include <cudnnkit/data_type.hpp>
#include <cudnnkit/dims.hpp>
#include <cudnnkit/export.hpp>
#include <cudnnkit/layout.hpp>
#include <cudnnkit/norm.hpp>
#include <cudnnkit/pointwise.hpp>
#include <cudnnkit/pool.hpp>
#include <cudnnkit/reduce.hpp>
#include <cudnnkit/resize.hpp>
#include <cudnnkit/value.hpp>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace cudnnkit {

namespace backend {
class OperationGraph;
class Tensor;
}  // namespace backend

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
  Storage& type(DataType type) & { return type_ = type, *this; }
  Storage type(DataType type) && { return std::move(this->type(type)); }
  /// A promise about every pointer that will be bound: a power of two, in bytes. Default 16.
  Storage& alignment(std::size_t bytes) & { return alignment_ = bytes, *this; }
  Storage alignment(std::size_t bytes) && { return std::move(alignment(bytes)); }

  const Layout& layout() const { return layout_; }
  const std::optional<DataType>& type() const { return type_; }
  std::size_t alignment() const { return alignment_; }

 private:
  Layout layout_;
  std::optional<DataType> type_;
  std::size_t alignment_ = 16;
};

/// What an index outside its axis means.
enum class OutOfRange {
  /// An error: at once for a literal or a scalar, and for an index in device memory from the next
  /// `run` or `synchronize` of the context. Nothing is read or written at that index.
  error,
  zeros,     ///< It reads zeros, and what would be written there is left out.
  from_end,  ///< A negative index counts from the end, as in NumPy. Any other is an error.
};

/// Which features a rotary embedding turns together, of the 2n that it turns.
enum class RopePairs {
  halves,      ///< i and i + n, as in GPT-NeoX and the Llama of `transformers`.
  neighbours,  ///< 2i and 2i + 1, as in GPT-J.
};

/// What `Graph::quantize` gives.
struct Quantized {
  Value codes;
  Value scales;
};

/// A computation as plain data: building one needs no GPU. Each call checks its operands, and on
/// a mistake throws invalid_problem and leaves the graph as it was.
///
/// Intermediates are held in f32, or f64 if an operand is f64. One that feeds a matmul or a
/// convolution is first rounded to the widest type among the inputs that both operands came from.
/// `Intermediates::narrow` allows more rounding, which 16-bit networks need to be fast.
///
/// Pointwise operations, reductions and those that move data take integers, booleans and FP8 too.
/// Sums, differences, products and choices of integers are exact, and wrap around only past int64.
/// A comparison gives a boolean. An integer or a boolean that meets a real tensor takes its type,
/// and a condition has no say in a type. A negative axis counts from the last.
class CUDNNKIT_API Graph {
 public:
  /// `type` is the default for inputs and outputs.
  explicit Graph(DataType type = f32);
  Graph(Graph&&) noexcept;
  Graph& operator=(Graph&&) noexcept;
  ~Graph();

  /// Names the layer that the operations from here on belong to. Reports give it for each step.
  void layer(const std::string& name);

  /// A tensor in device memory. Names must differ; errors and reports use them.
  Value input(const std::string& name, const Dims& dims, const Storage& storage = {});
  /// An input that `Plan::load` can copy once, in the form that the plan reads. A run then does no
  /// work that depends on constants alone.
  Value constant(const std::string& name, const Dims& dims, const Storage& storage = {});
  /// The same for the memory of a tensor of the builders, by which a run may then bind it.
  Value input(const backend::Tensor& tensor);
  Value constant(const backend::Tensor& tensor);
  /// A number given with each run, with no new plan. A CUDA graph captures its value.
  Value scalar(const std::string& name);
  /// A number fixed in the graph.
  Value literal(double value);
  /// An integer is kept exactly. An unsigned one from 2^63 on may be taken modulo 2^64.
  template <class Integer, class = std::enable_if_t<std::is_integral_v<Integer>>>
  Value literal(Integer value) {
    return whole_literal(static_cast<long double>(value));
  }

  /// Stores `value`, packed unless `storage` says otherwise. Bind the result.
  Value output(const std::string& name, const Value& value, const Storage& storage = {});
  /// Overwrites `input` with `value`. Every operation of the graph reads the old contents.
  void update(const Value& input, const Value& value);
  /// Updates `input` to alpha * value + beta * input. With beta 0 the old contents are not read.
  void accumulate(const Value& input, const Value& value, double alpha, double beta);

  /// [..., M, K] by [..., K, N]. Leading sizes broadcast as in NumPy. Here and in a convolution,
  /// two int8 or FP8 operands give an f32 result, which `mul` or `scale` can then scale.
  Value matmul(const Value& a, const Value& b);
  /// The matmuls of a mixture of experts: tokens [T, K], sorted by expert, by weights [E, K, N].
  /// `starts` has E integers in device memory: the first token of each expert. One that is below an
  /// earlier one counts as that, and one past T as T. Tokens before the first give zeros.
  Value grouped_matmul(const Value& tokens, const Value& weights, const Value& starts);
  /// The gradient of its weights. That of its tokens is a grouped matmul of dy by their transpose.
  Value grouped_matmul_backward(const Value& dy, const Value& tokens, const Value& starts);
  /// x [N, C, spatial] with w [K, C/groups, spatial], for 1 to 3 spatial dimensions.
  Value conv(const Value& x, const Value& w, const Conv& conv = {});
  /// The gradient of a convolution's x, whose sizes are `x_dims`.
  Value dgrad(const Value& dy, const Value& w, const Dims& x_dims, const Conv& conv = {});
  /// The gradient of a convolution's w, whose sizes are `w_dims`.
  Value wgrad(const Value& x, const Value& dy, const Dims& w_dims, const Conv& conv = {});
  /// x [N, C, spatial] with w [C, K/groups, spatial], as PyTorch's. `output_padding` adds to the
  /// end of each spatial axis, and is less than the stride or the dilation. It runs as a `dgrad`.
  Value conv_transpose(const Value& x, const Value& w, const Conv& conv = {},
                       const Dims& output_padding = {0});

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
  Value silu(const Value& x) { return pointwise(PointwiseMode::swish, x); }
  /// x * clamp(x + 3, 0, 6) / 6.
  Value hardswish(const Value& x);
  /// Adds a vector along `axis`. Default: the columns of a matmul's result, or the channels of a
  /// convolution's or a pooling's. For any other x, and after a reshape or a transpose, it is
  /// whichever of axis 1 and the last fits the vector, and an error if both do.
  Value bias(const Value& x, const Value& vector, std::optional<std::int64_t> axis = {});
  /// Multiplies by a vector, along the same axis as `bias`.
  Value scale(const Value& x, const Value& vector, std::optional<std::int64_t> axis = {});

  /// Rounds to `type`. What follows treats the result as it would an input of that type, but a
  /// product of it runs in no narrower type, even with `Intermediates::narrow`.
  Value cast(const Value& x, DataType type);
  /// (code - zero point) * scale, rounded to the graph's type. The codes are integers or FP numbers
  /// of 4 or 8 bits. `block` has the sizes of a block along the last axes, and the scales and the
  /// zero points have one element for each block. A matmul of it keeps no copy of the result.
  Value dequantize(const Value& codes, const Value& scales, const Dims& block,
                   const std::optional<Value>& zero_points = {});
  /// Each scale is its block's largest magnitude over the largest of `type`, rounded up to
  /// `scale_type`, and each code is x over its scale, rounded to nearest. Store them in those
  /// types.
  Quantized quantize(const Value& x, const Dims& block, DataType type, DataType scale_type);

  /// Reduced axes stay, with size 1. An empty list is an error.
  Value reduce(ReduceMode mode, const Value& x, const Dims& axes);
  /// Over every axis.
  Value reduce(ReduceMode mode, const Value& x);
  /// The int64 position of the first largest or smallest element along an axis, which stays with
  /// size 1. A NaN counts as both.
  Value argmax(const Value& x, std::int64_t axis);
  Value argmin(const Value& x, std::int64_t axis);
  Value pool(const Value& x, const Pool& pool);
  /// The gradient of a pooling's x.
  Value pool_backward(const Value& dy, const Value& x, const Pool& pool);
  /// Where the first maximum of each window is: an int64 that counts through one channel of one
  /// sample.
  Value max_pool_indices(const Value& x, const Pool& pool);
  /// x [N, C, spatial] interpolated to other spatial sizes.
  Value resize(const Value& x, const Dims& sizes, const Resize& resize);
  /// The same to the sizes that its `scale_factors` give, rounded down.
  Value resize(const Value& x, const Resize& resize);

  /// (x - mean) * inverse variance * scale + bias, with the statistics of x itself.
  Norm::Result norm(const Value& x, const Norm& norm, const Norm::Affine& affine = {});
  /// The two usual cases, over the last axis.
  Value layer_norm(const Value& x, const Value& scale, const Value& bias, double epsilon = 1e-5) {
    return norm(x, Norm(NormMode::layer).epsilon(epsilon), {scale, bias}).y;
  }
  Value rms_norm(const Value& x, const Value& scale, double epsilon = 1e-5) {
    return norm(x, Norm(NormMode::rms).epsilon(epsilon), {scale}).y;
  }
  /// For inference, with the running statistics. If they and the rest are constants, then
  /// `Intermediates::narrow` folds it into a convolution before it.
  Value batch_norm(const Value& x, const Norm::Running& running, const Norm::Affine& affine = {},
                   double epsilon = 1e-5);
  /// With the statistics of x. It also updates the running ones, which must be inputs.
  Norm::Result batch_norm_training(const Value& x, const Norm::Running& running,
                                   const Norm::Affine& affine = {}, double epsilon = 1e-5);
  /// The gradients of `norm` or `batch_norm_training`, from the statistics that it gave.
  Norm::Gradients norm_backward(const Value& dy, const Value& x, const Norm& norm,
                                const Norm::Statistics& statistics,
                                const std::optional<Value>& scale = {});

  /// softmax(q k^T * scale) v, with q [B, H, Sq, D], k [B, Hk, Skv, D] and v [B, Hk, Skv, Dv]. Hk
  /// divides H. The operands are rounded as a matmul's are, and the weights and the result to the
  /// same type. A query that sees no key gives zeros, and zero gradients.
  Attention::Result attention(const Value& q, const Value& k, const Value& v,
                              const Attention& options = {});
  /// Takes the same operands and options, and what `attention` gave for them.
  Attention::Gradients attention_backward(const Value& d_o, const Value& q, const Value& k,
                                          const Value& v, const Attention::Result& forward,
                                          const Attention& options = {});
  /// The gradient of the scores that were given to `Attention::sinks`.
  Value sinks_backward(const Value& d_o, const Attention::Result& forward, const Value& sinks);

  /// A rotary embedding: it turns pairs of the first 2n features along the last axis. `cosines` and
  /// `sines` have n along theirs, one for each pair, and broadcast to x along the others. If they
  /// are wider than a 16-bit x, the result is cast to the type of x.
  Value rope(const Value& x, const Value& cosines, const Value& sines,
             RopePairs pairs = RopePairs::halves);

  /// Zeroes each element with this probability, and divides the rest by 1 - probability. The seed
  /// is one whole number, such as a scalar. The mask depends only on it and on the sizes, so
  /// dropout of dy with the same seed is the gradient.
  Value dropout(const Value& x, double probability, const Value& seed);
  /// Both subtract the maximum first, so large inputs do not overflow.
  Value softmax(const Value& x, std::int64_t axis);
  Value log_softmax(const Value& x, std::int64_t axis);
  /// The gradient of x, from the forward result y.
  Value softmax_backward(const Value& dy, const Value& y, std::int64_t axis);
  Value log_softmax_backward(const Value& dy, const Value& y, std::int64_t axis);

  /// The same elements in logical order, under other sizes, one of which may be -1 for whatever
  /// fits. Copies only if strides cannot say it.
  Value reshape(const Value& x, const Dims& sizes);
  /// Swaps the last two axes, with no copy.
  Value transpose(const Value& x);
  /// Axis i of the result is axis order[i] of x, with no copy.
  Value transpose(const Value& x, const Dims& order);
  /// Elements begin, begin + step, ... before `end` along one axis, with no copy. A negative
  /// bound counts from the end. A negative step copies, and an `end` of -1 then takes element 0.
  Value slice(const Value& x, std::int64_t axis, std::int64_t begin, std::int64_t end,
              std::int64_t step = 1);
  /// Parts of these sizes along one axis, with no copy. One size may be -1 for what is left.
  std::vector<Value> split(const Value& x, std::int64_t axis,
                           const std::vector<std::int64_t>& sizes);
  /// x repeated along its axes of size 1, and along new first axes, with no copy. A size of -1
  /// keeps that of x.
  Value expand(const Value& x, const Dims& sizes);

  /// Joins values along one axis. Their producers write straight into the result where they can.
  Value concat(const std::vector<Value>& parts, std::int64_t axis);
  /// Adds elements of `value` before and after x. Each list has one count for each axis.
  Value pad(const Value& x, const Dims& before, const Dims& after, double value = 0);
  /// The slices of x that `indices` name along an axis, as in an embedding. The sizes of `indices`
  /// take the place of that axis.
  Value gather(const Value& x, const Value& indices, std::int64_t axis = 0,
               OutOfRange out_of_range = OutOfRange::error);
  /// The gradient of a gather's x, whose sizes are `x_dims`.
  Value gather_backward(const Value& dy, const Value& indices, const Dims& x_dims,
                        std::int64_t axis = 0, OutOfRange out_of_range = OutOfRange::error);
  /// x with `slice` written over it along an axis, from a position that is given at run time: one
  /// number, or one for each sample along axis 0. Unless `out_of_range` is `zeros`, all of a
  /// sample's slice must fit, or none of it is written. If the result updates x, and nothing else
  /// reads x, only the slice is written.
  Value write_slice(const Value& x, const Value& slice, std::int64_t axis, const Value& position,
                    OutOfRange out_of_range = OutOfRange::error);
  /// The same where axis 0 counts pages, as for `Attention::paged`. Each sample's row of
  /// `page_table` names its pages in order, and positions count through those. With `zeros`, what
  /// falls on a page number out of range is left out. No two samples may write to one place.
  Value write_slice(const Value& pages, const Value& slice, std::int64_t axis,
                    const Value& position, const Value& page_table,
                    OutOfRange out_of_range = OutOfRange::error);

  /// A graph of the builders as one node: on an engine if one takes it as given, and else through
  /// the fallbacks. Each value is converted to the type and layout of its tensor; one for a
  /// by-value tensor is a scalar or a literal. An input that is not listed is the one that was
  /// declared from its tensor, or else becomes so. Returns a value for each of `outputs`, or by
  /// default for each tensor that the graph writes to memory.
  std::vector<Value> apply(const backend::OperationGraph& graph,
                           const std::vector<std::pair<backend::Tensor, Value>>& inputs = {},
                           const std::vector<backend::Tensor>& outputs = {});

 private:
  friend struct detail::Access;

  Value whole_literal(long double value);

  std::unique_ptr<detail::GraphData> data_;
};

}  // namespace cudnnkit
