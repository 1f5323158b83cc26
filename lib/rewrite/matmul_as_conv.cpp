#include <algorithm>

#include "core/conv_roles.hpp"
#include "core/names.hpp"
#include "core/strides.hpp"
#include "core/text.hpp"
#include "graph/refs.hpp"
#include "rewrite/staging.hpp"

namespace cudnnkit::detail {
namespace {

// A 1x1 convolution of a [K,C] filter with a C-channel image of N pixels is the matmul
// [K,C] x [C,N]. Its data gradient takes the filter transposed, and its weight gradient sums over
// pixels. With the product also taken as (b' a')', six forms cover the ways operands may lie.
// A batch becomes groups, or the convolution's own batch if it shares the filter.
struct Product {
  Ref left;
  Ref right;
  Ref result;
};

struct Form {
  Op op;
  Dims cost;  // Compared in order; lower is likely faster.
  std::string text;
};

Ref flipped(const Ref& matrix) { return permuted(matrix, {0, 2, 1}); }

std::optional<Ref> as_filter(const Ref& matrix) {
  std::optional<Ref> filter =
      reshaped(matrix, {matrix.dims[0] * matrix.dims[1], matrix.dims[2], 1, 1});
  return filter && has_layout(*filter, packed) ? filter : std::nullopt;
}

std::optional<Ref> as_image(const Ref& matrix, std::int64_t groups) {
  if (overlaps_itself(matrix.dims, matrix.strides)) return std::nullopt;
  return reshaped(matrix, {matrix.dims[0] / groups, groups * matrix.dims[1], 1, matrix.dims[2]});
}

// `filter`, `first` and `second` are the matrices behind w and the two images, input first.
std::optional<Form> form_of(const Op& matmul, OperationKind kind, const Ref& filter,
                            const Ref& first, const Ref& second) {
  const std::int64_t groups = filter.dims[0];
  const std::optional<Ref> w = as_filter(filter);
  const std::optional<Ref> one = as_image(first, groups);
  const std::optional<Ref> other = as_image(second, groups);
  if (!w || !one || !other) return std::nullopt;

  Op op = matmul;
  op.what = {kind, Conv{}.padding({0, 0}).stride({1, 1}).dilation({1, 1}).groups(groups)};
  op.inputs = {*one, kind == OperationKind::wgrad ? *other : *w};
  op.output = kind == OperationKind::wgrad ? *w : *other;
  // People expect a matmul to repeat its bits, which gradient engines often do not.
  op.determinism = Determinism::required;

  const auto both = [&](const Layout& layout) {
    return has_layout(*one, layout) && has_layout(*other, layout);
  };
  const bool favoured = both(suits_tensor_cores(matmul) ? channels_last : packed);
  const bool mixed = !both(packed) && !both(channels_last);
  const char* layout = mixed ? "strided" : both(packed) ? "NCHW" : "NHWC";
  return Form{op,
              {mixed, kind == OperationKind::wgrad, !favoured, kind == OperationKind::dgrad},
              cat("a 1x1 ", name_of(kind), " on ", layout, " data",
                  groups > 1 ? cat(" in ", groups, " groups") : "", ", with no copy")};
}

}  // namespace

std::vector<Rewrite> matmul_as_conv(const Task& task) {
  if (!is_bare(task) || task.kind() != OperationKind::matmul) return {};
  const Op& op = task.head();
  const Product direct{op.inputs[0], op.inputs[1], op.output};
  const Product reversed{flipped(direct.right), flipped(direct.left), flipped(direct.result)};
  std::vector<Form> forms;
  for (const Product& p : {direct, reversed}) {
    const Ref filter = without_repeats(p.left, 1);
    for (auto form : {form_of(op, OperationKind::conv, filter, p.right, p.result),
                      form_of(op, OperationKind::dgrad, flipped(filter), p.right, p.result),
                      form_of(op, OperationKind::wgrad, p.result, flipped(p.right), p.left)}) {
      if (form) forms.push_back(std::move(*form));
    }
  }
  std::stable_sort(forms.begin(), forms.end(), [](const Form& a, const Form& b) {
    return std::lexicographical_compare(a.cost.begin(), a.cost.end(), b.cost.begin(), b.cost.end());
  });
  std::vector<Rewrite> rewrites;
  rewrites.reserve(forms.size());
  for (const Form& form : forms)
    rewrites.push_back({"matmul as convolution", form.text, {{{form.op}}}});
  return rewrites;
}

}  // namespace cudnnkit::detail
