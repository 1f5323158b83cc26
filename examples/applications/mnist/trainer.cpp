#include "trainer.hpp"

#include <chrono>
#include <numeric>

namespace mnist {
namespace {

namespace ck = cudnnkit;

void copy_batch(const Floats& epoch, std::int64_t step, const Floats& batch, cudaStream_t stream) {
  example::check_cuda(cudaMemcpyAsync(batch.data(), epoch.data() + step * batch.size(),
                                      batch.bytes(), cudaMemcpyDeviceToDevice, stream),
                      "cudaMemcpyAsync");
}

}  // namespace

Trainer::Trainer(ck::Context& context, const TrainingSettings& settings, std::int64_t steps,
                 std::mt19937& generator)
    : context_(context),
      launch_(settings.launch),
      steps_(steps),
      images_(settings.batch * pixels_per_image),
      targets_(settings.batch * classes),
      loss_sums_(targets_.size()),
      epoch_images_(steps * images_.size()),
      epoch_targets_(steps * targets_.size()) {
  ck::Graph graph{ck::f32};
  Network network{graph, settings.architecture, settings.batch};
  const Network::Backward backward = network.backward();
  const Optimizer optimizer =
      add_optimizer(graph, settings.method, network.parameters(), backward.gradients);
  // Reading the loss after each step would make the host wait. It adds up on the device instead.
  const ck::Value loss_sums = graph.input("loss_sums", backward.loss_terms.dims());
  graph.update(loss_sums, graph.add(loss_sums, backward.loss_terms));
  plan_ = ck::compile(context, graph, settings.policy);

  rate_ = optimizer.rate;
  bindings_.emplace_back(network.images(), images_.data());
  bindings_.emplace_back(backward.targets, targets_.data());
  bindings_.emplace_back(loss_sums, loss_sums_.data());
  for (const Parameter& parameter : network.parameters()) {
    const std::int64_t count = ck::element_count(parameter.value.dims());
    parameters_.emplace_back(normal_values<float>(count, parameter.deviation, generator));
    bindings_.emplace_back(parameter.value, parameters_.back().data());
  }
  for (const ck::Value& state : optimizer.state) {
    optimizer_state_.emplace_back(std::vector<float>(ck::element_count(state.dims())));
    bindings_.emplace_back(state, optimizer_state_.back().data());
  }
}

EpochResult Trainer::run_epoch(const Batches& epoch, double rate) {
  epoch_images_.upload(epoch.images);
  epoch_targets_.upload(epoch.targets);
  loss_sums_.upload(std::vector<float>(loss_sums_.size()));
  std::vector<ck::Binding> bindings = bindings_;
  bindings.emplace_back(rate_, rate);
  const auto run_step = [&] { plan_->run(context_, bindings); };
  cudaStream_t stream = context_.stream();

  // A recording freezes the rate, so each epoch makes its own. It freezes pointers too, which is
  // why each batch is copied to one place and not bound where it lies.
  const auto start = std::chrono::steady_clock::now();
  const example::CudaGraph recording =
      launch_ == Launch::cuda_graph ? example::capture(stream, run_step) : nullptr;
  for (std::int64_t step = 0; step < steps_; ++step) {
    copy_batch(epoch_images_, step, images_, stream);
    copy_batch(epoch_targets_, step, targets_, stream);
    if (recording) {
      example::check_cuda(cudaGraphLaunch(recording.get(), stream), "cudaGraphLaunch");
    } else {
      run_step();
    }
  }
  context_.synchronize();
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;

  const std::vector<float> losses = loss_sums_.download();
  const auto steps = static_cast<double>(steps_);
  return {std::accumulate(losses.begin(), losses.end(), 0.0) / steps, elapsed.count() / steps};
}

}  // namespace mnist
