#include "support/call_log.hpp"
#include "support/routes.hpp"

namespace cudnnkit::test {

namespace {

Graph decoder_layer(std::int64_t batch, std::int64_t length) {
  Graph g(f16);
  const Value x = g.input("x", {batch, length, 64});
  const Value normed = g.layer_norm(x, g.constant("scale", {64}), g.constant("shift", {64}));
  const Value mixed =
      g.gelu(g.bias(g.matmul(normed, g.constant("w", {64, 64})), g.constant("b", {64})));
  const Value heads = g.transpose(g.reshape(mixed, {batch, length, 2, 32}), {0, 2, 1, 3});
  const Value positions = g.pointwise(PointwiseMode::index, g.expand(g.literal(0), {length, 1}));
  const Value angles =
      g.mul(g.mul(positions, g.literal(0.01)), g.constant("frequencies", {16}, f32));
  const Value cosines = g.pointwise(PointwiseMode::cos, angles);
  const Value turned = g.rope(heads, cosines, g.pointwise(PointwiseMode::sin, angles));
  const Value o = g.attention(turned, turned, heads, Attention{}.causal()).o;
  g.output("y", g.add(x, g.reshape(g.transpose(o, {0, 2, 1, 3}), x.dims())));
  return g;
}

TEST_CASE("with changing sizes, a new batch size or length compiles no kernel, and is right") {
  Context context;
  const Policy policy = Policy{}.intermediates(Intermediates::narrow).sizes(Sizes::changing);
  checked(context, decoder_layer(4, 256), policy);
  for (const auto& [batch, length] : {std::pair(3, 128), std::pair(2, 197), std::pair(5, 40)}) {
    const CallLog log;
    const Plan plan = checked(context, decoder_layer(batch, length), policy);
    INFO(plan.report().text());
    CHECK(log.count("nvrtcCompileProgram") == 0);
    CHECK_FALSE(has_note(plan.report(), "runtime_compilation"));
  }
}

TEST_CASE("a matmul that takes the kernel of another size is right") {
  Context context;
  for (std::int64_t rows = 5; rows < 1200; rows += rows / 4) {
    Graph g(f16);
    const Value product = g.matmul(g.input("x", {rows, 192}), g.constant("w", {192, 320}));
    g.output("y", rows % 2 == 0 ? product : g.bias(product, g.constant("b", {320})));
    checked(context, g, Policy{}.sizes(Sizes::changing));
  }
}

TEST_CASE("plans share a loaded kernel, which lasts as long as any of them") {
  const auto graph_of = [](const char* name, std::int64_t size) {
    Graph g(f32);
    g.output("y", g.relu(g.input(name, {size})));
    return g;
  };
  Context context(ContextOptions().cache(PlanCache(0)));
  const Policy policy = Policy{}.sizes(Sizes::changing);
  std::optional<Plan> first = compile(context, graph_of("a", 1000), policy);
  const CallLog log;
  const Plan second = compile(context, graph_of("b", 1000), policy);
  first.reset();
  checked(context, graph_of("c", 1000), policy);
  CHECK(log.count("cuModuleLoad") == 0);
  checked(context, graph_of("c", 2000), policy);
  CHECK(log.count("cuModuleLoad") == 1);
}

}  // namespace

}  // namespace cudnnkit::test
