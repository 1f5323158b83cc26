#pragma once

#include <cudnnkit/backend.hpp>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "driver/versions.hpp"

namespace cudnnkit::test {

using Operations = std::vector<backend::Operation>;

// A graph of the builders that has a fallback, and so a CPU reference.
struct Sample {
  enum class OnHopper { engine, unknown };

  std::string name;
  std::function<Operations()> build;
  // `engine` if cuDNN 9.19 runs it as given, which the GPU tests then demand.
  OnHopper on_hopper = OnHopper::engine;
  // The cuDNN from which it has descriptors.
  detail::Version needs{9, 0, 0};
};

std::vector<Sample> norm_samples();
std::vector<Sample> attention_samples();
std::vector<Sample> other_samples();
// Those of descriptors and attributes that cuDNN 9.10.2 lacks, or has no engine for.
std::vector<Sample> newer_samples();

// The tensors for both passes of an attention.
struct AttentionTensors {
  AttentionTensors(const Dims& q_dims, const Dims& k_dims, DataType type = f16,
                   const Layout& layout = packed);

  backend::AttentionBuilder forward() const {
    return backend::AttentionBuilder::forward(q, k, v, o);
  }
  backend::AttentionBuilder backward() const {
    return backend::AttentionBuilder::backward(q, k, v, o, statistics, gradients);
  }

  backend::Tensor q;
  backend::Tensor k;
  backend::Tensor v;
  backend::Tensor o;
  backend::Tensor statistics;
  backend::AttentionGradients gradients;
};

}  // namespace cudnnkit::test
