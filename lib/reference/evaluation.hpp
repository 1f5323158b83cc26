#pragma once

#include <unordered_map>
#include <vector>

#include "graph/graph_data.hpp"
#include "reference/definition.hpp"
#include "reference/limits.hpp"

namespace cudnnkit::detail {

// Every value of a graph, in f64. Outputs and updates are not rounded to their types.
class Evaluation {
 public:
  enum class Mode {
    dense,  // Works out every element at construction, on all cores.
    lazy,   // Works out what is asked for. For one thread at a time.
  };

  // `inputs` is indexed by BufferId, and holds every input and scalar. It borrows their arrays.
  Evaluation(const GraphData& graph, std::vector<Operand> inputs, Allowance allowance, Mode mode);
  Evaluation(const Evaluation&) = delete;
  Evaluation& operator=(const Evaluation&) = delete;

  // `position` counts in logical order.
  Estimate at(BufferId id, std::int64_t position) const;
  // About how much work one element is when nothing has been worked out yet, in multiply-adds.
  double cost_per_element(BufferId id) const;

 private:
  struct Held {
    Elements values;
    std::vector<double> noise;
    std::unordered_map<std::int64_t, Estimate> known;
  };
  using Sink = std::function<void(std::int64_t position, const Estimate& estimate)>;

  // Gives the sink at least the elements in [begin, end). A softmax gives whole lines.
  void compute(BufferId id, std::int64_t begin, std::int64_t end, const Sink& sink) const;
  void make_dense(BufferId id);
  void make_lazy(BufferId id);

  const GraphData& graph_;
  Mode mode_;
  std::vector<ValueLimit> limits_;
  std::vector<Operand> tensors_;
  std::vector<Definition> definitions_;
  std::vector<Held> held_;
};

double multiply_adds(const GraphData& graph);

}  // namespace cudnnkit::detail
