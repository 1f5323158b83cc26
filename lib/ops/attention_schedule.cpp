#include "ops/attention_schedule.hpp"

#include <algorithm>

#include "core/limits.hpp"

namespace cudnnkit::detail {

namespace {

// Large enough that a launch is cheap beside its work.
constexpr std::size_t usual_bytes = std::size_t{96} << 20;
// Past this, the blocks grow instead, so that planning stays quick.
constexpr double most_blocks = 2048;
constexpr std::int64_t tile = 128;

constexpr std::int64_t most_key_counts = 16;

// The largest part, up to `most`, that cuts `size` into parts that are about equal.
std::int64_t even_part(std::int64_t size, std::int64_t most) {
  return divide_up(size, divide_up(size, std::max<std::int64_t>(most, 1)));
}

std::vector<Span> spans_of(std::int64_t size, std::int64_t part) {
  std::vector<Span> spans;
  for (std::int64_t begin = 0; begin < size; begin += part)
    spans.push_back({begin, std::min(part, size - begin)});
  return spans;
}

class KeyRanges {
 public:
  KeyRanges(const AttentionPass& op, std::int64_t queries, std::int64_t keys)
      : op_(op), keys_(round_up(keys, key_unit)) {
    if (op.corner == Corner::bottom_right) {
      most_shift_ = keys - (op.query_lengths == Presence::given ? 0 : queries);
      least_shift_ = (op.key_lengths == Presence::given ? 0 : keys) - queries;
    }
    most_shift_ += op.lookahead;
    unit_ = round_up(divide_up(op.window > 0 && least_shift_ + op.lookahead == most_shift_
                                   ? op.window + op.lookahead
                                   : keys,
                               most_key_counts),
                     key_unit);
  }

  Span seen_by(const Span& queries) const {
    if (op_.causal == Presence::absent || op_.query_offsets == Presence::given) return {0, keys_};
    const std::int64_t end = std::min(
        round_up(std::max<std::int64_t>(queries.begin + queries.size + most_shift_, 1), unit_),
        keys_);
    const std::int64_t first = op_.window > 0 ? queries.begin + least_shift_ - op_.window + 1 : 0;
    const std::int64_t begin = std::clamp<std::int64_t>(first, 0, end - 1) / unit_ * unit_;
    return {begin, end - begin};
  }

 private:
  const AttentionPass& op_;
  std::int64_t keys_;
  // How far right of the top-left diagonal the mask's own may lie.
  std::int64_t least_shift_ = 0;
  std::int64_t most_shift_ = 0;
  std::int64_t unit_;
};

}  // namespace

std::vector<AttentionBlock> attention_blocks(const Node& node, std::size_t bytes_per_score,
                                             const Policy& policy) {
  const auto& op = node.get<AttentionPass>();
  const Dims& q = node.inputs[AttentionPass::q].dims;
  const Dims& k = node.inputs[AttentionPass::k].dims;
  const KeyRanges ranges(op, q[2], k[2]);
  // A causal mask is followed in about this many steps. Each has matmuls of its own to plan.
  const std::int64_t causal_steps = policy.sizes() == Sizes::changing ? 4 : 8;
  std::int64_t rows =
      op.causal == Presence::given ? round_up(divide_up(q[2], causal_steps), tile) : q[2];
  if (op.window > 0) rows = std::min(rows, round_up(op.window, tile));
  rows = std::min(rows, q[2]);
  std::int64_t widest = 0;
  for (const Span& queries : spans_of(q[2], rows))
    widest = std::max(widest, ranges.seen_by(queries).size);

  const std::int64_t row_scores = q[1] / k[1] * widest;
  const double all_scores =
      static_cast<double>(k[0] * k[1] * q[2]) * static_cast<double>(row_scores);
  const auto allowed = static_cast<std::int64_t>(std::min(usual_bytes, policy.max_workspace() / 3) /
                                                 bytes_per_score);
  const std::int64_t room =
      std::max({allowed, static_cast<std::int64_t>(all_scores / most_blocks), row_scores});
  if (const std::int64_t fitting = room / row_scores; rows > fitting)
    rows = fitting / (fitting >= tile ? tile : 1) * (fitting >= tile ? tile : 1);
  const std::int64_t heads = room / (rows * row_scores);

  std::vector<AttentionBlock> blocks;
  for (const Span& samples : spans_of(k[0], even_part(k[0], heads / k[1]))) {
    for (const Span& some_heads : spans_of(k[1], even_part(k[1], heads))) {
      for (const Span& queries : spans_of(q[2], rows))
        blocks.push_back({samples, some_heads, queries, ranges.seen_by(queries)});
    }
  }
  return blocks;
}

}  // namespace cudnnkit::detail
