// Walks the list of operators, so that a new one cannot be left without any of these.
#include <doctest/doctest.h>

#include <set>

#include "generator/random_graph.hpp"
#include "ops/registry.hpp"
#include "store/stored_route.hpp"
#include "support/routes.hpp"

namespace cudnnkit::detail {
namespace {

using Names = std::set<std::string>;

// Adds the operators of the graph. One that only a rewrite makes is found in a route.
void collect(const Graph& graph, const Policy& policy, Names& names) {
  for (const Node& node : data_of(graph).ir.nodes) names.insert(node.op->name());
  const Nodes& nodes = data_of(graph).ir.nodes;
  const auto is_wgrad = [](const Node& node) { return node.kind() == OperationKind::wgrad; };
  const bool has_wgrad = std::any_of(nodes.begin(), nodes.end(), is_wgrad);
  const bool lacks_some = names.count("unfold") == 0 || names.count("wgrad_parts") == 0;
  const bool may_sort = names.count("sorted_sums") == 0 &&
                        std::any_of(nodes.begin(), nodes.end(), [](const Node& node) {
                          return node.op->title(node) == "gather_backward";
                        });
  const bool may_attend = names.count("attention_kernel") == 0 &&
                          std::any_of(nodes.begin(), nodes.end(), [](const Node& node) {
                            return node.family() == Family::attention;
                          });
  const bool may_pack = names.count("packed_matmul") == 0 && names.count("dequantize") > 0;
  if (policy.precision() != Precision::tf32x3 && !may_pack && !(has_wgrad && lacks_some) &&
      !may_sort && !may_attend)
    return;
  for (const Route& route : every_route(DeviceProfile::named("a100"), data_of(graph), policy)) {
    for (const Step& step : route.steps) {
      for (const Node& node : step.region.nodes) names.insert(node.op->name());
    }
  }
}

// Moves each setting off its default.
class Changer final : public FieldVisitor {
  void visit(const char* /*name*/, std::int64_t& value) override { value = ++count_; }
  void visit(const char* /*name*/, double& value) override {
    value = 0.5 + static_cast<double>(++count_);
  }
  void visit(const char* /*name*/, Dims& value) override { value = {++count_, 2}; }
  void visit_choice(const char* /*name*/, std::size_t& index,
                    const std::vector<std::string>& choices) override {
    index = (index + 1) % choices.size();
  }

  std::int64_t count_ = 1;
};

TEST_CASE("each operator has a case line, whose route replays to what its reference gives") {
  // No line can state a graph of the builders, or its ragged tensors. Their own tests replay those.
  Names names{"subgraph", "ragged"};
  std::vector<CaseLine> lines = read_cases(CUDNNKIT_TEST_DIR "/cases/operations.txt");
  for (CaseLine& line : read_cases(CUDNNKIT_TEST_DIR "/cases/weights.txt"))
    lines.push_back(std::move(line));
  for (const CaseLine& line : lines) {
    const Case problem = parse_case(line.text);
    const std::size_t known = names.size();
    collect(problem.graph, problem.policy, names);
    INFO(line.text);
    if (names.size() > known) test::replayed(problem.graph, problem.policy, "a100");
  }
  for (const auto& op : all_operators())
    CHECK_MESSAGE(names.count(op->name()) == 1, std::string(op->name()));
}

TEST_CASE("the random graphs have each operator") {
  Names names;
  for (std::uint64_t seed = 1; seed <= 200 && names.count("ragged") == 0; ++seed) {
    const RandomProblem problem = random_builders_problem(seed);
    names.insert(data_of(problem.graph).held.at(0).whole.op->name());
    for (const Node& node : data_of(problem.graph).ir.nodes) names.insert(node.op->name());
  }
  for (std::uint64_t seed = 1; seed <= 2000 && names.size() < all_operators().size(); ++seed) {
    const RandomProblem problem = random_problem(seed);
    collect(problem.graph, problem.policy, names);
  }
  for (const auto& op : all_operators())
    CHECK_MESSAGE(names.count(op->name()) == 1, std::string(op->name()));
}

TEST_CASE(
    "each operator comes back from a stored plan with every setting, and each is in its key") {
  for (const std::shared_ptr<Operator>& op : all_operators()) {
    const std::shared_ptr<const Operator> plain = op->clone();
    Changer changer;
    op->fields(changer);
    INFO(settings_text(*op));

    StoredRoute stored{{}, {std::nullopt}, {}, {}};
    const TensorView view = new_temporary(stored.route.buffers, "x", f32, {4}, {1});
    stored.route.steps.push_back({{{{op, {view}, {view}}}}, std::nullopt});
    const Region back = decode_route(encode_route(stored)).value().route.steps.at(0).region;
    CHECK(settings_text(*back.head().op) == settings_text(*op));
    CHECK(key_of(back) == key_of(stored.route.steps[0].region));
    const bool has_settings = settings_text(*op) != op->name();
    CHECK((key_of(back) != key_of(Region{{{plain, {view}, {view}}}})) == has_settings);
  }
}

}  // namespace
}  // namespace cudnnkit::detail
