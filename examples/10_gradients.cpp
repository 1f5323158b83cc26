// The gradients of a convolution, and accumulating them with alpha and beta.
//
// Names always come from the forward pass, y = conv(x, w), even when data flows backwards. A "d"
// in front means the gradient of the loss with respect to that tensor, which has its sizes:
//
//   dy                  arrives from the layer above
//   dx = dgrad(dy, w)   goes to the layer below
//   dw = wgrad(x, dy)   goes to the optimiser
//
// So dy is an input and dx is an output, and all three take the forward padding and stride.
#include <cstddef>
#include <cstdint>
#include <cudnnkit/cudnnkit.hpp>

#include "support/support.hpp"

namespace ck = cudnnkit;
using example::check_close, example::f32_tolerance, example::to_device, example::to_host;

namespace {

// With stride 2, a width of 9 or of 10 gives the same y. That is why dgrad must be told the sizes
// of dx, and cannot work them out.
example::cpu::ConvShape conv_shape() {
  return {{4, 3, 10, 10}, {8, 3, 3, 3}, {4, 8, 5, 5}, ck::Conv{}.padding(1).stride(2)};
}

struct Layer {
  example::cpu::ConvShape shape = conv_shape();
  example::HostTensor x = example::random_tensor(shape.x);
  example::HostTensor w = example::random_tensor(shape.w);
  example::HostTensor dy = example::random_tensor(shape.y);
  example::DeviceArray<float> x_gpu = to_device<float>(x);
  example::DeviceArray<float> w_gpu = to_device<float>(w);
  example::DeviceArray<float> dy_gpu = to_device<float>(dy);
};

void both_gradients(ck::Context& context, const Layer& layer) {
  const auto& shape = layer.shape;
  const ck::View x = ck::view(layer.x_gpu.data(), shape.x);
  const ck::View w = ck::view(layer.w_gpu.data(), shape.w);
  const ck::View dy = ck::view(layer.dy_gpu.data(), shape.y);
  const example::DeviceArray<float> dx(example::count(shape.x));
  const example::DeviceArray<float> dw(example::count(shape.w));

  ck::dgrad(context, dy, w, ck::view(dx.data(), shape.x), shape.conv);
  ck::wgrad(context, x, dy, ck::view(dw.data(), shape.w), shape.conv);

  check_close("dx", to_host(dx, shape.x), example::cpu::dgrad(layer.dy, layer.w, shape),
              f32_tolerance);
  check_close("dw", to_host(dw, shape.w), example::cpu::wgrad(layer.x, layer.dy, shape),
              f32_tolerance);
}

// output = alpha * result + beta * output. dw is a sum over the batch, so a batch too large for
// memory can go through in parts. Here alpha turns the sum into a mean.
void mean_over_parts(ck::Context& context, const Layer& layer) {
  constexpr std::int64_t parts = 2;
  const auto& shape = layer.shape;
  const double alpha = 1 / static_cast<double>(shape.x[0]);
  ck::Dims x_part = shape.x, y_part = shape.y;
  x_part[0] = y_part[0] = shape.x[0] / parts;

  // dw starts as NaN. With beta 0 the old contents are never read, so it needs no clearing.
  const example::DeviceArray<float> dw(example::count(shape.w));
  for (std::int64_t part = 0; part < parts; ++part) {
    const float* x = layer.x_gpu.data() + part * ck::element_count(x_part);
    const float* dy = layer.dy_gpu.data() + part * ck::element_count(y_part);
    const double beta = part == 0 ? 0 : 1;
    ck::wgrad(context, ck::view(x, x_part), ck::view(dy, y_part), ck::view(dw.data(), shape.w),
              shape.conv, ck::Policy{}, ck::Blend{alpha, beta});
  }

  auto mean = example::cpu::wgrad(layer.x, layer.dy, shape);
  for (double& value : mean.values) value *= alpha;
  check_close("dw accumulated in parts", to_host(dw, shape.w), mean, f32_tolerance);
}

constexpr double rate = 0.1;

// In a Graph the same blend is `accumulate`. With a negative alpha and w as the output, it is a
// whole step of gradient descent, and dw needs no buffer of the caller's.
ck::Graph descent(const example::cpu::ConvShape& shape) {
  ck::Graph graph;
  const auto x = graph.input("x", shape.x);
  const auto dy = graph.input("dy", shape.y);
  const auto w = graph.input("w", shape.w);
  graph.accumulate(w, graph.wgrad(x, dy, shape.w, shape.conv), -rate, 1);
  return graph;
}

void descend_in_place(ck::Context& context, const Layer& layer) {
  const auto& shape = layer.shape;
  const auto w_gpu = to_device<float>(layer.w);
  const ck::Plan plan = ck::compile(context, descent(shape));
  plan.run(context, {{"x", layer.x_gpu.data()}, {"dy", layer.dy_gpu.data()}, {"w", w_gpu.data()}});

  auto stepped = layer.w;
  const auto dw = example::cpu::wgrad(layer.x, layer.dy, shape);
  for (std::size_t i = 0; i < dw.values.size(); ++i) stepped.values[i] -= rate * dw.values[i];
  check_close("w after one step", to_host(w_gpu, shape.w), stepped, f32_tolerance);
}

}  // namespace

int main() {
  return example::run([] {
    example::require_gpu_for(descent(conv_shape()));
    ck::Context context;
    const Layer layer;
    both_gradients(context, layer);
    mean_over_parts(context, layer);
    descend_in_place(context, layer);
  });
}
