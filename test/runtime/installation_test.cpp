#include "runtime/installation.hpp"

#include <doctest/doctest.h>

#include <cudnnkit/context.hpp>
#include <nlohmann/json.hpp>

#include "support/errors.hpp"

namespace cudnnkit::detail {
namespace {

Installation healthy() {
  Installation found;
  found.cudnn_headers = {9, 14, 0};
  found.stack = {{9, 19, 0}, {13, 0, 0}};
  found.cuda_runtime = found.nvrtc = {13, 0, 0};
  found.card = Card{0, "NVIDIA H200", {9, 0}, 132};
  found.libraries = {{"libcudnn.so.9", "/a/libcudnn.so.9"},
                     {"libcudnn_graph.so.9", "/a/libcudnn_graph.so.9"}};
  return found;
}

void expect_problem(const Installation& found, std::initializer_list<std::string> words) {
  const std::vector<Diagnosis::Problem> problems = problems_of(found);
  REQUIRE(problems.size() == 1);
  CHECK(problems[0].kind == ErrorKind::broken_installation);
  test::expect_words(problems[0].message, words);
}

TEST_CASE("each way of being broken is named with its remedy") {
  Installation found = healthy();
  CHECK(problems_of(found).empty());
  SUBCASE("a card too old for the stack") {
    found.card = Card{0, "Tesla V100", {7, 0}, 80};
    expect_problem(found, {"Tesla V100", "9.10.2", "CUDA 12"});
  }
  SUBCASE("a library older than the headers") {
    found.stack.cudnn = {9, 10, 2};
    expect_problem(found, {"mixed versions", "9.14.0", "9.10.2"});
  }
  SUBCASE("cuDNN for another CUDA") {
    found.stack.cuda = {12, 9, 0};
    expect_problem(found, {"CUDA 12", "13.0"});
  }
  SUBCASE("parts of two installations") {
    found.libraries[1].path = "/b/libcudnn_graph.so.9";
    expect_problem(found, {"/a and /b"});
  }
  SUBCASE("no NVRTC") {
    found.unloadable = {{"libnvrtc.so.13", "cannot open shared object file"}};
    expect_problem(found, {"libnvrtc.so.13", "Install NVRTC"});
  }
  SUBCASE("a part of cuDNN that wants the driver") {
    found.unloadable = {
        {"libcudnn_engines_runtime_compiled.so.9", "libcuda.so.1: cannot open shared object file"}};
    expect_problem(found, {"even to plan", "Install the driver", "9.29"});
  }
  SUBCASE("a missing part of cuDNN") {
    found.unloadable = {{"libcudnn_heuristic.so.9", "cannot open shared object file"}};
    expect_problem(found, {"libcudnn_heuristic", "whole of cuDNN"});
  }
}

TEST_CASE("this installation lacks at most a GPU") {
  const Diagnosis diagnosis = doctor();
  INFO(diagnosis.text());
  CHECK(diagnosis.problems.size() == (gpu_present() ? 0 : 1));
  for (const Diagnosis::Problem& problem : diagnosis.problems)
    CHECK(problem.kind == ErrorKind::no_device);
  CHECK(nlohmann::json::parse(diagnosis.json())["facts"].contains("cuDNN"));
}

}  // namespace
}  // namespace cudnnkit::detail
