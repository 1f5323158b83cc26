// What the forward and the backward norm share.
#pragma once

#include "graph/node_draft.hpp"
#include "ir/lowering.hpp"
#include "ops/norm.hpp"

namespace cudnnkit::detail {

// The sizes of a norm's other tensors, with the rank of x.
struct NormDims {
  Dims statistics;
  Dims parameters;
  Dims vector;  // The parameters' with only the axes along which they vary.
};

// Throws invalid_problem if the settings do not fit x, which is operand `x` of the draft.
NormDims norm_dims(const NodeDraft& draft, std::size_t x, const Norm& norm);

// The sizes that a scale or a bias takes with the rank of x. Throws if it fits neither form.
Dims parameter_dims(Graph& graph, const std::string& operation, const Value& x,
                    const Value& parameter, const NormDims& dims);

inline Centring centring_of(NormMode mode) {
  return mode == NormMode::rms ? Centring::none : Centring::mean;
}

// Shows the tensors of a group norm with the groups as an axis of their own, so that every
// statistic is taken over whole axes. It leaves those of any other norm as they are.
class GroupSplit {
 public:
  GroupSplit(const Dims& x, const Dims& statistics)
      : groups_(statistics.size() > 1 && statistics[1] > 1 && statistics[1] < x[1] ? statistics[1]
                                                                                   : 0) {}

  Dims operator()(const Dims& dims) const;
  TensorView operator()(const TensorView& view) const {
    return reshaped(view, (*this)(view.dims)).value();
  }

 private:
  std::int64_t groups_;  // 0 if there is nothing to split.
};

// [rows, length] if this may be a problem for cuDNN's fast engines: a large layer or RMS norm over
// the last axes of packed tensors, whose scale has those axes.
std::optional<Dims> matrix_for_cudnn(const Lowering& lowering, const TensorViews& data,
                                     const Dims& statistics, const TensorViews& parameters);

// For a node made from such matrices. `alike` are its tensors that are not statistics or numbers.
Refusal unfit_norm(const TensorViews& alike);

// Result `i` under other sizes. If the user's memory for it cannot show those, it is copied there
// later.
TensorView place_reshaped(Lowering& lowering, std::size_t i, const Dims& dims);

// Result `i` as a packed matrix, where it is wanted or else in a temporary.
TensorView place_matrix(Lowering& lowering, std::size_t i, const Dims& matrix,
                        DataType unread_type);

}  // namespace cudnnkit::detail
