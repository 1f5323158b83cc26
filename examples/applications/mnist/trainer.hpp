#pragma once

#include <cstdint>
#include <cudnnkit/cudnnkit.hpp>
#include <optional>
#include <random>
#include <vector>

#include "../../support/cuda.hpp"
#include "batches.hpp"
#include "network.hpp"
#include "optimizer.hpp"

namespace mnist {

using Floats = example::DeviceArray<float>;

enum class Launch {
  direct,      ///< Plan::run for each step.
  cuda_graph,  ///< One recording of Plan::run for each epoch, replayed for each step.
};

struct TrainingSettings {
  Architecture architecture = Architecture::lenet;
  Method method = Method::sgd;
  std::int64_t batch = 128;
  Launch launch = Launch::direct;
  cudnnkit::Policy policy;
};

struct EpochResult {
  double loss;          ///< The mean over the epoch's steps.
  double step_seconds;  ///< Wall time for the steps, with the data on the device, over their count.
};

/// Owns the parameters, and one plan that is a whole step: forward, backward and optimiser.
class Trainer {
 public:
  /// An epoch will be `steps` batches. The context must outlive the trainer.
  Trainer(cudnnkit::Context& context, const TrainingSettings& settings, std::int64_t steps,
          std::mt19937& generator);

  EpochResult run_epoch(const Batches& epoch, double rate);

  /// In the order of `Network::parameters`.
  const std::vector<Floats>& parameters() const { return parameters_; }
  const cudnnkit::Report& report() const { return plan_->report(); }

 private:
  cudnnkit::Context& context_;
  Launch launch_;
  std::int64_t steps_;
  Floats images_;
  Floats targets_;
  Floats loss_sums_;
  Floats epoch_images_;
  Floats epoch_targets_;
  std::vector<Floats> parameters_;
  std::vector<Floats> optimizer_state_;
  cudnnkit::Value rate_;
  std::vector<cudnnkit::Binding> bindings_;  ///< All but the rate.
  std::optional<cudnnkit::Plan> plan_;
};

}  // namespace mnist
