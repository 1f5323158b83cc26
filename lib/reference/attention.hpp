#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/strides.hpp"
#include "reference/definition.hpp"
#include "reference/dropout.hpp"
#include "reference/sum.hpp"
#include "reference/tolerance.hpp"

// The mathematics of attention, for the whole operation and for each of the library's kernels.
namespace cudnnkit::detail::attention {

using Pass = AttentionPass;
using Line = std::vector<Estimate>;
inline constexpr double infinity = std::numeric_limits<double>::infinity();

// One query of one head.
struct Query {
  std::int64_t sample;
  std::int64_t head;
  std::int64_t position;
  std::int64_t split = 0;

  Dims at(std::int64_t last) const { return {sample, head, position, last}; }
};

// How a kernel's operands and keys differ from those of the whole operation.
struct KernelForm {
  enum class Operands { as_given, with_row_terms };
  Operands operands = Operands::as_given;
  std::int64_t splits = 1;
  std::int64_t run = 1;
  std::optional<std::size_t> score_factors{};  // Which operand they are.
};

class Formulas {
 public:
  Formulas(const Pass& op, const Application& application, KernelForm form = {})
      : op_(op),
        extras_(op.extras()),
        in_(application.operands),
        tolerance_(application.tolerance),
        q_(in_[Pass::q]->dims),
        k_(in_[Pass::k]->dims),
        form_(form) {
    const auto dims = [&](std::size_t operand) { return in_[operand]->dims; };
    samples_ = op.samples(dims);
    k_[2] = op.keys(dims);
  }

  std::int64_t keys() const { return k_[2]; }

  // The largest score, and the softmax's denominator under it.
  Line denominator(const Query& query) const {
    const Line scores = scores_of(query);
    Estimate top{std::max<double>(largest_of(scores), std::numeric_limits<float>::lowest())};
    for (const Estimate& each : scores) top.noise = std::max(top.noise, each.noise);
    Sum sum;
    for (const Estimate& each : scores) sum.add(weight(each, top));
    top.noise += tolerance_ * std::fabs(top.value);
    return {top, sum.result(tolerance_)};
  }

  Line row_terms(const Query& query) const {
    const Estimate statistic = in_[Pass::statistics]->at(query.at(0));
    if (!(std::fabs(statistic.value) >= Pass::coarse_statistic))
      return {row_sum_of(query), statistic, {}, {}};
    const Line parts = denominator(query);
    const auto [total, noise] = std::pair{parts[1].value, parts[1].noise};
    const Estimate exponent =
        total == 0 ? Estimate{} : Estimate{-std::log2(total), 2 * noise / total};
    return {row_sum_of(query), parts[0], exponent, {}};
  }

  // The logarithm of the softmax's denominator.
  Estimate statistic(const Query& query) const { return statistic_of(scores_of(query)); }

  Line output(const Query& query) const {
    const Line weights = weights_of(scores_of(query));
    std::vector<Sum> sums(in_[Pass::v]->dims[3]);
    for (std::int64_t key = 0; key < k_[2]; ++key)
      add_row(sums, dropped(weights[key], query, key), Pass::v, of_key(query, key));
    return results(sums);
  }

  Line query_gradient(const Query& query) const {
    std::vector<Sum> sums(q_[3]);
    const Estimate row_sum = row_sum_of(query);
    for (std::int64_t key = 0; key < k_[2]; ++key)
      add_row(sums, product_gradient(query, key, row_sum), Pass::k, of_key(query, key));
    return results(sums);
  }

  // `index` names a key, and `result` is dk or dv.
  Line key_gradient(const Dims& index, std::size_t result) const {
    std::vector<Sum> sums(in_[result]->dims[3]);
    const std::int64_t group = q_[1] / k_[1];
    for (Query query{index[0], index[1] * group, 0}; query.head < (index[1] + 1) * group;
         ++query.head) {
      for (query.position = 0; query.position < q_[2]; ++query.position) {
        if (!sees(query, index[2])) continue;
        if (result == Pass::dk) {
          add_row(sums, product_gradient(query, index[2], row_sum_of(query)), Pass::q, query.at(0));
        } else {
          add_row(sums, dropped(stored_weight(query, index[2]), query, index[2]), Pass::d_o,
                  query.at(0));
        }
      }
    }
    return results(sums);
  }

