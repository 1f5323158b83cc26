#include "plan/case_of_region.hpp"

#include <map>

#include "core/conv_roles.hpp"
#include "core/limits.hpp"
#include "core/names.hpp"
#include "core/text.hpp"
#include "ops/conv.hpp"
#include "ops/pointwise.hpp"
#include "ops/pool.hpp"
#include "ops/reduce.hpp"

namespace cudnnkit::detail {
namespace {

std::string crossed(const Dims& dims) {
  std::vector<std::string> parts;
  for (const std::int64_t size : dims) parts.push_back(cat(size));
  return join(parts, "x");
}

class CaseWriter {
 public:
  explicit CaseWriter(const Region& region) : region_(region), head_(region.head()) {}

  std::string line() {
    if (!region_.kind() || writes_of(region_).size() != 1) return {};
    text_ = name_of(*region_.kind());
    if (!add_head()) return {};
    std::vector<std::string> items;
    for (std::size_t i = head_.as<Elementwise>() != nullptr ? 0 : 1; i < region_.nodes.size();
         ++i) {
      items.push_back(add_pointwise(i));
      if (items.back().empty()) return {};
    }
    if (!items.empty()) add("then", join(items, ","));
    add("dtype", head_.inputs[0].type);
    add("precision", name_of(head_.precision));
    return text_;
  }

 private:
  template <class Value>
  void add(const std::string& key, const Value& value) {
    text_ += cat(" ", key, "=", value);
  }

  void add_storage(const std::string& name, const TensorView& view) {
    if (!has_layout(view, packed)) add(name + ".strides", crossed(view.strides));
    if (view.type != head_.inputs[0].type) add(name + ".dtype", view.type);
    if (alignment_of(view) < useful_alignment)
      add(name + ".offset", alignment_of(view) / size_of(view.type));
  }

  void add_tensor(const std::string& name, const TensorView& view) {
    add(name, crossed(view.dims));
    add_storage(name, view);
  }

  template <class Geometry>
  void add_window(const Geometry& geometry) {
    add("pad", crossed(geometry.padding()));
    if (geometry.post_padding() != geometry.padding())
      add("pad.post", crossed(geometry.post_padding()));
    add("stride", crossed(geometry.stride()));
    add("dilation", crossed(geometry.dilation()));
  }

  void add_convolution(const Convolution& conv) {
    const TensorViews views{head_.inputs[0], head_.inputs[1], region_.result()};
    const ConvRoles roles = conv_roles(conv.direction);
    add_tensor("x", views[roles.x]);
    add_tensor("w", views[roles.w]);
    add_storage("y", views[roles.y]);
    add_window(conv.geometry);
    if (conv.geometry.groups() != 1) add("groups", conv.geometry.groups());
    if (conv.geometry.mode() == ConvMode::convolution) add("flip", 1);
    if (conv.alpha != 1) add("alpha", exact_text(conv.alpha));
    if (conv.beta != 0) add("beta", exact_text(conv.beta));
  }

  void add_pooling(const Pooling& pool) {
    add_tensor("x", pool.is_forward() ? head_.inputs[0] : region_.result());
    add_storage("y", pool.is_forward() ? region_.result() : head_.inputs[0]);
    if (!pool.is_forward()) add_storage("dx", region_.result());
    add("window", crossed(pool.geometry.window()));
    add_window(pool.geometry);
    add("mode", name_of(pool.geometry.mode()));
  }

  void add_reduction(const Reduction& reduction) {
    Dims axes;
    for (std::size_t axis = 0; axis < head_.result().dims.size(); ++axis) {
      if (head_.result().dims[axis] == 1) axes.push_back(static_cast<std::int64_t>(axis));
    }
    add_tensor("x", head_.inputs[0]);
    add_storage("y", region_.result());
    add("axes", crossed(axes));
    add("mode", name_of(reduction.mode));
  }

  bool add_head() {
    if (const auto* const conv = head_.as<Convolution>()) {
      add_convolution(*conv);
    } else if (const auto* const pool = head_.as<Pooling>()) {
      if (pool->yields == Pooling::Yield::indices) return false;
      add_pooling(*pool);
    } else if (const auto* const reduction = head_.as<Reduction>()) {
      add_reduction(*reduction);
    } else if (head_.kind() == OperationKind::matmul) {
      add_tensor("a", head_.inputs[0]);
      add_tensor("b", head_.inputs[1]);
      add_storage("c", region_.result());
    } else if (head_.as<Elementwise>() != nullptr && in_memory(head_.inputs[0].role)) {
      add_tensor("x", head_.inputs[0]);
      add_storage("y", region_.result());
    } else {
      return false;
    }
    return true;
  }

  // Returns its item for `then`, or nothing if there is none.
  std::string add_pointwise(std::size_t i) {
    const Node& node = region_.nodes[i];
    const auto* const op = node.as<Elementwise>();
    if (op == nullptr || !is_plain(node, op->function.mode())) return {};
    const std::string mode = name_of(op->function.mode());
    std::optional<std::size_t> running;
    std::size_t others = 0;
    for (std::size_t k = 0; k < node.inputs.size(); ++k) {
      const std::optional<std::size_t> producer = producer_of(region_, i, node.inputs[k]);
      if (!running && (i == 0 || producer == i - 1)) {
        running = k;
        continue;
      }
      if (producer) return {};
      if (!in_memory(node.inputs[k].role))
        return op->function.mode() == PointwiseMode::mul ? "scalar" : "";
      const std::string stem = others++ == 0 ? mode : "condition";
      const int use = ++uses_[stem];
      add_storage(use == 1 ? stem : cat(stem, "_", use), node.inputs[k]);
    }
    if (!running) return {};
    return *running == 0 ? mode : cat(mode, "@", *running + 1);
  }

  const Region& region_;
  const Node& head_;
  std::string text_;
  std::map<std::string, int> uses_;  // Operands of one name are numbered from the second on.
};

}  // namespace

std::string case_line_of(const Region& region) { return CaseWriter(region).line(); }

}  // namespace cudnnkit::detail
