#include <algorithm>
#include <array>
#include <cudnnkit/doctor.hpp>
#include <cudnnkit/plan.hpp>
#include <nlohmann/json.hpp>

#include "core/text.hpp"
#include "driver/device_memory.hpp"
#include "driver/status.hpp"
#include "glue/glue.hpp"
#include "ir/tensor_view.hpp"
#include "ops/pointwise.hpp"
#include "runtime/installation.hpp"
#include "store/default_store.hpp"

namespace cudnnkit {
namespace {

using detail::cat;

// NVRTC finds out that its builtins library is missing only when it compiles.
void compile_a_kernel(ComputeCapability card) {
  detail::Buffers buffers;
  const detail::TensorView target = detail::new_temporary(buffers, "probe", f32, {1}, {1});
  detail::compile_glue(
      detail::generate_glue(detail::copy_region(detail::new_literal(buffers, 0), target)).source,
      card);
}

// A cuDNN step and a glue step, on whole numbers, so that the answer is exact.
void run_a_problem() {
  constexpr std::size_t n = 4;
  std::array<float, n * n> a{};
  for (std::size_t i = 0; i < a.size(); ++i) a[i] = static_cast<float>(i % 5) - 2;
  Context context(ContextOptions{}.cache(PlanCache{}));  // A stored plan would test less.
  Graph graph;
  const Value input = graph.input("a", {n, n});
  const Value output = graph.output("c", graph.relu(graph.matmul(input, input)));
  const detail::DeviceMemory from({}, sizeof a);
  const detail::DeviceMemory to({}, sizeof a);
  std::array<float, n * n> c{};
  CK_CHECK(cudaMemcpy, from.data(), a.data(), sizeof a, cudaMemcpyHostToDevice);
  compile(context, graph).run(context, {{input, from.data()}, {output, to.data()}});
  CK_CHECK(cudaMemcpy, c.data(), to.data(), sizeof c, cudaMemcpyDeviceToHost);
  for (std::size_t i = 0; i < c.size(); ++i) {
    float sum = 0;
    for (std::size_t k = 0; k < n; ++k) sum += a[i / n * n + k] * a[k * n + i % n];
    if (c[i] == std::max(sum, 0.0F)) continue;
    detail::fail(ErrorKind::device_fault, "a 4x4 matmul and ReLU gave ", c[i], " for ",
                 std::max(sum, 0.0F),
                 ". Check the card with another program, and reinstall cuDNN.");
  }
}

std::string default_store_text() {
  const detail::DefaultStore found = detail::open_default_store();
  if (found.store) return found.store->directory();
  return found.fault.empty() ? "off" : "none: " + found.fault;
}

std::vector<Diagnosis::Fact> facts_of(const detail::Installation& found) {
  const std::optional<detail::Card>& card = found.card;
  std::vector<Diagnosis::Fact> facts{
      {"cudnnkit", CUDNNKIT_VERSION},
      {"card", card ? cat(card->name, ", sm_", detail::sm_number(card->capability), ", device ",
                          card->number)
                    : "none"},
      {"driver", found.driver ? cat("supports CUDA ", *found.driver) : "none"},
      {"CUDA",
       cat("headers ", detail::cuda_version(CUDART_VERSION), ", runtime ", found.cuda_runtime)},
      {"cuDNN", cat("headers ", found.cudnn_headers, ", library ", found.stack.cudnn, " for CUDA ",
                    found.stack.cuda)},
      {"NVRTC", cat(found.nvrtc)},
  };
  for (const detail::LoadedLibrary& library : found.libraries)
    facts.push_back({library.name, library.path});
  facts.push_back({"default store", default_store_text()});
  facts.push_back({"docs, once installed", CUDNNKIT_DOC_DIR});
  facts.push_back({"examples, once installed", CUDNNKIT_DOC_DIR "/examples"});
  return facts;
}

}  // namespace

Diagnosis doctor() {
  const detail::Installation found = detail::inspect_installation();
  Diagnosis diagnosis{facts_of(found), detail::problems_of(found)};
  std::string outcome = "not tried";
  try {
    constexpr ComputeCapability known_to_every_nvrtc{8, 0};
    compile_a_kernel(known_to_every_nvrtc);
    if (diagnosis.problems.empty()) {
      run_a_problem();
      outcome = "a 4x4 matmul and ReLU gave the right numbers";
    }
  } catch (const Error& error) {
    outcome = "failed";
    diagnosis.problems.push_back({error.kind(), error.what()});
  }
  diagnosis.facts.push_back({"test run", outcome});
  return diagnosis;
}

std::string Diagnosis::text() const {
  std::size_t width = 0;
  for (const Fact& fact : facts) width = std::max(width, fact.name.size());
  std::string out;
  for (const Fact& fact : facts)
    out += cat(fact.name, std::string(width + 2 - fact.name.size(), ' '), fact.value, "\n");
  for (const Problem& problem : problems) out += cat("Problem: ", problem.message, "\n");
  return problems.empty() ? out + "No problem found.\n" : out;
}

std::string Diagnosis::json() const {
  using Json = nlohmann::ordered_json;
  Json out{{"facts", Json::object()}, {"problems", Json::array()}};
  for (const Fact& fact : facts) out["facts"][fact.name] = fact.value;
  for (const Problem& problem : problems) out["problems"].push_back(problem.message);
  return out.dump(2, ' ', false, Json::error_handler_t::replace);
}

}  // namespace cudnnkit
