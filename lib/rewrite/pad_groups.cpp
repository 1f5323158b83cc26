// A grouped convolution on copies whose groups zeros fill to a width that the engines take as it
// is. They would make such copies themselves, at a small part of the bandwidth.

#include "core/limits.hpp"
#include "core/strides.hpp"
#include "core/text.hpp"
#include "core/types.hpp"
#include "engines/roofline.hpp"
#include "ops/conv.hpp"
#include "ops/pointwise.hpp"
#include "ops/unfold.hpp"
#include "rewrite/staging.hpp"

namespace cudnnkit::detail {
namespace {

// The axis along which a tensor's groups follow each other.
enum GroupAxis : std::size_t { of_filter = 0, of_image = 1 };

// Pads the tensors of one region. Each method returns false if it cannot.
class Padder {
 public:
  Padder(const Situation& situation, std::int64_t groups, std::int64_t width)
      : staging_(situation.region, situation.buffers),
        buffers_(situation.buffers),
        groups_(groups),
        width_(width) {}

  bool pad_operand(std::size_t i, GroupAxis axis) {
    const TensorView given = staging_.tensor(i);
    const Dims dims = padded(given.dims, axis);
    if (dims == given.dims && has_layout(given, channels_last)) return true;
    if (element_count(dims) > max_int32) return false;
    const TensorView copy = staging_.stand_in(i, given.type, dims, channels_last.strides(dims));
    const std::int64_t used = given.dims[1] / groups_;
    if (dims == given.dims) {
      staging_.replace(i, copy, copy, given);
    } else if (axis == of_image && given.strides[1] != 1 &&
               used % (2 * aligned_length(given.type)) == 0) {
      // Unfold would read the planes an element at a time, where a copy turns whole tiles. But a
      // copy is slower still if it writes only a part of each 32 bytes.
      const TensorView whole = by_group(copy, axis);
      staging_.before(
          {{copy_node(new_literal(buffers_, 0), sliced(whole, 2, used, width_ - used))}});
      staging_.replace(i, copy, sliced(whole, 2, 0, used), by_group(given, axis));
    } else {
      const std::optional<TensorView> source = as_image(given, axis);
      if (!source) return false;
      staging_.before({{{std::make_shared<Unfold>(2), {*source}, {as_image(copy, axis).value()}}}});
      staging_.tensor(i) = copy;
    }
    return true;
  }

  bool pad_result(GroupAxis axis) {
    const TensorView given = staging_.tensor(2);
    const Dims dims = padded(given.dims, axis);
    if (dims == given.dims && has_layout(given, channels_last)) return true;
    if (element_count(dims) > max_int32) return false;
    const Dims strides = channels_last.strides(dims);
    staging_.cut_after_head(
        dims, strides,
        {by_group(given, axis).dims, inserted(strides, axis, width_ * strides[axis])});
    return true;
  }

  Rewrite finish() {
    return staging_.finish("pad groups", cat("zeros make groups of ", width_, " channels"));
  }

 private:
  Dims padded(Dims dims, GroupAxis axis) const {
    dims[1] = width_;
    dims[axis] = groups_ * width_;
    return dims;
  }

  // With an axis for the groups, before that of a group's channels.
  TensorView by_group(const TensorView& view, GroupAxis axis) const {
    Dims dims = view.dims;
    dims[axis] /= groups_;
    return reshaped(view, inserted(dims, axis, groups_)).value();
  }

  // As an image whose channels are those of one group, for Unfold to pad. Empty if the spatial axes
  // cannot be taken as one.
  std::optional<TensorView> as_image(const TensorView& view, GroupAxis axis) const {
    Dims dims = sublist(by_group(view, axis).dims, 0, 3);
    dims.push_back(element_count(sublist(view.dims, 2, view.dims.size())));
    const std::optional<TensorView> merged = reshaped(view, dims);
    if (!merged) return std::nullopt;
    return permuted(*merged, {0, 2, 1, 3});
  }

  Staging staging_;
  Buffers& buffers_;
  std::int64_t groups_;
  std::int64_t width_;
};

}  // namespace

Rewrites rewrite::pad_groups(const Situation& situation) {
  const Region& region = situation.region;
  const Node& head = region.head();
  const auto* const op = head.as<Convolution>();
  const bool is_wgrad = region.kind() == OperationKind::wgrad;
  if (op == nullptr || op->geometry.groups() == 1 || op->beta != 0 ||
      !is_real(head.inputs[0].type) || !suits_tensor_cores(head) ||
      (is_wgrad && !is_unfused(region)))
    return {};
  const std::int64_t groups = op->geometry.groups();
  const Dims& w = conv_tensors(head).w.dims;
  const std::optional<std::int64_t> width = native_group_width(w[1], w[0] / groups);
  if (!width || is_native_group(w[1], w[0] / groups)) return {};

  Padder padder(situation, groups, *width);
  if (!padder.pad_operand(0, of_image) || !padder.pad_operand(1, is_wgrad ? of_image : of_filter) ||
      !padder.pad_result(is_wgrad ? of_filter : of_image))
    return {};
  return {padder.finish()};
}

}  // namespace cudnnkit::detail
