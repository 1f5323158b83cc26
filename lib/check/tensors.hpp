#pragma once

#include <optional>
#include <vector>

#include "check/guarded_memory.hpp"
#include "check/verdict.hpp"
#include "graph/graph_data.hpp"
#include "reference/operand.hpp"

namespace cudnnkit::detail {

// The memory of one input or output.
struct TestTensor {
  std::string name;
  TensorView view;
  GuardedMemory memory;
  // What the memory held before the run, repeated to fill it: random numbers, or poison if nothing
  // may read it. The repeat keeps the host's copy of a huge input small.
  std::vector<unsigned char> pattern;
};

// Inputs repeat after a little more than this many elements, which bounds the time to make them.
inline constexpr std::int64_t long_period = 250'000;
// The same while compiling. It is prime, so that no row or plane of a tensor repeats another.
inline constexpr std::int64_t short_period = 8191;

// Every input, scalar and output of a graph. Inputs with no sample get random numbers.
class TestTensors {
 public:
  TestTensors(const GraphData& graph, const Site& site, std::uint64_t seed, Filling filling = {},
              std::int64_t period = long_period);

  // Replace the random contents of an input, gaps and all, or the number of a scalar.
  void assign(BufferId input, std::vector<unsigned char> bytes);
  void assign(BufferId scalar, double number);

  // All are indexed by BufferId.
  const std::vector<std::optional<TestTensor>>& tensors() const { return tensors_; }
  const std::vector<void*>& pointers() const { return pointers_; }
  const std::vector<double>& scalars() const { return scalars_; }
  // The inputs and scalars as they were before the run. They borrow from this object.
  const std::vector<Operand>& operands() const { return operands_; }

 private:
  std::vector<std::optional<TestTensor>> tensors_;
  std::vector<void*> pointers_;
  std::vector<double> scalars_;
  std::vector<Elements> values_;
  std::vector<Operand> operands_;
};

}  // namespace cudnnkit::detail
