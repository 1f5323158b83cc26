#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cudnnkit/conv.hpp>
#include <cudnnkit/data_type.hpp>
#include <cudnnkit/dims.hpp>
#include <cudnnkit/layout.hpp>
#include <cudnnkit/norm.hpp>
#include <cudnnkit/pointwise.hpp>
#include <cudnnkit/pool.hpp>
#include <cudnnkit/reduce.hpp>
#include <string>
#include <string_view>
#include <vector>

// The size rules of each operation, shared by the builders and the graph.
// Each throws invalid_problem with the rule and the likely remedy.
namespace cudnnkit::detail {

// A tensor as messages show it: x [1,3,8,8].
struct Named {
  std::string name;
  Dims dims;
};
void append(std::string& out, const Named& tensor);

// Returns the strides.
Dims check_storage(const Named& tensor, DataType type, const Layout& layout, std::size_t alignment);
void check_size(std::string_view context, const Named& tensor);
void check_writable(const Named& tensor, const Dims& strides);
// `inputs` completes "... but <inputs> give [2,4]".
void check_result(std::string_view operation, const Named& given, const Dims& expected,
                  const std::string& inputs);
// Turns a negative axis into one counted from the front.
std::size_t resolve_axis(std::string_view operation, const Named& tensor, std::int64_t axis);

Dims matmul_result(const Named& a, const Named& b);

struct PointwiseParameter {
  const char* name;
  double value;
  bool is_set;
  bool is_read;  // By this mode.
};
// In the order in which the functions of modes.cu take them.
std::vector<PointwiseParameter> parameters_of(const Pointwise& function);

std::size_t operand_count(PointwiseMode mode);
void check_pointwise(const Pointwise& op, const std::vector<Named>& operands);
Dims broadcast_result(std::string_view operation, const std::vector<Named>& operands);
Dims reduce_result(ReduceMode mode, const Named& x, const Dims& axes);
Dims concat_result(const std::vector<Named>& parts, std::int64_t axis);

// How many blocks x has along each axis. `block` has their sizes along the last axes.
Dims blocks_in(std::string_view operation, const Named& x, const Dims& block);
// Throws unless quantized numbers can have this type.
void check_code_type(std::string_view operation, const Named& codes, DataType type);

void check_epsilon(std::string_view operation, double epsilon);
void check_dropout_probability(std::string_view operation, double probability);
// The sizes of x, with 1 along every axis but the channels.
Dims per_channel(const Dims& x);
// Of a batch, instance or group norm. Only the last reads `groups`.
Dims channel_statistics(std::string_view operation, NormMode mode, const Named& x,
                        std::int64_t groups);

// The geometry with one value per spatial dimension, and the sizes of the forward result.
template <class Geometry>
struct Resolved {
  Geometry geometry;
  Dims y;
};
Resolved<Conv> resolve_conv(std::string_view operation, const Named& x, const Named& w,
                            const Conv& conv);
// Also checks the sizes given for y or its gradient.
Conv resolve_conv(std::string_view operation, const Named& x, const Named& w, const Named& y,
                  const Conv& conv);
Resolved<Pool> resolve_pool(std::string_view operation, const Named& x, const Pool& pool);
Pool resolve_pool(std::string_view operation, const Named& x, const Named& y, const Pool& pool);
// Set if PoolRounding::ceil has lengthened the padding of an average, which then counts only this
// much.
std::optional<Dims> counted_post_padding(const Pool& given, const Pool& resolved);
inline bool is_dilated(const Pool& pool) {
  return *std::max_element(pool.dilation().begin(), pool.dilation().end()) > 1;
}

// A transposed convolution as the data gradient of a forward one.
struct TransposedConv {
  Dims x;
  Conv geometry;
  Dims zeros;  // To add after y, along each axis.
};
TransposedConv resolve_conv_transpose(const Named& y, const Named& w, const Conv& conv,
                                      const Dims& output_padding);

}  // namespace cudnnkit::detail
