// A convolution with several output channels, descriptor by descriptor, then in other layouts.
//
// Sizes and layout are separate things. Sizes always come in one order:
//
//   x [N, C, H, W]    N images of C channels
//   w [K, C, R, S]    K filters, each across all C channels
//   y [N, K, P, Q]    one output channel for each filter
//
// "NHWC" does not reorder that list. It changes only the strides. Example 2 explains the stages
// that every operation shares; descriptors are named here as they are there.
#include <cstddef>
#include <cudnnkit/cudnnkit.hpp>
#include <iostream>
#include <stdexcept>
#include <string>

#include "support/support.hpp"

namespace ck = cudnnkit;
namespace be = cudnnkit::backend;
using example::cpu::ConvShape;

namespace {

struct Layouts {
  ck::Layout image;
  ck::Layout filter;
};

struct Pointers {
  const float* x;
  const float* w;
  float* y;
};

be::Operation convolution(const ConvShape& shape, const Layouts& layouts) {
  // Three TENSOR_DESCRIPTORs. The layout becomes TENSOR_STRIDES.
  const auto x = be::TensorBuilder{"x", ck::f32, shape.x}.layout(layouts.image).build();
  const auto w = be::TensorBuilder{"w", ck::f32, shape.w}.layout(layouts.filter).build();
  const auto y = be::TensorBuilder{"y", ck::f32, shape.y}.layout(layouts.image).build();

  // CONVOLUTION_DESCRIPTOR holds the geometry: CONVOLUTION_SPATIAL_DIMS, _PRE_PADDINGS,
  // _POST_PADDINGS, _FILTER_STRIDES, _DILATIONS, _CONV_MODE and _COMP_TYPE.
  // OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR joins it to the tensors, through its _X, _W, _Y and
  // _CONV_DESC, and has _ALPHA and _BETA (example 10).
  return be::ConvBuilder::forward(x, w, y, shape.conv).build();
}

void with_builders(const ConvShape& shape, const Layouts& layouts, const Pointers& data) {
  const be::Operation conv = convolution(shape, layouts);
  const be::Handle handle;

  // OPERATIONGRAPH_DESCRIPTOR.
  const be::OperationGraph graph = be::OperationGraphBuilder{handle}.add(conv).build();

  // ENGINEHEUR_DESCRIPTOR, ENGINECFG_DESCRIPTOR and EXECUTION_PLAN_DESCRIPTOR. The default policy
  // passes over engines that would round f32 to TF32, which cuDNN tends to list first.
  const be::ExecutionPlan plan = be::first_plan(graph);

  // VARIANT_PACK_DESCRIPTOR, then cudnnBackendExecute.
  const example::DeviceArray<std::byte> workspace(plan.workspace_size());
  const be::VariantPack pack = be::VariantPackBuilder{plan}
                                   .bind(conv.inputs()[0], data.x)
                                   .bind(conv.inputs()[1], data.w)
                                   .bind(conv.result(), data.y)
                                   .workspace(workspace.data(), workspace.bytes())
                                   .build();
  be::execute(handle, pack);
  example::check_cuda(cudaStreamSynchronize(handle.stream()), "cudaStreamSynchronize");
}

void with_one_call(const ConvShape& shape, const Layouts& layouts, const Pointers& data) {
  ck::Context context;
  const ck::Plan plan = ck::conv(context, ck::view(data.x, shape.x, layouts.image),
                                 ck::view(data.w, shape.w, layouts.filter),
                                 ck::view(data.y, shape.y, layouts.image), shape.conv);
  context.synchronize();
  std::cout << plan.report();
}

// Stores x and w in the given layouts, convolves them, and reads y back in logical order.
template <class Convolve>
void check_conv(const std::string& name, const Convolve& convolve, const ConvShape& shape,
                const Layouts& layouts) {
  const auto x = example::random_tensor(shape.x);
  const auto w = example::random_tensor(shape.w);
  const auto x_gpu = example::to_device<float>(x, layouts.image);
  const auto w_gpu = example::to_device<float>(w, layouts.filter);
  const example::DeviceArray<float> y_gpu(example::count(shape.y));
  convolve(shape, layouts, Pointers{x_gpu.data(), w_gpu.data(), y_gpu.data()});
  example::check_close(name, example::to_host(y_gpu, shape.y, layouts.image),
                       example::cpu::conv(x, w, shape), example::f32_tolerance);
}

// cuDNN reads a filter as KCRS or KRSC, whatever its strides say. Given TensorFlow's order it
// reports success and returns wrong numbers, so the builder refuses.
void builders_refuse(const ConvShape& shape, const Layouts& layouts) {
  try {
    convolution(shape, layouts);
  } catch (const ck::Error& error) {
    if (error.kind() != ck::ErrorKind::invalid_problem) throw;
    std::cout << "The builders refuse HWIO:\n" << error.what() << '\n';
    return;
  }
  throw std::runtime_error("expected the builders to refuse an HWIO filter");
}

}  // namespace

int main() {
  return example::run([] {
    // P = (H + 2 * padding - R) / stride + 1, so a 3x3 filter with padding 1 keeps the size.
    ConvShape shape{{2, 3, 8, 10}, {5, 3, 3, 3}, {2, 5, 8, 10}, ck::Conv{}.padding(1)};
    const Layouts tensorflow{ck::channels_last, ck::hwio};
    builders_refuse(shape, tensorflow);

    example::require_gpu_for({convolution(shape, {ck::packed, ck::packed})});
    check_conv("NCHW", with_builders, shape, {ck::packed, ck::packed});
    check_conv("NHWC", with_builders, shape, {ck::channels_last, ck::channels_last});

    // A one-call function (example 9) accepts any layout: it repacks the filter first, and its
    // report says so.
    check_conv("NHWC with an HWIO filter", with_one_call, shape, tensorflow);

    // What frameworks call convolution is cross-correlation, the default here too. The convolution
    // of signal processing, and of SciPy's convolve, turns the filter by 180 degrees first.
    shape.conv.mode(ck::ConvMode::convolution);
    check_conv("true convolution", with_builders, shape, {ck::packed, ck::packed});
  });
}
