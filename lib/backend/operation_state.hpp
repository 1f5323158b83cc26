#pragma once

#include <cudnnkit/backend.hpp>
#include <utility>
#include <variant>
#include <vector>

#include "core/access.hpp"

namespace cudnnkit::detail {

// What a ScoreModifier did with the scores that it was given.
struct ScoreModification {
  backend::Tensor scores;
  backend::Tensor modified;
  std::vector<backend::Operation> operations;  // Producers come before consumers.
};

struct Sdpa {
  AttentionSettings settings;
  std::optional<ScoreModification> modification;
};

// The builder that made an operation, which holds its settings as the user gave them. It is absent
// where they are not enough to compute the operation without cuDNN.
using Meaning =
    std::variant<std::monostate, backend::MatmulBuilder, backend::ConvBuilder,
                 backend::PointwiseBuilder, backend::ReduceBuilder, backend::PoolBuilder,
                 backend::ReshapeBuilder, backend::ConcatBuilder, backend::NormBuilder,
                 backend::NormBackwardBuilder, backend::ChannelSumsBuilder,
                 backend::BatchNormFinalizeBuilder, backend::BatchNormWeightsBuilder, Sdpa,
                 backend::TransposeBuilder, backend::SliceBuilder, backend::SoftmaxBuilder,
                 backend::BandMaskBuilder, backend::RopeBuilder, backend::BandMatrixBuilder,
                 backend::PagedLoadBuilder, backend::RandomBuilder, backend::ResampleBuilder,
                 backend::BlockScaleBuilder, backend::GroupedMatmulBuilder,
                 backend::GroupedMatmulBackwardBuilder>;

// What the operations of one AttentionBuilder compute together.
struct AttentionPattern {
  AttentionSettings settings;
  std::size_t operations;
};

// What the engine rules cannot read from the descriptors of an attention.
struct AttentionTraits {
  bool is_causal = false;
  bool may_read_hidden_keys = false;  // Some key may be seen by no query, and is not cleared.
  std::optional<DataType> bias{};     // The type of a bias that may hold any number.
};

struct OperationState {
  Meaning meaning;
  DataType compute_type = f32;
  // Each is an input, and an output that may be given the same memory.
  std::vector<std::pair<backend::Tensor, backend::Tensor>> updates;
  // Why cuDNN has no descriptor for it; empty if it has one.
  std::string declined;
  std::shared_ptr<const AttentionPattern> pattern;
  std::optional<AttentionTraits> attention{};
};

// Null for an operation that wraps the user's own descriptor.
inline const OperationState* state_of(const backend::Operation& operation) {
  return Access::state(operation).get();
}

}  // namespace cudnnkit::detail
