#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>

#include "trainer.hpp"

namespace mnist {

/// The exit status for a bad command line or bad data.
inline constexpr int bad_input = 2;

enum class Task { train, check_data, check_gradients };

struct Options {
  Task task = Task::train;
  std::string data;
  TrainingSettings training;
  int epochs = 15;
  std::optional<double> rate;
  std::uint32_t seed = 1;
  double min_accuracy = 0;
  bool report = false;
};

/// After --help or a mistake there is nothing to run.
struct Exit {
  int status;
};

std::variant<Options, Exit> parse_options(int argc, const char* const* argv);

}  // namespace mnist
