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

}  // namespace

}  // namespace cudnnkit::test
