#pragma once

#include <cudnnkit/norm.hpp>
#include <cudnnkit/pointwise.hpp>
#include <string>
#include <vector>

#include "tool/fields.hpp"

// Which operations there are, and which keys each takes.
namespace cudnnkit::detail {

enum class CaseKind {
  matmul,
  conv,
  dgrad,
  wgrad,
  pointwise,
  reduce,
  pool,
  pool_backward,
  softmax,
  log_softmax,
  softmax_backward,
  log_softmax_backward,
  cast,
  reshape,
  transpose,
  slice,
  conv_transpose,
  max_pool_indices,
  argmax,
  argmin,
  dropout,
  concat,
  pad,
  gather,
  gather_backward,
  write_slice,
  resize,
  quantize,
  grouped_matmul,
  grouped_matmul_backward,
  attention,
  attention_backward,
  norm,
  norm_backward,
};

// One item of `then`.
struct EpilogueOp {
  enum class Kind { pointwise, bias, scale, scalar };

  Kind kind = Kind::pointwise;
  PointwiseMode mode = PointwiseMode::identity;
  std::vector<std::string> operands;  // The names of those besides the running value.
  std::size_t position = 0;           // Of the running value among all the operands, from 0.
};

struct Outline {
  CaseKind kind = CaseKind::matmul;
  std::string result;
  std::vector<EpilogueOp> epilogue;
  NormMode norm = NormMode::layer;
};

// Throws invalid_problem unless every key applies and every required key is there.
Outline outline_of(Fields& fields);

}  // namespace cudnnkit::detail
