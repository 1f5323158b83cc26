#include <cudnnkit/backend/random.hpp>
#include <limits>
#include <utility>

#include "backend/attention_graph.hpp"
#include "core/names.hpp"
#include "core/strides.hpp"
#include "core/types.hpp"

namespace cudnnkit::detail {
namespace {

using backend::PointwiseBuilder;
using backend::Tensor;
using backend::TensorBuilder;
using Mode = PointwiseMode;

Tensor passing(const std::string& name, DataType type, const Dims& dims) {
  return TensorBuilder(name, type, dims).make_virtual().build();
}

Tensor number(const std::string& name, double value, DataType type = f32) {
  return fixed_number(name, type, 4, value);
}

}  // namespace

// `type` is that of the result. Where it is f32, f64 data gives f64.
Tensor AttentionGraph::step(Mode mode, const std::vector<Tensor>& operands, DataType type) {
  const Tensor y = passing(name_of(mode), type == f32 ? compute_type(given_.q.type()) : type,
                           operands[0].dims());
  PointwiseBuilder builder(mode, operands, y);
  if (!is_real(type)) builder.compute_type(type);
  operations_.push_back(builder.build());
  return y;
}

Tensor AttentionGraph::index(const Tensor& scores, std::int64_t axis) {
  Tensor y = passing(axis == 2 ? "query index" : "key index", DataType::int32, scores.dims());
  operations_.push_back(PointwiseBuilder(Pointwise(Mode::index).axis(axis), {scores}, y)
                            .compute_type(DataType::int32)
                            .build());
  return y;
}

Tensor AttentionGraph::reduced(ReduceMode mode, const Tensor& x, const Tensor& y) {
  operations_.push_back(backend::ReduceBuilder(mode, x, y).build());
  return y;
}

Tensor AttentionGraph::product(const Tensor& a, const Tensor& b, const Tensor& c,
                               const Overrides& overrides) {
  backend::MatmulBuilder builder(a, b, c);
  if (overrides.rows) builder.rows(*overrides.rows);
  if (overrides.columns) builder.columns(*overrides.columns);
  if (overrides.depth) builder.depth(*overrides.depth);
  operations_.push_back(builder.share_heads().build());
  return c;
}

// The transpose, in the type of the data.
Tensor AttentionGraph::swapped(const Tensor& x) {
  const Dims order{0, 1, 3, 2};
  TensorBuilder builder(x.name() + " transposed", given_.q.type(), permuted(x.dims(), order));
  if (x.ragged_offsets() != nullptr) builder.ragged(*x.ragged_offsets());
  Tensor y = builder.strides(permuted(x.strides(), order)).make_virtual().build();
  operations_.push_back(backend::ReshapeBuilder(x, y).build());
  return y;
}

Tensor AttentionGraph::loaded(const Tensor& pages, const Tensor& table, Orientation orientation) {
  const Dims dims{given_.q.dims()[0], pages.dims()[1], score_dims()[3], pages.dims()[3]};
  const Dims order = orientation == Orientation::columns ? Dims{0, 1, 3, 2} : iota(4);
  Tensor y = TensorBuilder(pages.name() + " gathered", pages.type(), permuted(dims, order))
                 .strides(permuted(packed.strides(dims), order))
                 .make_virtual()
                 .build();
  operations_.push_back(backend::PagedLoadBuilder(pages, table, *given_.key_lengths, y).build());
  return y;
}

Tensor AttentionGraph::scores(const Tensor& transposed_keys) {
  const DataType type = compute_type(given_.q.type());
  const Tensor raw = product(given_.q, transposed_keys, passing("scores", type, score_dims()),
                             {given_.query_lengths, given_.key_lengths, {}});
  return biased(step(Mode::mul, {raw, number("scale", scale(), type)}));
}

// With the soft cap, the bias and ALiBi.
Tensor AttentionGraph::biased(Tensor scores) {
  const DataType type = compute_type(given_.q.type());
  if (given_.soft_cap) {
    const Tensor limit = number("soft cap", *given_.soft_cap, type);
    over_cap_ = step(Mode::div, {scores, limit});
    scores = step(Mode::mul, {step(Mode::tanh, {*over_cap_}), limit});
  }
  if (given_.bias) scores = step(Mode::add, {scores, *given_.bias});
  if (!given_.slopes) return scores;
  const Tensor diagonal = along_diagonal(index(scores, 2), Mode::add, Mode::sub);
  const Tensor past = step(Mode::sub, {index(scores, 3), diagonal}, DataType::int32);
  return step(Mode::add, {scores, step(Mode::mul, {past, *given_.slopes})});
}

// Moves an index by the difference of the lengths, if the diagonal ends at the bottom right.
Tensor AttentionGraph::along_diagonal(Tensor index, Mode with_keys, Mode with_queries) {
  if (given_.causal == Corner::top_left) return index;
  const auto length = [&](const OptionalTensor& given, const char* name, std::size_t axis) {
    return given ? *given : number(name, static_cast<double>(score_dims()[axis]), DataType::int32);
  };
  index = step(with_keys, {index, length(given_.key_lengths, "keys", 3)}, DataType::int32);
  return step(with_queries, {index, length(given_.query_lengths, "queries", 2)}, DataType::int32);
}

Tensor AttentionGraph::masked(Tensor scores) {
  const auto keep_where = [&](const Tensor& condition) {
    scores =
        step(Mode::select,
             {scores, number("masked score", -std::numeric_limits<double>::infinity()), condition});
  };
  const auto test = [&](Mode mode, const Tensor& a, const Tensor& b) {
    return step(mode, {a, b}, DataType::boolean);
  };
  if (given_.key_lengths) {
    const Tensor is_query = test(Mode::less, index(scores, 2), *given_.query_lengths);
    const Tensor is_key = test(Mode::less, index(scores, 3), *given_.key_lengths);
    keep_where(test(Mode::logical_and, is_query, is_key));
  }
  if (given_.causal) {
    Tensor last_key = along_diagonal(index(scores, 2), Mode::add, Mode::sub);
    if (given_.lookahead > 0) {
      const Tensor ahead =
          number("lookahead", static_cast<double>(given_.lookahead), DataType::int32);
      last_key = step(Mode::add, {last_key, ahead}, DataType::int32);
    }
    keep_where(test(Mode::greater_equal, last_key, index(scores, 3)));
  }
  if (given_.window) {
    const Tensor query = index(scores, 2);
    const Tensor window = number("window", static_cast<double>(*given_.window), DataType::int32);
    const Tensor reach = step(Mode::add, {index(scores, 3), window}, DataType::int32);
    keep_where(test(Mode::greater, along_diagonal(reach, Mode::sub, Mode::add), query));
  }
  return scores;
}

Tensor AttentionGraph::dropout_mask() {
  Tensor mask =
      given_.dropout_mask ? *given_.dropout_mask : passing("dropout mask", f32, score_dims());
  operations_.push_back(backend::RandomBuilder::bernoulli(1 - given_.dropout, mask)
                            .seed(*given_.seed)
                            .offset(*given_.offset)
                            .build());
  return mask;
}

void AttentionGraph::forward() {
  const DataType data = given_.q.type();
  const DataType wide = compute_type(data);
  const Tensor keys = given_.k_table ? loaded(given_.k, *given_.k_table, Orientation::columns)
                                     : given_.k.transposed();
  const Tensor s = masked(scores(keys));
  const Tensor largest = reduced(ReduceMode::max, s, passing("largest score", wide, row_dims()));
  const Tensor raised = step(Mode::exp, {step(Mode::sub, {s, largest})});
  const Tensor total = reduced(ReduceMode::sum, raised, passing("total", wide, row_dims()));

  // cuDNN finds no engine without these two, even if nothing reads the statistics.
  const Tensor logarithm = step(Mode::log, {total});
  const Tensor statistics = given_.statistics
                                ? *given_.statistics
                                : TensorBuilder("statistics", wide, row_dims()).discard().build();
  operations_.push_back(PointwiseBuilder(Mode::add, {largest, logarithm}, statistics).build());

  Tensor weights = step(Mode::div, {raised, total}, given_.dropout > 0 ? f32 : data);
  if (given_.dropout > 0) {
    weights = step(Mode::mul, {weights, dropout_mask()});
    weights = step(Mode::mul, {weights, number("dropout scale", 1 / (1 - given_.dropout))}, data);
  }
  const Tensor values =
      given_.v_table ? loaded(given_.v, *given_.v_table, Orientation::rows) : given_.v;
  product(weights, values, given_.o, {given_.query_lengths, {}, given_.key_lengths});
}

// gradient = the transpose of `weights` by `other`, summed over the heads that share one of its
// own.
void AttentionGraph::key_gradient(const Tensor& weights, const Tensor& other,
                                  const Tensor& gradient) {
  Dims dims = gradient.dims();
  dims[1] = weights.dims()[1];
  const bool shared = dims != gradient.dims();
  const Tensor each_head =
      shared ? passing(gradient.name() + " by head", given_.q.type(), dims) : gradient;
  product(swapped(weights), other, each_head, {given_.key_lengths, {}, given_.query_lengths});
  if (shared)
    operations_.push_back(
        backend::ReduceBuilder(ReduceMode::sum, each_head, gradient).share_heads().build());
}

void AttentionGraph::backward() {
  const auto& [d_o, dq, dk, dv] = *given_.gradients;
  const DataType data = given_.q.type();
  const DataType wide = compute_type(data);
  const OptionalTensor mask = given_.dropout > 0 ? OptionalTensor(dropout_mask()) : std::nullopt;
  const Tensor dropout_scale = number("dropout scale", 1 / (1 - given_.dropout));

  const Tensor dot = reduced(ReduceMode::sum, step(Mode::mul, {d_o, given_.o}),
                             passing("d_o by o", wide, row_dims()));
  const Tensor row_sums = TensorBuilder("row sums", wide, row_dims()).in_workspace().build();
  operations_.push_back(
      PointwiseBuilder(Mode::mul, {dot, number("share kept", 1 - given_.dropout)}, row_sums)
          .build());

  const Tensor keys = given_.k.transposed();
  const Tensor weights =
      step(Mode::exp, {masked(step(Mode::sub, {scores(keys), *given_.statistics}))});
  key_gradient(mask ? step(Mode::mul, {step(Mode::mul, {weights, *mask}), dropout_scale}) : weights,
               d_o, dv);

  Tensor ds = product(d_o, given_.v.transposed(), passing("weight gradient", wide, score_dims()),
                      {given_.query_lengths, given_.key_lengths, {}});
  if (mask) ds = step(Mode::mul, {ds, *mask});
  ds = step(Mode::mul, {step(Mode::sub, {ds, row_sums}), weights});
  if (mask) ds = step(Mode::mul, {ds, dropout_scale});
  if (given_.bias_gradient) reduced(ReduceMode::sum, ds, *given_.bias_gradient);
  if (over_cap_) ds = step(Mode::tanh_backward, {ds, *over_cap_});
  ds = step(Mode::mul, {ds, number("scale", scale(), wide)}, data);
  key_gradient(ds, given_.q, dk);

  // Written straight from the matmul, dq has no atomic additions. A bias gradient needs that form.
  const bool direct = given_.determinism == Determinism::required || given_.bias_gradient;
  const Tensor sums =
      direct ? dq : TensorBuilder("dq sums", wide, dq.dims()).in_workspace().build();
  product(ds, swapped(keys), sums, {given_.query_lengths, {}, given_.key_lengths});
  if (!direct) operations_.push_back(PointwiseBuilder(Mode::identity, {sums}, dq).build());
}

void AttentionGraph::describe(backend::Operation& operation,
                              std::shared_ptr<const AttentionPattern> pattern) const {
  OperationState state = *state_of(operation);
  state.pattern = std::move(pattern);
  AttentionTraits& traits = state.attention.emplace();
  traits.is_causal = given_.causal.has_value();
  if (given_.inputs == AttentionSettings::Inputs::as_given) {
    const std::int64_t spare_keys = score_dims()[3] - score_dims()[2];
    traits.may_read_hidden_keys =
        given_.key_lengths || given_.block_mask || given_.modifier ||
        (given_.causal == Corner::top_left && spare_keys > given_.lookahead) ||
        (given_.window && spare_keys >= *given_.window);
    if (given_.bias) traits.bias = given_.bias->type();
  }
  Access::state(operation) = std::make_shared<const OperationState>(std::move(state));
}

std::vector<backend::Operation> AttentionGraph::composite() {
  given_.gradients ? backward() : forward();
  const auto pattern =
      std::make_shared<const AttentionPattern>(AttentionPattern{given_, operations_.size()});
  for (backend::Operation& operation : operations_) describe(operation, pattern);
  return std::move(operations_);
}

}  // namespace cudnnkit::detail

namespace cudnnkit::backend {

std::vector<Operation> AttentionBuilder::build() const {
  return detail::AttentionGraph(settings_).composite();
}

}  // namespace cudnnkit::backend
