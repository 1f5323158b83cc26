// A gradient predicts how fast the loss changes along any direction. Moving a whole parameter
// along a random one tests all of its elements at once, for the price of two runs.
#include "gradient_check.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cudnnkit/plan.hpp>
#include <iostream>
#include <numeric>
#include <optional>
#include <vector>

#include "../../support/cuda.hpp"
#include "idx.hpp"

namespace mnist {
namespace {

namespace ck = cudnnkit;
using Numbers = std::vector<double>;
using Doubles = example::DeviceArray<double>;

constexpr std::int64_t batch = 4;
constexpr int directions = 8;
constexpr double tolerance = 1e-5;

double dot(const Numbers& a, const Numbers& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

// A network with random parameters and one random batch, on the device.
class Model {
 public:
  struct Variable {
    std::string name;
    Numbers start;
    Doubles value;
    Doubles gradient;
  };

  Model(ck::Context& context, Architecture architecture, const ck::Policy& policy,
        std::mt19937& generator)
      : context_(context),
        images_(normal_values<double>(batch * pixels_per_image, 1, generator)),
        targets_(random_targets(generator)) {
    ck::Graph graph{ck::f64};
    Network network{graph, architecture, batch};
    const Network::Backward backward = network.backward();
    bindings_.emplace_back(network.images(), images_.data());
    bindings_.emplace_back(backward.targets, targets_.data());
    bindings_.emplace_back(graph.output("loss_terms", backward.loss_terms), loss_terms_.data());
    for (std::size_t i = 0; i < network.parameters().size(); ++i) {
      const auto& [name, value, deviation] = network.parameters()[i];
      // Training starts biases at 0, which would hide a bias that is wrongly left out.
      const Numbers start = normal_values<double>(ck::element_count(value.dims()),
                                                  deviation > 0 ? deviation : 0.1, generator);
      variables_.push_back({name, start, Doubles{start}, Doubles(start.size())});
      bindings_.emplace_back(value, variables_.back().value.data());
      bindings_.emplace_back(graph.output(name + ".gradient", backward.gradients[i]),
                             variables_.back().gradient.data());
    }
    plan_ = ck::compile(context, graph, policy);
  }

  std::vector<Variable>& variables() { return variables_; }

  Numbers gradient(const Variable& variable) {
    plan_->run(context_, bindings_);
    return variable.gradient.download();
  }

  /// The loss with one variable moved, and put back afterwards.
  double loss(Variable& variable, const Numbers& direction, double distance) {
    Numbers moved = variable.start;
    for (std::size_t i = 0; i < moved.size(); ++i) moved[i] += distance * direction[i];
    variable.value.upload(moved);
    plan_->run(context_, bindings_);
    const Numbers terms = loss_terms_.download();
    variable.value.upload(variable.start);
    return std::accumulate(terms.begin(), terms.end(), 0.0);
  }

 private:
  static Numbers random_targets(std::mt19937& generator) {
    Numbers targets(batch * classes);
    for (std::int64_t i = 0; i < batch; ++i) targets[i * classes + generator() % classes] = 1;
    return targets;
  }

  ck::Context& context_;
  Doubles images_;
  Doubles targets_;
  Doubles loss_terms_{targets_.size()};
  std::vector<Variable> variables_;
  std::vector<ck::Binding> bindings_;
  std::optional<ck::Plan> plan_;
};

// ReLU and max pooling have kinks, and a difference taken across one is not a slope. A shorter
// step gets clear of the kink, whereas a wrong gradient stays wrong at every step.
double slope_near(double predicted, double allowance, Model& model, Model::Variable& variable,
                  const Numbers& direction) {
  double slope = 0;
  for (const double h : {1e-5, 1e-6, 1e-7, 1e-8}) {
    slope = (model.loss(variable, direction, h) - model.loss(variable, direction, -h)) / (2 * h);
    if (std::abs(slope - predicted) < allowance) break;
  }
  return slope;
}

bool agrees(Model& model, Model::Variable& variable, std::mt19937& generator) {
  const Numbers gradient = model.gradient(variable);
  const auto count = static_cast<std::int64_t>(gradient.size());
  // Directions have a length near 1, and this is the slope to expect along one.
  const double deviation = 1 / std::sqrt(static_cast<double>(count));
  const double typical = deviation * std::sqrt(dot(gradient, gradient));

  double worst = 0;
  for (int trial = 0; trial < directions; ++trial) {
    const Numbers direction = normal_values<double>(count, deviation, generator);
    const double predicted = dot(gradient, direction);
    const double measured = slope_near(predicted, tolerance * typical, model, variable, direction);
    const double error = std::abs(measured - predicted) / typical;
    if (!std::isfinite(error) || error >= tolerance) {
      std::cout << "  WRONG: " << variable.name << ": the gradient predicts a slope of "
                << predicted << " and differences give " << measured << ", relative error " << error
                << '\n';
      return false;
    }
    worst = std::max(worst, error);
  }
  std::cout << "  ok: " << variable.name << ", relative error " << worst << '\n';
  return true;
}

}  // namespace

bool gradients_agree(ck::Context& context, Architecture architecture, const ck::Policy& policy,
                     std::mt19937& generator) {
  Model model{context, architecture, policy, generator};
  bool all = true;
  for (Model::Variable& variable : model.variables()) {
    if (!agrees(model, variable, generator)) all = false;
  }
  return all;
}

}  // namespace mnist
