// The operations of the builders that go before attention, or make it up.
#include <cmath>
#include <limits>

#include "core/types.hpp"
#include "ops/decomposition.hpp"

namespace cudnnkit::detail {

using Mode = PointwiseMode;

std::optional<Decomposition::Lengths> Decomposition::lengths_of(const OptionalTensor& queries,
                                                                const OptionalTensor& keys,
                                                                std::int64_t samples) {
  if (!keys) return std::nullopt;
  const auto each = [&](const Tensor& tensor) {
    Value given = stored(tensor);
    if (tensor.dims()[0] == samples) return given;
    const Value ends = graph_.slice(given, 0, 1, samples + 1);
    return graph_.sub(ends, graph_.slice(given, 0, 0, samples));
  };
  return Lengths{each(queries.value()), each(*keys)};
}

Value Decomposition::past_diagonal(const Value& scores, Corner corner,
                                   const std::optional<Lengths>& lengths) {
  const Value key = graph_.pointwise(Pointwise(Mode::index).axis(3), scores);
  Value past = graph_.sub(key, graph_.pointwise(Pointwise(Mode::index).axis(2), scores));
  if (corner == Corner::top_left) return past;
  return graph_.sub(past, lengths ? graph_.sub(lengths->keys, lengths->queries)
                                  : graph_.literal(scores.dims()[3] - scores.dims()[2]));
}

void Decomposition::define_statistics(const RowOutputs& outputs, const Value& natural) {
  if (!outputs.statistics) return;
  define(*outputs.statistics, outputs.log_base == backend::LogBase::e
                                  ? natural
                                  : graph_.div(natural, graph_.literal(std::log(2.0))));
}

Value Decomposition::softmax_of(const Value& x, const OptionalTensor& sinks,
                                const RowOutputs& outputs) {
  const double lowest = compute_type_ == f64 ? std::numeric_limits<double>::lowest()
                                             : std::numeric_limits<float>::lowest();
  const Value wide = graph_.cast(x, compute_type(compute_type_));
  Value largest = graph_.reduce(ReduceMode::max, wide, {3});
  if (sinks) largest = graph_.pointwise(Mode::max, largest, value(*sinks));
  const Value shift = graph_.pointwise(Mode::max, largest, graph_.literal(lowest));
  const auto raised = [&](const Value& scores) {
    return graph_.pointwise(Mode::exp, graph_.sub(scores, shift));
  };
  const Value terms = raised(wide);
  Value total = graph_.reduce(ReduceMode::sum, terms, {3});
  if (sinks) total = graph_.add(total, raised(value(*sinks)));
  if (outputs.maxima) define(*outputs.maxima, largest);
  if (outputs.sums) define(*outputs.sums, total);
  define_statistics(outputs, graph_.add(largest, graph_.pointwise(Mode::log, total)));
  // The total is 0, or else at least the 1 of the largest.
  return graph_.div(terms, graph_.pointwise(Mode::max, total, graph_.literal(1)));
}

void Decomposition::add(const backend::SoftmaxBuilder& softmax) {
  const Value x = value(softmax.x_);
  const bool is_plain = !softmax.sinks_ && operation_->outputs().size() == 1;
  define(result(), is_plain ? graph_.softmax(x, 3)
                            : softmax_of(x, softmax.sinks_,
                                         {softmax.maxima_, softmax.sums_, softmax.statistics_,
                                          softmax.log_base_}));
}

void Decomposition::add(const backend::BandMaskBuilder& mask) {
  const Value x = value(mask.x_);
  const Value past = past_diagonal(x, mask.corner_,
                                   lengths_of(mask.query_lengths_, mask.key_lengths_, x.dims()[0]));
  const Value is_kept = mask.side_ == backend::BandMaskBuilder::Side::left
                            ? graph_.pointwise(Mode::greater, past, graph_.literal(-mask.keys_))
                            : graph_.pointwise(Mode::less_equal, past, graph_.literal(mask.keys_));
  define(result(), graph_.pointwise(Mode::select, x, graph_.literal(mask.fill_), is_kept));
}

void Decomposition::add(const backend::RopeBuilder& rope) {
  const Value x = value(rope.x_);
  const std::int64_t half = rope.angles_.dims()[3] / 2;
  const std::int64_t first = x.dims()[3] - 2 * half;
  const Value angles = graph_.reshape(graph_.slice(value(rope.angles_), 3, 0, half), {-1, half});
  const Value cosine = graph_.mul(graph_.pointwise(Mode::cos, angles), graph_.literal(rope.scale_));
  // The gradient turns the other way.
  const Value sine =
      graph_.mul(graph_.pointwise(Mode::sin, angles),
                 graph_.literal(rope.kind_ == OperationKind::rope ? rope.scale_ : -rope.scale_));
  const Value wide = graph_.cast(graph_.slice(x, 3, first, x.dims()[3]), compute_type(x.type()));
  const Value turned = graph_.rope(wide, cosine, sine);
  if (first == 0) return define(result(), turned);
  const Value kept = graph_.mul(graph_.slice(x, 3, 0, first), graph_.literal(rope.scale_));
  define(result(), graph_.concat({kept, turned}, 3));
}

}  // namespace cudnnkit::detail
