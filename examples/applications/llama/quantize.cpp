#include "quantize.hpp"

#include <cudnnkit/cudnnkit.hpp>

#include "../../support/cuda.hpp"
#include "model.hpp"

namespace llama {
namespace {

namespace ck = cudnnkit;

void fill(ck::Context& context, const example::Tensor& given, example::Tensor& codes,
          example::Tensor& scales) {
  ck::Graph graph;
  const ck::Value weights = graph.input("weights", given.dims, given.type);
  const ck::Quantized quantized = graph.quantize(weights, {1, group_size}, codes.type, scales.type);
  graph.output("codes", quantized.codes, codes.type);
  graph.output("scales", quantized.scales, scales.type);
  const ck::Plan plan = ck::compile(context, graph);  // Matrices of equal sizes share it.
  const std::vector<ck::PlanTensor> tensors = plan.tensors();
  const example::DeviceArray<char> from(given.bytes);
  const example::DeviceArray<char> to_codes(tensors[1].bytes);
  const example::DeviceArray<char> to_scales(tensors[2].bytes);
  plan.run(context,
           {{"weights", from.data()}, {"codes", to_codes.data()}, {"scales", to_scales.data()}});
  context.synchronize();
  codes.bytes = to_codes.download();
  scales.bytes = to_scales.download();
}

}  // namespace

void quantize(example::Tensors& tensors, ck::DataType type, ck::Context* context) {
  example::Tensors all_scales;
  for (auto& [name, tensor] : tensors) {
    if (name.rfind("model.layers.", 0) != 0 || tensor.dims.size() != 2) continue;
    if (tensor.dims[1] % group_size != 0)
      throw std::runtime_error("the rows of " + name + " are not whole groups of " +
                               std::to_string(group_size));
    example::Tensor codes{type, tensor.dims, {}};
    example::Tensor& scales = all_scales[name + scales_ending] = {
        ck::f16, {tensor.dims[0], tensor.dims[1] / group_size}, {}};
    if (context != nullptr) fill(*context, tensor, codes, scales);
    tensor = std::move(codes);
  }
  tensors.merge(all_scales);
}

}  // namespace llama
