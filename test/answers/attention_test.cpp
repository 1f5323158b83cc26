// Attention on large scores, very negative biases, and garbage that no query sees.

#include <doctest/doctest.h>

#include <cmath>

#include "support/answers.hpp"

namespace cudnnkit::test {
namespace {

struct Heads {
  Heads(DataType type, std::int64_t queries, std::int64_t keys, std::int64_t size = 64)
      : g(type),
        q(g.input("q", {1, 1, queries, size})),
        k(g.input("k", {1, 1, keys, size})),
        v(g.input("v", k.dims())) {}

  const Graph& forward(const Attention& options = {}) {
    g.output("y", g.attention(q, k, v, options).o);
    return g;
  }
  const Graph& both(const Attention& options = {}) {
    const Attention::Result result = g.attention(q, k, v, options);
    const auto gradients = g.attention_backward(g.input("d_o", q.dims()), q, k, v, result, options);
    g.output("y", result.o);
    g.output("dq", gradients.dq);
    g.output("dk", gradients.dk);
    g.output("dv", gradients.dv);
    return g;
  }

  Graph g;
  Value q;
  Value k;
  Value v;
};

TEST_CASE("scores past the range of f16 are held in f32, even with narrow intermediates") {
  const Policy narrow = Policy{}.intermediates(Intermediates::narrow);
  for (const Exact key : {32, -32}) {
    for (const Answer& answer :
         answers(Heads(f16, 8, 8).both(), {{"q", {32}}, {"k", {key}}, {"v", {48}}, {"d_o", {32}}},
                 narrow)) {
      answer.expect("y", {48});
      answer.expect("dv", {32}, 0.04);
      answer.expect("dq", {0});
    }
  }
}

TEST_CASE("very negative scores give finite gradients for any number of queries and keys") {
  for (const auto& [queries, keys] :
       {std::pair{64, 64}, {128, 192}, {3, 64}, {65, 72}, {32, 128}}) {
    for (const Exact key : {-2, -7, -20}) {
      for (const Answer& answer : answers(Heads(f16, queries, keys).both(),
                                          {{"q", {1}}, {"k", {key}}, {"v", {1}}, {"d_o", {1}}})) {
        answer.expect("dq", {0}, 0.01);
        answer.expect("dv", {static_cast<Exact>(queries) / keys}, 2e-3);
      }
    }
  }
}

TEST_CASE("a row of equal biases changes nothing, however negative they are") {
  struct Row {
    DataType data;
    DataType type;
    Exact bias;
  };
  const Exact lowest = std::numeric_limits<float>::lowest();
  for (const Row& row : {Row{f32, f32, -1e9},
                         {f32, f32, lowest},
                         {f16, f32, -1e9},
                         {f16, f32, lowest},
                         {f16, f16, -65504},
                         {f16, f16, -1e4}}) {
    CAPTURE(row.bias);
    Named inputs{{"q", {0}}, {"k", {0}}, {"bias", {row.bias}}, {"v", listed(128, [](std::size_t i) {
                                                                  return i < 64 ? 1 : 3;
                                                                })}};
    const auto biased = [&](Heads& heads) {
      return Attention{}.bias(heads.g.input("bias", {64, 64}, row.type));
    };
    Heads forward(row.data, 64, 64);
    expect_y(forward.forward(biased(forward)), inputs, {2});
    Heads both(row.data, 64, 64);
    inputs["d_o"] = {1};
    for (const Answer& answer : answers(both.both(biased(both)), inputs)) {
      answer.expect("y", {2});
      answer.expect("dv", {1}, 1e-6);
    }
  }
}

TEST_CASE("a key or a value that no query sees may hold anything") {
  constexpr std::int64_t keys = 128;
  constexpr std::size_t seen = 40;
  using Hide = std::function<Attention(Graph&, Named&)>;
  const Hide by_length = [](Graph& g, Named& inputs) {
    inputs["lengths"] = {seen};
    return Attention{}.key_lengths(g.input("lengths", {1}, DataType::int32));
  };
  const Hide by_mask = [](Graph& g, Named& inputs) {
    inputs["mask"] = listed(keys, [](std::size_t i) { return i < seen; });
    return Attention{}.mask(g.input("mask", {keys}, DataType::boolean));
  };
  const Hide by_diagonal = [](Graph&, Named&) { return Attention{}.causal(); };
  // The mask shows the later keys only to queries from which the diagonal hides them.
  const Hide by_both = [](Graph& g, Named& inputs) {
    inputs["mask"] = listed(seen * keys, [](std::size_t i) { return i % keys < seen || i < keys; });
    return Attention{}
        .causal(Corner::bottom_right)
        .mask(g.input("mask", {seen, keys}, DataType::boolean));
  };
  for (const DataType type : {f16, f32}) {
    for (const Hide* hide : {&by_length, &by_mask, &by_diagonal, &by_both}) {
      const auto garbage = [&](std::size_t i) {
        return i / 64 >= (hide == &by_both ? 100 : seen) ? (i % 2 == 0 ? not_a_number : infinite)
                                                         : 1;
      };
      Named inputs{
          {"q", {0.5}}, {"k", listed(keys * 64, garbage)}, {"v", listed(keys * 64, garbage)}};
      Heads forward(type, seen, keys);
      const Attention options = (*hide)(forward.g, inputs);
      expect_y(forward.forward(options), inputs, {1}, 2e-3);
      Heads both(type, seen, keys);
      inputs["d_o"] = {0.25};
      for (const Answer& answer : answers(both.both((*hide)(both.g, inputs)), inputs)) {
        answer.expect("dq", {0}, 5e-3);
        answer.expect("dk", {0}, 5e-3);
      }
    }
  }
}

TEST_CASE(
    "a window leaves what lies before it unread, and a query past its length adds no gradient") {
  Heads decoding(f16, 1, 64);
  const Exacts late = listed(64 * 64, [](std::size_t i) { return i / 64 < 56 ? not_a_number : 1; });
  expect_y(decoding.forward(Attention{}.causal(Corner::bottom_right).window(8)),
           {{"k", late}, {"v", late}}, {1});

  Heads padded(f16, 64, 128);
  const Attention options =
      Attention{}.query_lengths(padded.g.input("lengths", {1}, DataType::int32));
  const Exacts early =
      listed(64 * 64, [](std::size_t i) { return i / 64 < 32 ? 1 : not_a_number; });
  for (const Answer& answer :
       answers(padded.both(options),
               {{"lengths", {32}}, {"q", early}, {"d_o", early}, {"k", {1}}, {"v", {1}}})) {
    answer.expect("dv", {0.25}, 1e-3);
    answer.expect("dk", {0}, 1e-3);
  }
}

}  // namespace
}  // namespace cudnnkit::test
