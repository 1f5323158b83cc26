#pragma once

#include <string>
#include <vector>

#include "check/tensors.hpp"

// What can be said of a tensor's memory after a run without knowing the right values.
// Every byte is looked at, however large the tensor.
namespace cudnnkit::detail {

// For a tensor that is only read. Empty if nothing is wrong.
std::string inspect_input(const TestTensor& tensor);

struct Inspection {
  // A written guard or gap, or an element left unwritten. Empty if nothing is wrong.
  std::string fault;
  // The logical positions of the first few elements that are not finite.
  std::vector<std::int64_t> suspects;
};

// Whether an output may keep elements that were never written, as a ragged one does.
enum class Unwritten { refused, allowed };

Inspection inspect_output(const TestTensor& tensor, Unwritten unwritten = Unwritten::refused);

}  // namespace cudnnkit::detail
