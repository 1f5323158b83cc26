// The patterns of a transformer's layer that passes look for: linear layers of one input, rotary
// embeddings, caches, gates and residuals.
#include <numeric>

#include "core/text.hpp"
#include "generator/draft.hpp"
#include "graph/graph_data.hpp"

namespace cudnnkit::detail {
namespace {

using Mode = PointwiseMode;

class Layer {
 public:
  explicit Layer(Draft& draft)
      : draft_(draft),
        graph_(draft.graph()),
        samples_(draft.between(1, 3)),
        tokens_(draft.pick({1, 1, 2, 5})),
        pairs_(draft.pick({4, 8})),
        is_transposed_(draft.chance(0.6)),
        has_biases_(draft.chance(0.5)) {}

  Term add() {
    const Term x = draft_.input({samples_, tokens_, draft_.pick({8, 12, 32})});
    const Value y = draft_.chance(0.7) ? attention(x.value) : gate(x.value);
    Value sum = graph_.add(linear(y, x.dims()[2]), x.value);
    if (draft_.chance(0.3)) sum = graph_.reshape(sum, {samples_ * tokens_, -1});
    if (draft_.chance(0.3)) draft_.store({sum, 3});
    const Value scale = draft_.parameter({x.dims()[2]}).value;
    return {draft_.chance(0.7) ? graph_.rms_norm(sum, scale) : sum, 3};
  }

 private:
  // Each result is about as large as x.
  Value linear(const Value& x, std::int64_t features) {
    const std::int64_t depth = x.dims()[2];
    const auto constant = [&](const Dims& dims) {
      return graph_.constant(cat("linear ", ++constants_), dims);
    };
    const Value weights = is_transposed_ ? graph_.transpose(constant({features, depth}))
                                         : constant({depth, features});
    const Value product = graph_.matmul(x, weights);
    return has_biases_ && draft_.chance(0.9) ? graph_.bias(product, constant({features})) : product;
  }

  Value gate(const Value& x) {
    std::vector<Value> halves;
    if (draft_.chance(0.7)) {
      halves = {linear(x, 16)};
      halves.push_back(linear(x, 16));
    } else {
      halves =
          graph_.split(graph_.mul(graph_.tanh(linear(x, 32)), draft_.number().value), -1, {16, -1});
    }
    const Value opening = draft_.chance(0.7) ? graph_.silu(halves[0]) : graph_.hardswish(halves[0]);
    return graph_.mul(graph_.mul(opening, halves[1]), graph_.literal(0.125));
  }

  Value heads(const Value& x, std::int64_t count) {
    const Value y = graph_.reshape(linear(x, count * 2 * pairs_), {samples_, tokens_, count, -1});
    return graph_.transpose(y, {0, 2, 1, 3});
  }

  Value turned(const Value& x) {
    const std::int64_t spelling = draft_.between(0, 3);
    const Dims dims{tokens_, spelling == 0 ? 2 * pairs_ : draft_.chance(0.8) ? pairs_ : pairs_ - 1};
    const Value cosines = graph_.mul(draft_.input(dims).value, graph_.literal(0.25));
    const Value sines = graph_.mul(draft_.input(dims).value, graph_.literal(0.25));
    if (spelling > 0)
      return graph_.rope(x, cosines, sines,
                         spelling == 1 ? RopePairs::neighbours : RopePairs::halves);
    const std::vector<Value> halves = graph_.split(x, -1, {pairs_, pairs_});
    const Value kept = graph_.mul(x, cosines);
    return graph_.add(
        kept,
        graph_.mul(graph_.concat({graph_.pointwise(Mode::neg, halves[1]), halves[0]}, -1), sines));
  }

  Value attention(const Value& x) {
    constexpr std::int64_t page_size = 4;
    constexpr std::int64_t pages = 2;
    const std::int64_t key_heads = draft_.between(1, 2);
    const Value q = turned(heads(x, key_heads * draft_.between(1, 2)));
    const Value position =
        draft_.whole_numbers({draft_.chance(0.7) ? samples_ : 1}, 0, pages * page_size - tokens_);
    Attention options;
    if (draft_.chance(0.4)) {
      std::vector<double> numbers(samples_ * pages);
      std::iota(numbers.rbegin(), numbers.rend(), 1);
      options.paged(
          with_sample(graph_, graph_.input("pages", {samples_, pages}, DataType::int32), numbers));
    }
    const auto cached = [&](const char* name, const Value& rows) {
      const std::optional<Value>& table = options.page_table();
      const Value cache = graph_.input(name, {table ? samples_ * pages + 1 : samples_, key_heads,
                                              table ? page_size : pages * page_size, 2 * pairs_});
      Value all = table ? graph_.write_slice(cache, rows, 2, position, *table)
                        : graph_.write_slice(cache, rows, 2, position);
      if (draft_.chance(0.8)) graph_.update(cache, all);
      return all;
    };
    const Value k = cached("keys", turned(heads(x, key_heads)));
    const Value v = cached("values", heads(x, key_heads));
    const Value o = graph_.transpose(graph_.attention(q, k, v, options).o, {0, 2, 1, 3});
    return graph_.mul(graph_.reshape(o, {samples_, tokens_, -1}), graph_.literal(0.25));
  }

  Draft& draft_;
  Graph& graph_;
  std::int64_t samples_;
  std::int64_t tokens_;
  std::int64_t pairs_;
  bool is_transposed_;
  bool has_biases_;
  int constants_ = 0;
};

}  // namespace

Term transformer_layer(Draft& draft) { return Layer(draft).add(); }

}  // namespace cudnnkit::detail
