#include "options.hpp"

#include <CLI/CLI.hpp>
#include <chrono>
#include <map>

namespace mnist {
namespace {

namespace ck = cudnnkit;

template <class Enum>
void add_choice(CLI::App& app, const std::string& name, Enum& target,
                const std::map<std::string, Enum>& choices, const std::string& help) {
  const auto choose = [&target, choices](const std::string& word) { target = choices.at(word); };
  app.add_option_function<std::string>(name, choose, help)->check(CLI::IsMember(choices));
}

void add_training_options(CLI::App& app, Options& options) {
  constexpr int most = 1 << 20;
  TrainingSettings& training = options.training;
  add_choice(app, "--net", training.architecture,
             {{"fc", Architecture::fully_connected}, {"lenet", Architecture::lenet}},
             "Default: lenet");
  add_choice(app, "--optimizer", training.method, {{"sgd", Method::sgd}, {"adam", Method::adam}},
             "Default: sgd, with momentum");
  app.add_option("--epochs", options.epochs, "Passes over the training images")
      ->check(CLI::Range(1, most))
      ->capture_default_str();
  app.add_option("--batch", training.batch, "Images in each step")
      ->check(CLI::Range(1, most))
      ->capture_default_str();
  app.add_option_function<double>(
         "--rate", [&](double rate) { options.rate = rate; }, "The first epoch's learning rate")
      ->check(CLI::PositiveNumber);
  app.add_option("--seed", options.seed, "For the weights and the shuffling")
      ->capture_default_str();
  app.add_option("--min-accuracy", options.min_accuracy, "Fail below this test accuracy, in %")
      ->check(CLI::Range(0.0, 100.0));
}

void add_planning_options(CLI::App& app, Options& options) {
  TrainingSettings& training = options.training;
  const auto route_for = [&](const std::string& card) {
    training.policy.route_for(ck::DeviceProfile::named(card));
  };
  const auto tune = [&](int seconds) {
    training.policy.tune({std::chrono::seconds{seconds}, nullptr});
  };
  app.add_option_function<std::string>("--gpu", route_for, "Take the routes this card would get")
      ->transform(CLI::IsMember(ck::DeviceProfile::names(), CLI::ignore_case));
  app.add_option_function<int>("--tune", tune, "Time engines for this many seconds for each plan")
      ->check(CLI::Range(1, 3600));
  app.add_flag_callback(
      "--cuda-graph", [&] { training.launch = Launch::cuda_graph; },
      "Replay each step as a CUDA graph");
  app.add_flag("--report", options.report, "Print the route of the training step");
}

}  // namespace

std::variant<Options, Exit> parse_options(int argc, const char* const* argv) {
  Options options;
  CLI::App app{"Trains a network on MNIST, or on any data set in its format."};
  app.add_option("--data", options.data, "The directory of the four IDX files, gzipped or not");
  add_training_options(app, options);
  add_planning_options(app, options);
  CLI::Option* check_data = app.add_flag_callback(
      "--check-data", [&] { options.task = Task::check_data; }, "Read the files, then stop");
  app.add_flag_callback(
         "--check-gradients", [&] { options.task = Task::check_gradients; },
         "Compare both networks' gradients with finite differences; needs no data")
      ->excludes(check_data);
  try {
    app.parse(argc, argv);
    if (options.task != Task::check_gradients && options.data.empty()) {
      throw CLI::RequiredError{"--data"};
    }
  } catch (const CLI::ParseError& error) {
    return Exit{app.exit(error) == 0 ? 0 : bad_input};
  }
  return options;
}

}  // namespace mnist
