#pragma once

// The two networks, forward and backward, as nodes of a cudnnkit graph.
#include <cstdint>
#include <cudnnkit/graph.hpp>
#include <random>
#include <string>
#include <vector>

namespace mnist {

enum class Architecture {
  fully_connected,  ///< 784 - 256 - 10.
  lenet,            ///< Two 5x5 convolutions of 16 and 32 channels, each pooled; then 256 - 10.
};

/// A weight or a bias.
struct Parameter {
  std::string name;
  cudnnkit::Value value;  ///< An input of the graph.
  double deviation;       ///< Of its initial values.
};

/// Adds a network's forward pass to a graph, which must outlive it. Every graph with the same
/// architecture has the same parameters in the same order, so they can share the memory.
class Network {
 public:
  Network(cudnnkit::Graph& graph, Architecture architecture, std::int64_t batch);

  /// An input, [batch, 1, 28, 28].
  const cudnnkit::Value& images() const { return images_; }
  /// [batch, classes]. The largest in a row is the prediction.
  const cudnnkit::Value& logits() const { return logits_; }
  const std::vector<Parameter>& parameters() const { return parameters_; }

  struct Backward {
    cudnnkit::Value targets;     ///< An input, [batch, classes]: 1 at each image's label, else 0.
    cudnnkit::Value loss_terms;  ///< [batch, classes]. Their sum is the mean cross-entropy.
    std::vector<cudnnkit::Value> gradients;  ///< Of that sum, one for each parameter.
  };
  /// Adds the loss and the backward pass to the graph.
  Backward backward();

 private:
  enum class Kind { conv, hidden, output };
  /// What the backward pass needs of a layer's forward pass.
  struct Layer {
    Kind kind;
    cudnnkit::Value x;
    cudnnkit::Value w;
    cudnnkit::Value product;  ///< Of x and w.
    cudnnkit::Value biased;   ///< What the ReLU reads.
  };

  cudnnkit::Value add_parameter(const std::string& name, const cudnnkit::Dims& dims,
                                double deviation);
  cudnnkit::Value conv(const std::string& name, const cudnnkit::Value& x, std::int64_t channels);
  cudnnkit::Value dense(const std::string& name, Kind kind, const cudnnkit::Value& x,
                        std::int64_t width);
  cudnnkit::Value reshaped(const cudnnkit::Value& x, const cudnnkit::Dims& dims);

  cudnnkit::Graph& graph_;
  cudnnkit::Value images_;
  cudnnkit::Value logits_;
  std::vector<Parameter> parameters_;
  std::vector<Layer> layers_;
};

/// `count` draws from a normal distribution about 0.
template <class T>
std::vector<T> normal_values(std::int64_t count, double deviation, std::mt19937& generator) {
  std::normal_distribution<double> normal;
  std::vector<T> values(count);
  for (T& value : values) value = static_cast<T>(deviation * normal(generator));
  return values;
}

}  // namespace mnist
