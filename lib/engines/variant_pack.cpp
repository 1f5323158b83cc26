#include <algorithm>
#include <cudnnkit/backend/variant_pack.hpp>

#include "backend/descriptor_state.hpp"
#include "backend/graph_state.hpp"
#include "backend/target_state.hpp"
#include "backend/tensor_memory.hpp"
#include "backend/tensor_state.hpp"
#include "backend/to_cudnn.hpp"
#include "core/footprint.hpp"
#include "core/limits.hpp"
#include "core/numbers.hpp"
#include "core/text.hpp"
#include "driver/device.hpp"
#include "engines/launch.hpp"

namespace cudnnkit::backend {
namespace {

using detail::named;

template <class... Parts>
[[noreturn]] void refuse(const Parts&... parts) {
  detail::fail(ErrorKind::invalid_binding, "variant pack: ", parts...);
}

const char* why_not_bound(const Tensor& tensor) {
  if (tensor.residence() == Residence::virtual_tensor)
    return " is virtual, so it has no memory. Do not bind it.";
  if (detail::state_of(tensor).transpose_of)
    return " came from Tensor::transposed. Bind the tensor that it shows.";
  return detail::is_bound(tensor) ? " is not a tensor of this plan's graph."
                                  : " is fixed or in the workspace. Do not bind it.";
}

// A tensor in device memory.
struct Bound {
  const Tensor& tensor;
  const void* pointer;

  detail::Footprint footprint() const {
    return {pointer, tensor.type(), tensor.dims(), tensor.strides()};
  }
};

void check_overlaps(const OperationGraph& graph, const std::vector<Bound>& all) {
  for (const Bound& output : all) {
    if (!detail::is_written(graph.operations(), output.tensor)) continue;
    for (const Bound& other : all) {
      if (&other == &output || !may_overlap(output.footprint(), other.footprint())) continue;
      if (coincide(output.footprint(), other.footprint()) &&
          !detail::is_written(graph.operations(), other.tensor) &&
          detail::may_overwrite(graph.operations(), output.tensor, other.tensor)) {
        continue;
      }
      refuse("the output ", named(output.tensor), " overlaps ", named(other.tensor),
             " in memory. Give it memory of its own.");
    }
  }
}

void check_workspace_apart(const void* pointer, std::size_t bytes, const std::vector<Bound>& all) {
  const Dims elements{static_cast<std::int64_t>(detail::divide_up(bytes, size_of(f16)))};
  const Dims strides{1};
  for (const Bound& other : all) {
    if (!may_overlap({pointer, f16, elements, strides}, other.footprint())) continue;
    refuse("the workspace overlaps ", named(other.tensor),
           " in memory. Give it memory of its own.");
  }
}

void check_pointer(const Target& target, const std::string& what, const void* pointer,
                   detail::Alignment alignment) {
  std::string fault;
  if (const auto& handle = target.handle()) {
    fault = detail::pointer_fault(pointer, {handle->device(), alignment, handle->stream()});
  } else {
    fault = detail::address_fault(pointer, alignment);
  }
  if (!fault.empty()) refuse(what, " ", fault);
}

}  // namespace

VariantPack VariantPackBuilder::build() const {
  const OperationGraph& graph = plan_.config().graph();
  std::vector<Bound> on_device;
  std::vector<void*> bound(graph.bound_tensors().size());
  // cuDNN reads by-value numbers through host pointers at each launch, so the pack owns them.
  const auto numbers = std::make_shared<std::vector<double>>(bound.size());

  for (const auto& [tensor, pointer, number, memory] : entries_) {
    const std::optional<std::size_t> at = detail::position_of(tensor, graph.bound_tensors());
    if (!at) refuse(named(tensor), why_not_bound(tensor));
    if (bound[*at] != nullptr) refuse(named(tensor), " is bound twice.");
    if (number.has_value() != (tensor.residence() == Residence::by_value)) {
      refuse(named(tensor), number ? " is in device memory: use bind, with a pointer."
                                   : " is passed by value: use value, with a number.");
    }
    if (number) {
      bound[*at] = &(*numbers)[*at];
      detail::store_number(tensor.type(), *number, bound[*at]);
    } else {
      if (memory == Memory::read_only && detail::is_written(graph.operations(), tensor))
        refuse(named(tensor), " is written, but its pointer is const.");
      check_pointer(graph.target(), detail::cat(named(tensor)), pointer, {tensor.alignment()});
      // The sizes of any other overstate its memory.
      if (detail::is_plainly_strided(tensor)) on_device.push_back({tensor, pointer});
      bound[*at] = const_cast<void*>(pointer);
    }
  }
  for (std::size_t i = 0; i < bound.size(); ++i) {
    if (bound[i] == nullptr)
      refuse("the binding of ", named(graph.bound_tensors()[i]), " is missing.");
  }
  check_overlaps(graph, on_device);
  if (workspace_bytes_ < plan_.workspace_size()) {
    refuse("the workspace is too small: the plan needs ",
           detail::bytes_text(plan_.workspace_size()), " and got ", workspace_bytes_,
           ". Allocate workspace_size() bytes.");
  }
  if (plan_.workspace_size() > 0) {
    check_pointer(graph.target(), "the workspace", workspace_,
                  {detail::useful_alignment, detail::Alignment::Of::workspace});
    check_workspace_apart(workspace_, plan_.workspace_size(), on_device);
  }

  const detail::PackLayout& layout = detail::layout_of(plan_);
  std::vector<void*> pointers;
  layout.fill(bound, workspace_, pointers);
  Descriptor pack(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR, "variant pack");
  detail::keep_alive(pack, numbers);
  pack.set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, layout.ids())
      .set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, pointers)
      .set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, workspace_)
      .finalize();
  return {pack, plan_};
}

}  // namespace cudnnkit::backend
