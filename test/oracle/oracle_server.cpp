// Runs graphs for the PyTorch oracle, and judges nothing but memory safety itself.
//
// A request on standard input is a line of JSON, then the bytes of each input. The answer is a line
// of JSON with one report for each route that ran, then the bytes that each run stored.
#include <CLI/CLI.hpp>
#include <cudnnkit/cudnnkit.hpp>
#include <iostream>

#include "check/inspect.hpp"
#include "choose/planner.hpp"
#include "core/access.hpp"
#include "core/text.hpp"
#include "oracle/read_problem.hpp"
#include "route_check/check.hpp"
#include "route_check/replay.hpp"
#include "runtime/link.hpp"
#include "support/every_engine.hpp"
#include "support/gpu.hpp"

namespace cudnnkit::test {
namespace {

using namespace detail;
using nlohmann::json;
using Bytes = std::vector<unsigned char>;

struct Request {
  json fields;
  std::map<std::size_t, Bytes> inputs;  // By position among the nodes.
};

std::optional<Request> next_request() {
  std::string line;
  if (!std::getline(std::cin, line)) return std::nullopt;
  Request request{json::parse(line), {}};
  const json& nodes = request.fields.at("nodes");
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    if (!nodes[i].contains("bytes")) continue;
    Bytes& bytes = request.inputs[i] = Bytes(nodes[i]["bytes"].get<std::size_t>());
    std::cin.read(reinterpret_cast<char*>(bytes.data()),
                  static_cast<std::streamsize>(bytes.size()));
  }
  return request;
}

enum class Routes { chosen, every };

// Runs on the GPU, or replays the routes of a profile on the CPU.
class Server {
 public:
  Server(const std::string& replayed_card, Routes routes)
      : routes_(routes),
        context_(replayed_card.empty() ? std::optional<Context>(std::in_place) : std::nullopt),
        target_(context_ ? backend::Target(backend::Handle::borrow(context_->raw()))
                         : backend::Target(DeviceProfile::named(replayed_card))) {}

  void answer(const Request& request) {
    json header{{"reports", json::array()}};
    stored_.clear();
    try {
      const OracleProblem problem = read_problem(request.fields);
      for (const Route& route : routes_of(problem, request.fields.at("every_engine"))) {
        header["reports"].push_back(json::parse(route.report.json()));
        if (!route.report.failure) run(request, problem, route);
      }
    } catch (const Error& error) {
      header["error"] = error.what();
      stored_.clear();
    }
    std::cout << header.dump() << "\n" << stored_ << std::flush;
  }

 private:
  std::vector<Route> routes_of(const OracleProblem& problem, bool every_engine) const {
    if (routes_ == Routes::every)
      return every_route(target_, data_of(problem.graph), problem.policy);
    const Route route = plan_route(target_, data_of(problem.graph), problem.policy);
    return every_engine ? with_every_engine(route, problem.policy) : std::vector{route};
  }

  void run(const Request& request, const OracleProblem& problem, const Route& route) {
    const GraphData& graph = data_of(problem.graph);
    const json& nodes = request.fields.at("nodes");
    const auto node_at = [&](std::size_t i) { return Access::id(problem.values[i]); };
    TestTensors tensors(graph, context_ ? Site(MemorySource{}) : on_host, 1);
    for (const auto& [i, bytes] : request.inputs) tensors.assign(node_at(i), bytes);
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      if (nodes[i]["op"] == "scalar") tensors.assign(node_at(i), nodes[i]["number"].get<double>());
    }

    if (context_) {
      const Plan plan = link_route(*context_, graph, route, problem.policy);
      if (request.fields.at("policy").at("loads_constants")) {
        const LoadedRun loaded(*context_, graph, plan, tensors.pointers(), tensors.scalars());
        plan.run(*context_, loaded.constants, loaded.bindings);
      } else {
        plan.run(*context_, bindings_for(graph, tensors.pointers(), tensors.scalars()));
      }
      context_->synchronize();
    } else if (const std::string fault = replay(route, tensors); !fault.empty()) {
      invalid(fault);
    }

    for (std::size_t i = 0; i < nodes.size(); ++i) {
      const json& op = nodes[i]["op"];
      if (op != "output" && op != "update" && op != "updated" && op != "accumulate") continue;
      const TestTensor& tensor = tensors.tensors()[node_at(i)].value();
      if (const std::string fault = inspect_output(tensor).fault; !fault.empty()) invalid(fault);
      std::string bytes(tensor.memory.size(), '\0');
      tensor.memory.read(0, bytes.data(), bytes.size());
      stored_ += bytes;
    }
  }

  Routes routes_;
  std::optional<Context> context_;
  backend::Target target_;
  std::string stored_;
};

}  // namespace
}  // namespace cudnnkit::test

int main(int argc, char** argv) {
  std::string replayed_card;
  CLI::App app("Runs the graphs that the PyTorch oracle sends.");
  app.add_option("--replay", replayed_card, "Replay this card's routes on the CPU");
  auto routes = cudnnkit::test::Routes::chosen;
  app.add_flag_callback(
      "--every-route", [&] { routes = cudnnkit::test::Routes::every; },
      "Run each route that tuning would weigh");
  CLI11_PARSE(app, argc, argv);
  if (replayed_card.empty() && !cudnnkit::gpu_present()) {
    return cudnnkit::test::status_without_gpu();
  }
  cudnnkit::test::Server server(replayed_card, routes);
  while (const auto request = cudnnkit::test::next_request()) server.answer(*request);
}