  Estimate bias_gradient(const Dims& index, const Dims& bias) const {
    Dims repeats{q_[0], q_[1], q_[2], k_[2]};
    if (element_count(repeats) == 0) return {};
    for (std::size_t axis = 0; axis < 4; ++axis) repeats[axis] /= bias[axis];
    Sum sum;
    Dims step = filled(4, 0);
    do {
      const Query query{index[0] + step[0], index[1] + step[1], index[2] + step[2]};
      sum.add(score_gradient(query, index[3] + step[3], row_sum_of(query)));
    } while (advance(step, repeats));
    return sum.result(tolerance_);
  }

 private:
  static Estimate scaled(const Estimate& x, double factor) {
    return {x.value * factor, x.noise * std::fabs(factor)};
  }

  // Empty for a page that does not exist, which reads as zeros.
  Dims of_key(const Query& query, std::int64_t key) const {
    const std::int64_t head = query.head / (q_[1] / k_[1]);
    if (!extras_.page_table) return {query.sample, head, key, 0};
    const std::int64_t page_size = in_[Pass::k]->dims[2];
    const double page =
        in_[*extras_.page_table]->at(Dims{sample_of(query).index, key / page_size}).value;
    if (page < 0 || page >= static_cast<double>(k_[0])) return {};
    return {static_cast<std::int64_t>(page), head, key % page_size, 0};
  }

  // Of two rows, each given by the index of its first element.
  Estimate dot(std::size_t a, const Dims& in_a, std::size_t b, const Dims& in_b) const {
    if (in_b.empty()) return {};
    Nest nest;
    nest.a_start = in_[a]->broadcast_offset(in_a);
    nest.b_start = in_[b]->broadcast_offset(in_b);
    nest.add({in_[a]->dims[3], in_[a]->strides[3], in_[b]->strides[3]});
    return sum_of_products(*in_[a], *in_[b], nest).result(tolerance_);
  }

  // The factor is an operand of a matmul, and so is rounded to a type that may be as narrow as f16.
  void add_row(std::vector<Sum>& sums, Estimate factor, std::size_t operand,
               const Dims& row) const {
    if ((factor.value == 0 && factor.noise == 0) || row.empty()) return;
    const DataType type = tolerance_ >= error_limit(f16)   ? f16
                          : tolerance_ >= error_limit(f32) ? f32
                                                           : f64;
    factor.noise +=
        std::isinf(rounded(type, 2 * factor.value)) ? infinity : traits_of(type).underflow_step;
    std::int64_t offset = in_[operand]->broadcast_offset(row);
    for (Sum& sum : sums)
      sum.add_product(factor,
                      in_[operand]->at(std::exchange(offset, offset + in_[operand]->strides[3])));
  }

  Line results(const std::vector<Sum>& sums) const {
    Line line;
    for (const Sum& sum : sums) line.push_back(sum.result(tolerance_));
    return line;
  }

  std::int64_t length(const std::optional<std::size_t>& operand, std::int64_t sample,
                      std::int64_t all) const {
    if (!operand) return all;
    const double given = in_[*operand]->at(sample * in_[*operand]->strides[0]).value;
    return given > 0 ? std::llrint(std::min(given, static_cast<double>(all))) : 0;
  }

  struct Range {
    std::int64_t begin = 0;
    std::int64_t end = 0;

    bool holds(std::int64_t i) const { return i >= begin && i < end; }
  };

  struct Sample {
    std::int64_t index = 0;
    Range queries;
    Range keys;
  };

