// Every operation of a graph reads the contents from before any `update`. So the backward pass
// sees the old weights whatever the order here, and the formulas can be written as they stand.
// The pointwise operations on one parameter become one kernel.
#include "optimizer.hpp"

#include <cmath>
#include <cstddef>
#include <string>

namespace mnist {
namespace {

namespace ck = cudnnkit;
using ck::PointwiseMode;
using ck::Value;

Value add_state(ck::Graph& g, Optimizer& optimizer, const std::string& name, const ck::Dims& dims) {
  optimizer.state.push_back(g.input(name, dims));
  return optimizer.state.back();
}

void add_sgd(ck::Graph& g, Optimizer& optimizer, const std::vector<Parameter>& parameters,
             const std::vector<Value>& gradients) {
  constexpr double momentum = 0.9;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const Value& w = parameters[i].value;
    const Value old_velocity = add_state(g, optimizer, parameters[i].name + ".velocity", w.dims());
    const Value velocity = g.add(g.mul(old_velocity, g.literal(momentum)), gradients[i]);
    g.update(old_velocity, velocity);
    g.update(w, g.sub(w, g.mul(velocity, optimizer.rate)));
  }
}

void add_adam(ck::Graph& g, Optimizer& optimizer, const std::vector<Parameter>& parameters,
              const std::vector<Value>& gradients) {
  constexpr double mean_decay = 0.9, square_decay = 0.999, epsilon = 1e-8;
  const auto running_average = [&](const std::string& name, const ck::Dims& dims, double decay,
                                   const Value& sample) {
    const Value old = add_state(g, optimizer, name, dims);
    Value average = g.add(g.mul(old, g.literal(decay)), g.mul(sample, g.literal(1 - decay)));
    g.update(old, average);
    return average;
  };

  // An average that starts at 0 falls short by a factor of 1 - decay^steps. The count of steps
  // lives on the device: as a scalar, a CUDA graph would freeze it.
  const Value old_steps = add_state(g, optimizer, "steps", ck::Dims{1});
  const Value steps = g.add(old_steps, g.literal(1));
  g.update(old_steps, steps);
  const auto shortfall = [&](double decay) {
    const Value power = g.pointwise(PointwiseMode::exp, g.mul(steps, g.literal(std::log(decay))));
    return g.sub(g.literal(1), power);
  };
  const Value mean_shortfall = shortfall(mean_decay);
  const Value square_shortfall = shortfall(square_decay);

  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const std::string& name = parameters[i].name;
    const Value& w = parameters[i].value;
    const Value& dw = gradients[i];
    const Value mean = running_average(name + ".mean", w.dims(), mean_decay, dw);
    const Value square = running_average(name + ".square", w.dims(), square_decay, g.mul(dw, dw));
    const Value size = g.pointwise(PointwiseMode::sqrt, g.div(square, square_shortfall));
    const Value direction = g.div(g.div(mean, mean_shortfall), g.add(size, g.literal(epsilon)));
    g.update(w, g.sub(w, g.mul(direction, optimizer.rate)));
  }
}

}  // namespace

double default_rate(Method method) { return method == Method::sgd ? 0.03 : 0.002; }

Optimizer add_optimizer(ck::Graph& graph, Method method, const std::vector<Parameter>& parameters,
                        const std::vector<Value>& gradients) {
  Optimizer optimizer{graph.scalar("rate"), {}};
  if (method == Method::sgd) {
    add_sgd(graph, optimizer, parameters, gradients);
  } else {
    add_adam(graph, optimizer, parameters, gradients);
  }
  return optimizer;
}

}  // namespace mnist
