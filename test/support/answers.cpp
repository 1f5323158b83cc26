#include "support/answers.hpp"

#include <doctest/doctest.h>

#include <cmath>

#include "core/text.hpp"

namespace cudnnkit::test {
namespace {

using namespace detail;

void assign(TestTensors& tensors, BufferId id, const Exacts& numbers) {
  const std::optional<TestTensor>& tensor = tensors.tensors()[id];
  if (!tensor) return tensors.assign(id, static_cast<double>(numbers.at(0)));
  const std::size_t size = size_of(tensor->view.type);
  std::vector<unsigned char> bytes(tensor->memory.size());
  for (std::size_t i = 0; i * size < bytes.size(); ++i)
    store_number(tensor->view.type, numbers[i % numbers.size()], &bytes[i * size]);
  tensors.assign(id, std::move(bytes));
}

Exacts contents_of(const TestTensor& tensor) {
  std::vector<unsigned char> bytes(tensor.memory.size());
  tensor.memory.read(0, bytes.data(), bytes.size());
  const std::size_t size = size_of(tensor.view.type);
  return listed(bytes.size() / size,
                [&](std::size_t i) { return load_exactly(tensor.view.type, &bytes[i * size]); });
}

}  // namespace

Exacts listed(std::size_t count, const std::function<Exact(std::size_t)>& element) {
  Exacts numbers(count);
  for (std::size_t i = 0; i < count; ++i) numbers[i] = element(i);
  return numbers;
}

void Answer::expect_each(const std::string& name, const std::function<Exact(std::size_t)>& wanted,
                         Exact tolerance) const {
  const Exacts& got = tensors.at(name);
  std::string fault;
  for (std::size_t i = 0; i < got.size() && fault.empty(); ++i) {
    const Exact right = wanted(i);
    const bool agrees = got[i] == right || std::fabs(got[i] - right) <= tolerance ||
                        (std::isnan(got[i]) && std::isnan(right));
    if (!agrees)
      fault = cat(name, "[", i, "] is ", static_cast<double>(got[i]), ", which is ",
                  static_cast<double>(got[i] - right), " from ", static_cast<double>(right));
  }
  CHECK_MESSAGE((!got.empty() && fault.empty()), where, ": ", fault, "\n", report.text());
}

void Answer::expect(const std::string& name, const Exacts& wanted, Exact tolerance) const {
  expect_each(
      name, [&](std::size_t i) { return wanted[i % wanted.size()]; }, tolerance);
}

std::vector<Answer> answers(const Graph& graph, const Named& inputs, const Policy& policy) {
  const GraphData& data = data_of(graph);
  std::vector<Answer> all;
  for (const Place& place : places()) {
    TestTensors tensors(data, place.site, 1);
    std::size_t assigned = 0;
    for (BufferId id = 0; id < data.values.size(); ++id) {
      const auto given = inputs.find(data.name_of(id));
      if (given == inputs.end()) continue;
      assign(tensors, id, given->second);
      ++assigned;
    }
    REQUIRE(assigned == inputs.size());
    Answer answer{place.run(graph, policy, tensors), {}, place.name};
    for (BufferId id = 0; id < data.values.size(); ++id) {
      if (!data.values[id].is_stored()) continue;
      const TestTensor& stored = tensors.tensors()[data.holder_of(id)].value();
      answer.tensors[stored.name] = contents_of(stored);
    }
    all.push_back(std::move(answer));
  }
  return all;
}

void expect_y(const Graph& graph, const Named& inputs, const Exacts& wanted, Exact tolerance,
              const Policy& policy) {
  for (const Answer& answer : answers(graph, inputs, policy)) answer.expect("y", wanted, tolerance);
}

}  // namespace cudnnkit::test
