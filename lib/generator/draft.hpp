#pragma once

#include <cudnnkit/graph.hpp>
#include <initializer_list>
#include <vector>

#include "check/random.hpp"

namespace cudnnkit::detail {

struct Term {
  Value value;
  double size = 1;  // About how large its elements are.

  const Dims& dims() const { return value.dims(); }
};

// A random graph under construction. Draw at most once in the arguments of any one call, since
// compilers evaluate them in different orders.
class Draft {
 public:
  explicit Draft(std::uint64_t seed);

  Graph& graph() { return graph_; }
  bool chance(double probability) { return random_.chance(probability); }
  std::int64_t between(std::int64_t low, std::int64_t high) { return random_.between(low, high); }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return random_.pick(choices);
  }

  // Sometimes 0, often 1, a prime or a multiple of 8.
  std::int64_t size(std::int64_t most);
  // With at most `elements` elements.
  Dims shape(std::size_t rank, std::int64_t elements);
  Dims permutation(std::size_t rank);
  // Sizes that broadcast to `dims`.
  Dims broadcastable(const Dims& dims);

  Term input(const Dims& dims);
  // A weight or a statistic: nearly always a constant, and often in f32.
  Term parameter(const Dims& dims);
  // A new input, or sometimes an earlier term of these sizes.
  Term operand(const Dims& dims);
  // A scalar or literal from 0.5 to 1.5.
  Term number();
  // An int32 or int64 input of whole numbers from `low` to `high`.
  Value whole_numbers(const Dims& dims, std::int64_t low, std::int64_t high);
  Value booleans(const Dims& dims);
  // Scaled, if need be, to a size of about 1.
  Term tamed(const Term& term);
  void remember(const Term& term) { terms_.push_back(term); }
  Term earlier();
  // As an output, an update or an accumulation. Returns what may stand for the term.
  Term store(const Term& term);

 private:
  enum class Use { read, written };

  Layout layout(const Dims& dims, Use use);
  Storage storage(const Dims& dims, Use use);
  std::string name(const char* stem);
  Value update_target(const Dims& dims);

  Random random_;
  DataType type_;
  Graph graph_;
  // Plain graphs reach cuDNN's own fusions, and wild ones the fallbacks.
  double wildness_;
  double mixed_types_;
  double empty_sizes_;
  bool channels_last_;
  bool multiples_of_8_;
  int names_ = 0;
  std::vector<Term> terms_;
  std::vector<Value> updatable_;
};

// Each adds an operation on the term, or returns it as it is if its sizes do not allow one.
Term add_matmul(Draft& draft, const Term& term);
Term add_conv(Draft& draft, const Term& term);
Term add_dgrad(Draft& draft, const Term& term);
Term add_wgrad(Draft& draft, const Term& term);
Term add_pool(Draft& draft, const Term& term);
Term add_pointwise(Draft& draft, const Term& term);
// Bias, scale and activation, as they follow a layer.
Term add_epilogue(Draft& draft, const Term& term);
// An inference batch norm, in one of its spellings.
Term add_norm(Draft& draft, const Term& term);
// Any norm by its own statistics, and sometimes its gradients.
Term add_training_norm(Draft& draft, const Term& term);
Term add_attention(Draft& draft, const Term& term);
// One of the operations that choose or move elements.
Term add_movement(Draft& draft, const Term& term);
// Each starts a graph: a matmul by quantized weights, and a grouped matmul or its gradient.
Term quantized_matmul(Draft& draft);
Term grouped_matmul(Draft& draft);
// Half of a transformer's layer, with its residual and its norm.
Term transformer_layer(Draft& draft);
// Convolutions that are large enough for their layouts to be chosen together.
Term residual_block(Draft& draft);

}  // namespace cudnnkit::detail
