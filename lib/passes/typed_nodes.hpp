#pragma once

#include "ir/node.hpp"

namespace cudnnkit::detail {

// Elements begin, begin + step, ... along an axis.
struct Cut {
  std::size_t axis;
  std::int64_t begin;
  std::int64_t size;
  std::int64_t step = 1;
};

// Adds nodes to a graph that has its types, and no layouts yet. Each function returns the result.
class TypedNodes {
 public:
  explicit TypedNodes(Ir& ir) : ir_(ir) {}

  // The node that the following ones stand for, whose layer they get.
  void replace(const Node& node) { layer_ = node.layer; }

  TensorView add(Node node);
  // A node like `model`, with other operands and sizes.
  TensorView like(Node model, TensorViews inputs, const Dims& dims);
  TensorView slice(const TensorView& x, const Cut& cut);
  // Its type is that of the first part.
  TensorView concat(const TensorViews& parts, std::size_t axis);
  // Makes the last node's result this one, through a cast if the types differ.
  void define(const TensorView& result);

 private:
  TensorView fresh(const TensorView& model, const Dims& dims);

  Ir& ir_;
  std::size_t layer_ = 0;
};

}  // namespace cudnnkit::detail
