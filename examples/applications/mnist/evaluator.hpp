#pragma once

#include <cstdint>
#include <cudnnkit/cudnnkit.hpp>
#include <optional>
#include <vector>

#include "batches.hpp"
#include "trainer.hpp"

namespace mnist {

/// Runs the forward pass alone over a test set, reading the trainer's parameters where they lie.
class Evaluator {
 public:
  /// The context and the parameters' memory must outlive the evaluator.
  Evaluator(cudnnkit::Context& context, const TrainingSettings& settings,
            const std::vector<Floats>& parameters, const Images& test,
            const PixelStatistics& statistics);

  /// The percentage of test images that the parameters, as they are now, classify correctly.
  double accuracy() const;

 private:
  cudnnkit::Context& context_;
  std::vector<std::uint8_t> labels_;
  std::int64_t batches_;
  Floats all_images_;
  Floats all_logits_;
  cudnnkit::Value images_;
  cudnnkit::Value logits_;
  std::vector<cudnnkit::Binding> parameters_;
  std::optional<cudnnkit::Plan> plan_;
};

}  // namespace mnist
