// Training on MNIST: a fully connected network or a LeNet, with SGD or Adam.
//
// A whole step, from the images to the updated weights, is one Graph. It is compiled once and run
// for every batch. Read network.cpp for the forward and backward passes, optimizer.cpp for the
// updates, and trainer.cpp for the loop.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <iostream>
#include <numeric>
#include <optional>
#include <random>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

#include "../../support/run.hpp"
#include "batches.hpp"
#include "evaluator.hpp"
#include "gradient_check.hpp"
#include "idx.hpp"
#include "options.hpp"
#include "trainer.hpp"

namespace mnist {
namespace {

namespace ck = cudnnkit;
using Clock = std::chrono::steady_clock;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

// Falls from the first rate towards 0 along half a cosine. Small last steps let the weights settle.
double rate_for(const Options& options, int epoch) {
  const double first = options.rate.value_or(default_rate(options.training.method));
  return first * (1 + std::cos(std::acos(-1.0) * epoch / options.epochs)) / 2;
}

// A plan has fixed sizes, so the few images that do not fill a batch sit this epoch out.
std::vector<std::int64_t> shuffled(std::int64_t count, std::int64_t batch,
                                   std::mt19937& generator) {
  std::vector<std::int64_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::shuffle(order.begin(), order.end(), generator);
  order.resize(count - count % batch);
  return order;
}

void train(const Options& options, const DataSet& data, const PixelStatistics& statistics) {
  example::require_gpu();
  const Clock::time_point start = Clock::now();
  const TrainingSettings& settings = options.training;
  std::mt19937 generator{options.seed};
  const example::Stream stream = example::make_stream();
  ck::Context context{stream.get()};
  Trainer trainer{context, settings, data.train.count() / settings.batch, generator};
  if (options.report) std::cout << trainer.report();
  const Evaluator evaluator{context, settings, trainer.parameters(), data.test, statistics};
  std::printf("planned for %s in %.1f s; a training step has %zu parts\n",
              trainer.report().device.c_str(), seconds_since(start), trainer.report().steps.size());

  Batches batches;
  double accuracy = 0;
  double step_seconds = 0;
  for (int epoch = 0; epoch < options.epochs; ++epoch) {
    gather(data.train, shuffled(data.train.count(), settings.batch, generator), statistics,
           batches);
    const EpochResult result = trainer.run_epoch(batches, rate_for(options, epoch));
    if (!std::isfinite(result.loss)) throw std::runtime_error("the loss diverged: lower --rate");
    accuracy = evaluator.accuracy();
    step_seconds += result.step_seconds / options.epochs;
    std::printf("epoch %2d/%d  loss %.4f  test accuracy %.2f%%  %.3f ms/step\n", epoch + 1,
                options.epochs, result.loss, accuracy, 1e3 * result.step_seconds);
    std::fflush(stdout);
  }
  std::printf("test accuracy %.2f%%, total time %.1f s, mean step time %.3f ms (%s)\n", accuracy,
              seconds_since(start), 1e3 * step_seconds,
              settings.launch == Launch::cuda_graph ? "CUDA graph" : "direct launches");
  if (accuracy < options.min_accuracy) {
    throw std::runtime_error("the test accuracy is below --min-accuracy");
  }
}

void check_gradients(const Options& options) {
  example::require_gpu();
  std::mt19937 generator{options.seed};
  ck::Context context;
  const ck::Policy& policy = options.training.policy;
  std::cout << "fully connected:\n";
  const bool dense = gradients_agree(context, Architecture::fully_connected, policy, generator);
  std::cout << "LeNet:\n";
  const bool lenet = gradients_agree(context, Architecture::lenet, policy, generator);
  if (!dense || !lenet) throw std::runtime_error("a gradient disagrees with finite differences");
}

// The data is read before the GPU is touched, so a bad file is reported at once, on any machine.
int run(const Options& options) {
  if (options.task == Task::check_gradients) return example::run([&] { check_gradients(options); });

  const DataSet data = read_data_set(options.data);
  const PixelStatistics statistics = measure(data.train);
  std::cout << data.train.count() << " training images, " << data.test.count()
            << " test images, mean pixel " << statistics.mean << '\n';
  if (options.task == Task::check_data) return 0;
  if (data.train.count() < options.training.batch) {
    throw DataError("there are too few training images for one batch: lower --batch");
  }
  return example::run([&] { train(options, data, statistics); });
}

}  // namespace
}  // namespace mnist

int main(int argc, char** argv) {
  try {
    const auto parsed = mnist::parse_options(argc, argv);
    if (const auto* exit = std::get_if<mnist::Exit>(&parsed)) return exit->status;
    return mnist::run(std::get<mnist::Options>(parsed));
  } catch (const std::exception& error) {
    std::cerr << "mnist: " << error.what() << '\n';
    return mnist::bad_input;
  }
}
