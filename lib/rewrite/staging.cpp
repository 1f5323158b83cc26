#include "rewrite/staging.hpp"

#include <algorithm>

#include "core/conv_roles.hpp"
#include "core/limits.hpp"
#include "core/strides.hpp"
#include "core/text.hpp"
#include "driver/versions.hpp"
#include "engines/engine_rules.hpp"
#include "ops/pointwise.hpp"

namespace cudnnkit::detail {

TensorView Staging::distinct(std::size_t i) {
  const TensorView& view = tensor(i);
  return region_.kind() == OperationKind::matmul ? without_repeats(view, view.dims.size() - 2)
                                                 : view;
}

TensorView Staging::stand_in(std::size_t i, DataType type, const Dims& dims, const Dims& strides) {
  const TensorView& original = tensor(i);
  const auto make = i < 2 && is_fixed(original.role) ? new_cached : new_temporary;
  return make(buffers_, buffers_[original.buffer].name + "'", type, dims, strides);
}

void Staging::replace(std::size_t i, const TensorView& replacement, const TensorView& window,
                      const TensorView& original) {
  if (i < 2) {
    before_.push_back(copy_region(original, window));
  } else {
    after_.push_back(copy_region(window, original));
  }
  tensor(i) = replacement;
}

void Staging::stage(std::size_t i, DataType type, const Dims& strides) {
  const TensorView original = distinct(i);
  const TensorView copy = stand_in(i, type, original.dims, strides);
  replace(i, broadcast(copy, tensor(i).dims), copy, original);
}

void Staging::cut_after_head(const Dims& dims, const Dims& strides) {
  cut_after_head(dims, strides, {head().result().dims, strides});
}

void Staging::cut_after_head(const Dims& dims, const Dims& strides, const StridedDims& window) {
  Region rest =
      window.dims == head().result().dims ? region_ : reshape_results(region_, window.dims).value();
  const TensorView old = rest.head().result();
  const bool is_stored = region_.stores(old);
  const DataType type = head().may_round_to.value_or(old.type);
  const TensorView whole = new_temporary(buffers_, buffers_[old.buffer].name + "'",
                                         is_stored ? old.type : type, dims, strides);
  TensorView corner = whole;
  corner.dims = window.dims;
  corner.strides = window.strides;

  if (is_stored) {
    rest.nodes.front() = copy_node(corner, old);
  } else {
    rest.nodes.erase(rest.nodes.begin());
    rest.forwarded.erase(std::find(rest.forwarded.begin(), rest.forwarded.end(), old.buffer));
    for_each_view(rest.nodes, [&](TensorView& view) {
      if (view.buffer == old.buffer) view = corner;
    });
  }
  after_.push_back(std::move(rest));
  region_ = {{head()}};
  head().result() = whole;
}

Rewrite Staging::finish(std::string name, std::string reason) {
  Rewrite rewrite{std::move(name), std::move(reason), std::move(before_)};
  rewrite.regions.push_back(std::move(region_));
  rewrite.regions.insert(rewrite.regions.end(), after_.begin(), after_.end());
  return rewrite;
}

ConvTensors conv_tensors(const Node& conv) {
  const ConvRoles roles = conv_roles(conv.kind().value());
  const auto tensor = [&](std::size_t i) -> const TensorView& {
    return i < 2 ? conv.inputs[i] : conv.result();
  };
  return {tensor(roles.x), tensor(roles.w), tensor(roles.y)};
}

bool has_whole_rows(const Region& matmul) {
  const TensorViews& operands = matmul.head().inputs;
  const auto is_whole = [&](const TensorView& matrix) {
    return has_whole_rows(operands[0].type, matrix.dims, matrix.strides);
  };
  return is_whole(operands[0]) && is_whole(operands[1]) && is_whole(matmul.result());
}

Layout natural_layout(const Node& product) {
  return is_conv(product.kind()) ? conv_layout_of(product.inputs[0]) : packed;
}

Dims as_one_batch(const Dims& dims) {
  const std::size_t rank = dims.size();
  return {element_count(sublist(dims, 0, rank - 2)), dims[rank - 2], dims[rank - 1]};
}

bool is_huge(const Node& product) {
  const auto huge = [](const TensorView& view) { return element_count(view.dims) > max_int32; };
  return huge(product.inputs[0]) || huge(product.inputs[1]) || huge(product.result());
}

bool repeats_product(const Node& product) {
  const Dims& dims = product.result().dims;
  return product.kind() == OperationKind::matmul && dims.size() == 3 && dims[0] > 1 &&
         product.inputs[0].strides[0] == 0 && product.inputs[1].strides[0] == 0;
}

bool lacks_type(ComputeCapability card, const Node& product) {
  return product.inputs[0].type == bf16 && before_ampere(card);
}

Rewrite in_f32(const Situation& situation) {
  const Node& head = situation.region.head();
  Staging staging(situation.region, situation.buffers);
  for (std::size_t i = 0; i < 3; ++i) {
    if (staging.tensor(i).type == f32) continue;
    staging.stage(i, f32, natural_layout(head).strides(staging.distinct(i).dims));
  }
  staging.head().precision = before_ampere(situation.card) ? Precision::exact : Precision::tf32;
  staging.head().may_round_to.reset();
  return staging.finish("widen", cat("f32 copies of the ", head.inputs[0].type, " operands"));
}

std::optional<Region> reshape_results(Region region, const Dims& dims) {
  for (std::size_t i = 0; i < region.nodes.size(); ++i) {
    Node& node = region.nodes[i];
    if (!region.stores(node.result())) node.result().strides = packed.strides(node.result().dims);
    const std::optional<TensorView> output = reshaped(node.result(), dims);
    if (!output) return std::nullopt;
    node.result() = *output;
    if (i == 0) continue;
    for (TensorView& input : node.inputs) {
      const auto producer = producer_of(region, i, input);
      const std::optional<TensorView> shown =
          producer ? region.nodes[*producer].result() : reshaped(input, dims);
      if (!shown) return std::nullopt;
      input = *shown;
    }
  }
  return region;
}

}  // namespace cudnnkit::detail
