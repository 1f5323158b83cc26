// Each 1x1 convolution that computes a rank-3 matmul in place.
// A 1x1 convolution of a [K,C] filter with a C-channel image of N pixels is the matmul
// [K,C] x [C,N]. Its data gradient takes the filter transposed, and its weight gradient sums over
// pixels. With the product also taken as (b' a')', six forms cover the ways operands may lie.
// A batch becomes groups, or the convolution's own batch if it shares the filter.

#include <algorithm>

#include "core/strides.hpp"
#include "core/text.hpp"
#include "core/types.hpp"
#include "ops/conv.hpp"
#include "rewrite/staging.hpp"

namespace cudnnkit::detail {
namespace {

struct Form {
  Region region;
  Dims cost;  // Compared in order; lower is likely faster.
  std::string text;
};

TensorView flipped(const TensorView& matrix) { return permuted(matrix, {0, 2, 1}); }

// The same region with every matrix transposed: (a b)' = b' a'.
Region flipped(Region region) {
  for_each_view(region.nodes, [](TensorView& view) { view = flipped(view); });
  std::swap(region.nodes[0].inputs[0], region.nodes[0].inputs[1]);
  return region;
}

std::optional<TensorView> as_filter(const TensorView& matrix) {
  std::optional<TensorView> filter =
      reshaped(matrix, {matrix.dims[0] * matrix.dims[1], matrix.dims[2], 1, 1});
  return filter && has_layout(*filter, packed) ? filter : std::nullopt;
}

std::optional<TensorView> as_image(const TensorView& matrix, std::int64_t groups) {
  if (overlaps_itself(matrix.dims, matrix.strides)) return std::nullopt;
  return reshaped(matrix, {matrix.dims[0] / groups, groups * matrix.dims[1], 1, matrix.dims[2]});
}

// `filter`, `first` and `second` are the matrices behind w and the two images, input first.
std::optional<Form> form_of(const Region& region, OperationKind kind, const TensorView& filter,
                            const TensorView& first, const TensorView& second) {
  const Node& matmul = region.head();
  const std::int64_t groups = filter.dims[0];
  const std::optional<TensorView> w = as_filter(filter);
  const std::optional<TensorView> one = as_image(first, groups);
  const std::optional<TensorView> other = as_image(second, groups);
  if (!w || !one || !other) return std::nullopt;

  const TensorView& result = kind == OperationKind::wgrad ? *w : *other;
  std::optional<Region> out = reshape_results(region, result.dims);
  if (!out) return std::nullopt;
  Node& node = out->nodes[0];
  node.op = std::make_shared<Convolution>(
      kind, Conv{}.padding({0, 0}).stride({1, 1}).dilation({1, 1}).groups(groups));
  node.inputs = {*one, kind == OperationKind::wgrad ? *other : *w};
  // People expect a matmul to repeat its bits, which gradient engines often do not.
  node.determinism = Determinism::required;

  const auto both = [&](const Layout& layout) {
    return has_layout(*one, layout) && has_layout(*other, layout);
  };
  const bool favoured = both(suits_tensor_cores(matmul) ? channels_last : packed);
  const bool mixed = !both(packed) && !both(channels_last);
  const char* layout = mixed ? "strided" : both(packed) ? "NCHW" : "NHWC";
  return Form{*out,
              {mixed, kind == OperationKind::wgrad, !favoured, kind == OperationKind::dgrad},
              cat("a 1x1 ", name_of(kind), " on ", layout, " data",
                  groups > 1 ? cat(" in ", groups, " groups") : "", ", with no copy")};
}

}  // namespace

Rewrites rewrite::matmul_as_conv(const Situation& situation) {
  const Region& given = situation.region;
  if (given.kind() != OperationKind::matmul) return {};
  // An f32 matmul has strategies of its own, which need it alone.
  if (!is_unfused(given) && (!is_half(given.head().inputs[0].type) || writes_of(given).size() > 1))
    return {};
  std::vector<Form> forms;
  const auto offer = [&](std::optional<Form> form) {
    if (form) forms.push_back(std::move(*form));
  };
  for (const Region& region : {given, flipped(given)}) {
    const TensorView& left = region.head().inputs[0];
    const TensorView& right = region.head().inputs[1];
    const TensorView filter = without_repeats(left, 1);
    offer(form_of(region, OperationKind::conv, filter, right, region.result()));
    if (!is_unfused(region)) continue;
    offer(form_of(region, OperationKind::dgrad, flipped(filter), right, region.result()));
    offer(form_of(region, OperationKind::wgrad, region.result(), flipped(right), left));
  }
  std::stable_sort(forms.begin(), forms.end(), [](const Form& a, const Form& b) {
    return std::lexicographical_compare(a.cost.begin(), a.cost.end(), b.cost.begin(), b.cost.end());
  });
  Rewrites rewrites;
  for (const Form& form : forms)
    rewrites.push_back({"matmul as convolution", form.text, {form.region}});
  return rewrites;
}

}  // namespace cudnnkit::detail
