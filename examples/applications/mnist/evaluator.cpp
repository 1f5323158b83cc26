#include "evaluator.hpp"

#include <algorithm>
#include <cstddef>
#include <numeric>

namespace mnist {
namespace {

namespace ck = cudnnkit;

// Batches are bound where they lie. With this size each one starts on a multiple of 16 bytes,
// which is what a graph expects unless Storage::alignment promises less.
constexpr std::int64_t batch = 500;
static_assert(batch * classes * sizeof(float) % 16 == 0);

}  // namespace

Evaluator::Evaluator(ck::Context& context, const TrainingSettings& settings,
                     const std::vector<Floats>& parameters, const Images& test,
                     const PixelStatistics& statistics)
    : context_(context),
      labels_(test.labels),
      batches_((test.count() + batch - 1) / batch),
      all_images_(batches_ * batch * pixels_per_image),
      all_logits_(batches_ * batch * classes) {
  // A plan has fixed sizes, so the last batch is filled out with copies of image 0.
  std::vector<std::int64_t> order(batches_ * batch, 0);
  std::iota(order.begin(), order.begin() + test.count(), 0);
  Batches gathered;
  gather(test, order, statistics, gathered);
  all_images_.upload(gathered.images);

  ck::Graph graph{ck::f32};
  const Network network{graph, settings.architecture, batch};
  images_ = network.images();
  logits_ = graph.output("logits", network.logits());
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    parameters_.emplace_back(network.parameters()[i].value, parameters[i].data());
  }
  plan_ = ck::compile(context, graph, settings.policy);
}

double Evaluator::accuracy() const {
  for (std::int64_t first = 0; first < batches_ * batch; first += batch) {
    std::vector<ck::Binding> bindings = parameters_;
    bindings.emplace_back(images_, all_images_.data() + first * pixels_per_image);
    bindings.emplace_back(logits_, all_logits_.data() + first * classes);
    plan_->run(context_, bindings);
  }
  const std::vector<float> logits = all_logits_.download();
  double correct = 0;
  for (std::size_t i = 0; i < labels_.size(); ++i) {
    const float* row = &logits[i * classes];
    if (std::max_element(row, row + classes) - row == labels_[i]) ++correct;
  }
  return 100 * correct / static_cast<double>(labels_.size());
}

}  // namespace mnist
