// The builders of tensors and of operation graphs.

#include "bind.hpp"
#include "core/text.hpp"

namespace cudnnkit::python {
namespace {

using namespace backend;
using In = const Tensor&;

void bind_tensor(nb::module_& module) {
  bind_enum<Residence>(module, "Residence", {"device", "virtual_tensor", "by_value"});
  bind_enum<Reordering>(module, "Reordering", {"none", "int8x32", "f16x16", "f8_128x4"});
  Class<Tensor> tensor(module, "Tensor");
  Class<Operation>(module, "Operation")
      .property("inputs", &Operation::inputs)
      .property("outputs", &Operation::outputs)
      .property("result", &Operation::result)
      .property("kind", &Operation::kind);
  tensor.def("transposed", &Tensor::transposed)
      .property("name", &Tensor::name)
      .property("id", &Tensor::id)
      .property("type", &Tensor::type)
      .property("dims", &Tensor::dims)
      .property("strides", &Tensor::strides)
      .property("alignment", &Tensor::alignment)
      .property("residence", &Tensor::residence)
      .property("number", &Tensor::number)
      .def(
          "__repr__",
          [](In self) { return detail::cat("<", self.name(), " ", self.type(), self.dims(), ">"); })
      .construct<const Operation&>("operation"_a);
  nb::implicitly_convertible<Operation, Tensor>();

  Class<Output>(module, "Output")
      .construct<>()
      .construct<DataType>("type"_a)
      .construct<In>("tensor"_a);
  nb::implicitly_convertible<DataType, Output>();
  nb::implicitly_convertible<Tensor, Output>();
}

void bind_tensor_builder(nb::module_& module) {
  using B = TensorBuilder;
  const auto alike = [](const std::string& name, nb::handle like) {
    const ReadOnlyArray array = array_of(like, name);
    const Storage storage = storage_of(array);
    return B(name, storage.type().value(), dims_of(array))
        .layout(storage.layout())
        .alignment(storage.alignment());
  };
  Class<B>(module, "TensorBuilder")
      .construct<std::string, DataType, const Dims&>("name"_a, "type"_a, "dims"_a)
      .construct<const Value&>("value"_a)
      .init(+alike, "name"_a, nb::kw_only(), "like"_a,
            "With the sizes, type, strides and alignment of a tensor.")
      .setter("layout", &B::layout, "layout"_a)
      .setter("strides", &B::strides, "strides"_a)
      .setter("alignment", &B::alignment, "bytes"_a)
      .setter("id", &B::id, "id"_a)
      .setter("make_virtual", &B::make_virtual)
      .setter("by_value", &B::by_value)
      .setter("fixed", &B::fixed, "number"_a)
      .setter("compiled_in", &B::compiled_in, "number"_a)
      .setter("discard", &B::discard)
      .setter("in_workspace", &B::in_workspace)
      .setter("vectorized", &B::vectorized, "axis"_a, "count"_a)
      .setter("reordering", &B::reordering, "value"_a)
      .setter("ragged", &B::ragged, "offsets"_a, "unit"_a = 1)
      .def("build", &B::build);
}

void bind_target(nb::module_& module) {
  Class<HoldingHandle>(module, "Handle")
      .construct<const nb::object&>("stream"_a.none() = nb::none())
      .property("device", [](const HoldingHandle& self) { return self.handle.device(); });
  Class<Target>(module, "Target")
      .construct<const HoldingHandle&>("handle"_a)
      .construct<const DeviceProfile&>("profile"_a)
      .property("device_name", &Target::device_name);
  nb::implicitly_convertible<HoldingHandle, Target>();
  nb::implicitly_convertible<DeviceProfile, Target>();

  Class<DeviceProperties>(module, "DeviceProperties").def("profile", &DeviceProperties::profile);
  Class<DevicePropertiesBuilder>(module, "DevicePropertiesBuilder")
      .init(
          +[](const HoldingHandle& held) { return DevicePropertiesBuilder(held.handle); },
          "handle"_a)
      .def("build", &DevicePropertiesBuilder::build);
}

void bind_operation_graph(nb::module_& module) {
  Class<KernelCache>(module, "KernelCache")
      .construct<>()
      .def_static("from_json", &KernelCache::from_json, "json"_a)
      .def("json", &KernelCache::json);
  Class<OperationGraph>(module, "OperationGraph")
      .property("target", &OperationGraph::target)
      .property("operations", &OperationGraph::operations)
      .property("bound_tensors", &OperationGraph::bound_tensors)
      .property("engine_count", &OperationGraph::engine_count);
  using B = OperationGraphBuilder;
  Class<B>(module, "OperationGraphBuilder")
      .construct<Target>("target"_a)
      .setter("add", overload<B, const Operation&>(&B::add), "operation"_a)
      .setter("add", overload<B, const std::vector<Operation>&>(&B::add), "operations"_a)
      .setter("dynamic_shapes", &B::dynamic_shapes)
      .setter("kernel_cache", &B::kernel_cache, "cache"_a)
      .setter("sm_count", &B::sm_count, "count"_a)
      .setter("shared_memory", &B::shared_memory, "bytes"_a)
      .def("build", &B::build);
}

}  // namespace

void bind_tensor_builders(nb::module_& backend) {
  bind_tensor(backend);
  bind_tensor_builder(backend);
  bind_target(backend);
  bind_operation_graph(backend);
}

}  // namespace cudnnkit::python
