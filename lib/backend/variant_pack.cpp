#include <algorithm>
#include <cudnnkit/backend/variant_pack.hpp>

#include "backend/descriptor_state.hpp"
#include "backend/launch.hpp"
#include "backend/target_state.hpp"
#include "backend/to_cudnn.hpp"
#include "core/footprint.hpp"
#include "core/limits.hpp"
#include "core/numbers.hpp"
#include "core/text.hpp"
#include "driver/device.hpp"

namespace cudnnkit::backend {
namespace {

using detail::named;

template <class... Parts>
[[noreturn]] void refuse(const Parts&... parts) {
  detail::fail(ErrorKind::invalid_binding, "variant pack: ", parts...);
}

bool contains(const std::vector<Tensor>& tensors, const Tensor& tensor) {
  return std::any_of(tensors.begin(), tensors.end(),
                     [&](const Tensor& each) { return each.raw() == tensor.raw(); });
}

// A tensor in device memory.
struct Bound {
  const Tensor& tensor;
  const void* pointer;

  detail::Footprint footprint() const {
    return {pointer, tensor.type(), tensor.dims(), tensor.strides()};
  }
};

bool is_written(const OperationGraph& graph, const Tensor& tensor) {
  return std::any_of(graph.operations().begin(), graph.operations().end(),
                     [&](const Operation& op) { return contains(op.outputs(), tensor); });
}

// Whether each element is read only to make the output element in the same place.
bool is_read_in_place(const OperationGraph& graph, const Tensor& tensor) {
  return std::all_of(
      graph.operations().begin(), graph.operations().end(), [&](const Operation& op) {
        return op.kind() == OperationKind::pointwise || !contains(op.inputs(), tensor);
      });
}

void check_overlaps(const OperationGraph& graph, const std::vector<Bound>& all) {
  for (const Bound& output : all) {
    if (!is_written(graph, output.tensor)) continue;
    for (const Bound& other : all) {
      if (&other == &output || !may_overlap(output.footprint(), other.footprint())) continue;
      if (coincide(output.footprint(), other.footprint()) && !is_written(graph, other.tensor) &&
          is_read_in_place(graph, other.tensor)) {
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
  std::vector<Tensor> seen;
  std::vector<Bound> on_device;
  std::vector<std::int64_t> ids;
  std::vector<const void*> pointers;
  // cuDNN reads by-value numbers through host pointers at each launch, so the pack owns them.
  const auto numbers = std::make_shared<std::vector<double>>(entries_.size());
  for (const auto& [tensor, pointer, number] : entries_) {
    if (!contains(graph.bound_tensors(), tensor)) {
      refuse(named(tensor), tensor.residence() == Residence::virtual_tensor
                                ? " is virtual, so it has no memory. Do not bind it."
                                : " is not a tensor of this plan's graph.");
    }
    if (contains(seen, tensor)) refuse(named(tensor), " is bound twice.");
    if (number.has_value() != (tensor.residence() == Residence::by_value)) {
      refuse(named(tensor), number ? " is in device memory: use bind, with a pointer."
                                   : " is passed by value: use value, with a number.");
    }
    if (number) {
      double* const slot = &(*numbers)[ids.size()];
      detail::store_number(tensor.type(), *number, slot);
      pointers.push_back(slot);
    } else {
      check_pointer(graph.target(), detail::cat(named(tensor)), pointer, {tensor.alignment()});
      on_device.push_back({tensor, pointer});
      pointers.push_back(pointer);
    }
    seen.push_back(tensor);
    ids.push_back(tensor.id());
  }
  for (const Tensor& tensor : graph.bound_tensors()) {
    if (!contains(seen, tensor)) refuse("the binding of ", named(tensor), " is missing.");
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

  Descriptor pack(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR, "variant pack");
  detail::keep_alive(pack, numbers);
  pack.set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, ids)
      .set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, pointers)
      .set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, workspace_)
      .finalize();
  return {pack, plan_};
}

void execute(const Handle& handle, const VariantPack& pack) {
  const Target& target = pack.plan().config().graph().target();
  if (!target.handle()) {
    detail::fail(ErrorKind::invalid_use, "execute: the plan was made for a description of ",
                 target.device_name(), ", and cannot run. Build its graph with a Handle.");
  }
  if (target.handle()->device() != handle.device()) {
    detail::fail(ErrorKind::invalid_use, "execute: the plan was made for device ",
                 target.handle()->device(), " but the handle is on device ", handle.device(),
                 ". Build a plan for each device.");
  }
  const detail::DeviceScope scope(detail::cuda_context_of(handle));
  detail::launch(handle.raw(), pack.plan(), pack.raw());
}

}  // namespace cudnnkit::backend
