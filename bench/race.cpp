#include "race.hpp"

#include "core/conv_roles.hpp"
#include "core/strides.hpp"
#include "route_check/check.hpp"
#include "timing.hpp"

namespace cudnnkit::bench {
namespace {

constexpr std::uint64_t input_sets = 3;

struct Starter {
  std::string name;
  std::function<Contender(Arena&)> make;
};

std::vector<Starter> starters_of(Group group, std::chrono::milliseconds tuning) {
  std::vector<Starter> starters;
  if (group == Group::builders) {
    starters = {{names::builders, through_builders}};
  } else if (group == Group::host_time) {
    starters = {{names::untuned, untuned},
                {names::replayed, replayed},
                {names::one_call, one_call_matmul},
                {names::raw_execute, raw_execute_of_untuned}};
  } else {
    starters = {{names::untuned, untuned}};
    // Before tuning, which would compile the same kernels and so shorten the compile time.
    if (group == Group::pointwise || group == Group::layout_change) {
      starters.push_back({names::without_glue, without_glue});
      starters.push_back({names::copy, device_copy});
    }
    if (group == Group::exact_matmul) starters.push_back({names::without_glue, without_glue});
    starters.push_back({names::tuned, [=](Arena& arena) { return tuned(arena, tuning); }});
    if (group == Group::exact_matmul || group == Group::tensor_core_matmul)
      starters.push_back({names::captured, captured});
    if (group != Group::tf32x3) starters.push_back({names::first_choice, first_heuristic_choice});
    if (group == Group::fusion) starters.push_back({names::split, split_route});
  }
#ifdef CUDNNKIT_BENCH_CUBLAS
  if (group == Group::exact_matmul || group == Group::tensor_core_matmul ||
      group == Group::builders || group == Group::tf32x3) {
    starters.push_back({names::cublas, cublas});
  }
#endif
#ifdef CUDNNKIT_BENCH_FRONTEND
  if (group != Group::builders && group != Group::tf32x3) {
    starters.push_back({names::frontend, frontend});
  }
#endif
  return starters;
}

// Empty if it cannot run or is wrong; the entry then says why.
std::optional<Contender> qualify(Arena& arena, const Starter& starter, Entry& entry) {
  try {
    const auto start = std::chrono::steady_clock::now();
    Contender contender = starter.make(arena);
    entry.compile_milliseconds = milliseconds_since(start);
    entry.report = contender.report;
    entry.candidates = contender.candidates;
    // A copy moves as many bytes as the case, but does not compute it.
    if (starter.name != names::copy) check_result(arena, contender, entry);
    if (entry.status == Status::timed) return contender;
  } catch (const std::exception& error) {
    const auto* const ours = dynamic_cast<const Error*>(&error);
    const bool declined = ours != nullptr && ours->kind() == ErrorKind::no_route;
    entry.status = declined ? Status::unavailable : Status::failed;
    entry.report = error.what() + ("\n" + entry.report);
  }
  return std::nullopt;
}

}  // namespace

Group group_of(const std::string& line) {
  const detail::Case given = detail::parse_case(line);
  const std::optional<Problem> problem = plain_problem(detail::data_of(given.graph));
  if (!problem) return Group::other;
  const OperationKind kind = problem->head().op->kind().value();
  const PlainTensor& first = problem->operand(0);
  if (!detail::is_product(kind)) {
    return detail::same_places(first.dims, first.strides, problem->result().strides)
               ? Group::pointwise
               : Group::layout_change;
  }
  if (problem->operations.size() > 1) return Group::fusion;
  if (detail::is_conv(kind)) return Group::convolution;
  const Precision precision = given.policy.precision();
  if (first.type == f32 && precision == Precision::exact) return Group::exact_matmul;
  const bool tf32 = first.type == f32 && precision == Precision::tf32;
  return tf32 || size_of(first.type) == 2 ? Group::tensor_core_matmul : Group::other;
}

void check_result(Arena& arena, const Contender& contender, Entry& entry) {
  detail::CheckOptions sampled{arena.given.policy};
  sampled.dense_multiply_adds = sampled.dense_elements = 1e6;
  const detail::Verdict verdict = detail::check_on_device(
      arena.graph(),
      [&](const Pointers& pointers, const Scalars& scalars) {
        const Run run = contender.bind(pointers, scalars);
        run();
        arena.context.synchronize();
      },
      sampled);
  entry.error = verdict.error;
  if (verdict.passed()) return;
  entry.status = Status::wrong;
  entry.report = verdict.message + "\n" + entry.report;
}

CaseResult race(const std::string& line, Group group, std::chrono::milliseconds tuning) {
  Arena arena(line);
  std::vector<detail::DeviceBuffers> sets;
  for (std::uint64_t seed = 1; seed <= input_sets; ++seed) sets.emplace_back(arena.graph(), seed);

  CaseResult result{line, group};
  std::vector<Contender> contenders;  // They own what their runs use.
  std::vector<Lane> lanes;
  for (const Starter& starter : starters_of(group, tuning)) {
    Entry& entry = result.entries.emplace_back();
    entry.name = starter.name;
    const std::optional<Contender> contender = qualify(arena, starter, entry);
    if (!contender) continue;
    contenders.push_back(*contender);
    Lane& lane = lanes.emplace_back();
    for (const detail::DeviceBuffers& set : sets) {
      lane.runs.push_back(contenders.back().bind(set.pointers(), set.scalars()));
    }
  }

  time_lanes(lanes, arena.stream.get(), group == Group::host_time ? Clock::host : Clock::device);
  auto lane = lanes.begin();
  for (Entry& entry : result.entries) {
    if (entry.status == Status::timed) entry.samples = (lane++)->samples;
  }
  return result;
}

}  // namespace cudnnkit::bench
