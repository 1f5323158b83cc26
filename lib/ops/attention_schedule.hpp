#pragma once

#include "ops/attention.hpp"

namespace cudnnkit::detail {

struct Span {
  std::int64_t begin = 0;
  std::int64_t size = 0;
};

// Some queries of some heads, with all the keys that they may see. A head here is one of k, with
// every head of q that shares it.
struct AttentionBlock {
  Span samples;
  Span heads;
  Span queries;
  Span keys;  // They start and end on multiples of `key_unit`.
};

// The keys are padded to a multiple of this, which is what tensor cores need.
inline constexpr std::int64_t key_unit = 8;

// Blocks that cover the attention of this node, and whose scores each fit a share of the policy's
// workspace cap. They have few different sizes, since each size needs plans of its own.
std::vector<AttentionBlock> attention_blocks(const Node& node, std::size_t bytes_per_score,
                                             const Policy& policy);

}  // namespace cudnnkit::detail