  Range range_of(const std::optional<std::size_t>& offsets,
                 const std::optional<std::size_t>& lengths, std::int64_t sample,
                 std::int64_t all) const {
    const std::int64_t begin = offsets ? length(offsets, sample, all) : 0;
    const std::int64_t end = std::max(begin, offsets ? length(offsets, sample + 1, all) : all);
    return {begin, begin + length(lengths, sample, end - begin)};
  }

  // If the query is in none, one that does not hold it.
  Sample sample_of(const Query& query) const {
    std::int64_t index = query.sample;
    while (extras_.query_offsets && index + 1 < samples_ &&
           length(extras_.query_offsets, index + 1, q_[2]) <= query.position)
      ++index;
    return {index, range_of(extras_.query_offsets, extras_.query_lengths, index, q_[2]),
            range_of(extras_.key_offsets, extras_.key_lengths, index, k_[2])};
  }

  std::int64_t diagonal_of(const Query& query, const Sample& sample) const {
    return query.position + (op_.corner == Corner::bottom_right
                                 ? sample.keys.end - sample.queries.end
                                 : sample.keys.begin - sample.queries.begin);
  }

  bool sees(const Query& query, std::int64_t key) const {
    const Sample sample = sample_of(query);
    if (!sample.keys.holds(key) || !sample.queries.holds(query.position) ||
        key / form_.run % form_.splits != query.split ||
        (extras_.mask && in_[*extras_.mask]->at(query.at(key)).value == 0))
      return false;
    const std::int64_t diagonal = diagonal_of(query, sample);
    return op_.causal == Presence::absent ||
           (key <= diagonal + op_.lookahead && (op_.window == 0 || key > diagonal - op_.window));
  }

  Estimate of_head(std::size_t operand, const Query& query) const {
    return in_[operand]->at(query.head * in_[operand]->strides[0]);
  }

  // Scaled, and under the soft cap.
  Estimate product_of(const Query& query, std::int64_t key) const {
    const Dims key_head{query.sample, query.head / (q_[1] / k_[1]), 0, 0};
    const double factor = form_.score_factors ? in_[*form_.score_factors]->at(key_head).value : 1;
    const Estimate product =
        scaled(dot(Pass::q, query.at(0), Pass::k, of_key(query, key)), op_.scale * factor);
    if (op_.soft_cap == 0) return product;
    const double capped = op_.soft_cap * std::tanh(product.value / op_.soft_cap);
    return {capped, product.noise + tolerance_ * std::fabs(capped)};
  }

  Estimate score(const Query& query, std::int64_t key) const {
    if (!sees(query, key)) return {-infinity};
    const Estimate product = product_of(query, key);
    Estimate bias = extras_.bias ? in_[*extras_.bias]->at(query.at(key)) : Estimate{};
    // A large bias absorbs the last digits of the product, or all of it.
    const double epsilon = tolerance_ < error_limit(f32) && tolerance_ > 0 ? 0x1p-53 : 0x1p-24;
    if (extras_.slopes) {
      const auto distance =
          static_cast<double>(std::abs(key - diagonal_of(query, sample_of(query))));
      const Estimate fall = scaled(of_head(*extras_.slopes, query), distance);
      bias = {bias.value - fall.value,
              std::hypot(bias.noise, fall.noise, 4 * epsilon * fall.value)};
    }
    const double absorbed = std::min(std::fabs(product.value), epsilon * std::fabs(bias.value));
    return {product.value + bias.value, std::hypot(product.noise, bias.noise, absorbed)};
  }

  // The sink comes last.
  Line scores_of(const Query& query) const {
    Line scores;
    for (std::int64_t key = 0; key < k_[2]; ++key) scores.push_back(score(query, key));
    if (extras_.sinks && query.split == 0) scores.push_back(of_head(*extras_.sinks, query));
    return scores;
  }

  static double largest_of(const Line& scores) {
    double largest = -infinity;
    for (const Estimate& each : scores) largest = std::max(largest, each.value);
    return largest;
  }

  // An error in the denominator is one of the scores, and is counted with those.
  static Line weights_of(Line scores) {
    const double largest = largest_of(scores);
    double total = 0;
    for (Estimate& each : scores) total += (each = weight(each, {largest})).value;
    for (Estimate& each : scores) each = total == 0 ? each : scaled(each, 1 / total);
    return scores;
  }

  Estimate statistic_of(const Line& scores) const {
    const double largest = largest_of(scores);
    Sum sum;
    for (const Estimate& each : scores) sum.add(weight(each, {largest}));
    const Estimate total = sum.result(tolerance_);
    return total.value == 0 ? Estimate{-infinity}
                            : Estimate{largest + std::log(total.value),
                                       total.noise / total.value + tolerance_ * std::fabs(largest)};
  }

  static Estimate weight(const Estimate& score, const Estimate& statistic) {
    if (score.value == -infinity) return {};
    const double value = std::exp(score.value - statistic.value);
    return {value, value * std::expm1(std::hypot(score.noise, statistic.noise))};
  }

  bool has_row_terms() const { return form_.operands == KernelForm::Operands::with_row_terms; }

  Estimate stored_weight(const Query& query, std::int64_t key) const {
    if (has_row_terms()) {
      const Estimate raised = weight(score(query, key), in_[Pass::o]->at(query.at(1)));
      return raised.value > 1e30 ? Estimate{raised.value, infinity}
                                 : scaled(raised, std::exp2(in_[Pass::o]->at(query.at(2)).value));
    }
    const Estimate statistic = in_[Pass::statistics]->at(query.at(0));
    if (std::fabs(statistic.value) >= Pass::coarse_statistic)
      return weights_of(scores_of(query))[key];
    // Only a statistic that is not this softmax's own gives a weight far above 1.
    const Estimate given = weight(score(query, key), statistic);
    return given.value > 1e30 ? Estimate{given.value, infinity} : given;
  }

  Estimate dropped(const Estimate& x, const Query& query, std::int64_t key) const {
    if (!extras_.seed) return x;
    const std::int64_t number =
        ((query.sample * q_[1] + query.head) * q_[2] + query.position) * k_[2] + key;
    return survives_dropout(in_[*extras_.seed]->at(0).exact(), number, op_.dropout)
               ? scaled(x, 1 / (1 - op_.dropout))
               : Estimate{};
  }

  Estimate row_sum_of(const Query& query) const {
    if (has_row_terms()) return in_[Pass::o]->at(query.at(0));
    return dot(Pass::d_o, query.at(0), Pass::o, query.at(0));
  }

  Estimate score_gradient(const Query& query, std::int64_t key, const Estimate& row_sum) const {
    if (!sees(query, key)) return {};
    const Estimate of_weight =
        dropped(dot(Pass::d_o, query.at(0), Pass::v, of_key(query, key)), query, key);
    Sum sum;
    sum.add_product(stored_weight(query, key),
                    {of_weight.value - row_sum.value, std::hypot(of_weight.noise, row_sum.noise)});
    return sum.result(0);
  }

  Estimate product_gradient(const Query& query, std::int64_t key, const Estimate& row_sum) const {
    const Estimate of_score = scaled(score_gradient(query, key, row_sum), op_.scale);
    if (op_.soft_cap == 0 || !sees(query, key)) return of_score;
    const Estimate squashed = scaled(product_of(query, key), 1 / op_.soft_cap);
    Sum sum;
    sum.add_product(of_score, {1 - squashed.value * squashed.value, 2 * squashed.noise});
    return sum.result(0);
  }

  const Pass& op_;
  Pass::Extras extras_;
  Operands in_;
  double tolerance_;
  Dims q_;
  Dims k_;  // With all the keys of a sample.
  KernelForm form_;
  std::int64_t samples_ = 0;
};

inline Query query_at(const Dims& index) { return {index[0], index[1], index[2]}; }

}  // namespace cudnnkit::detail::attention
