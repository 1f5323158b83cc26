#pragma once

#include <cstddef>
#include <cudnnkit/graph.hpp>
#include <cudnnkit/policy.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace cudnnkit::detail {

inline constexpr std::size_t max_case_bytes = std::size_t{16} << 10;
inline constexpr std::size_t max_case_file_bytes = std::size_t{16} << 20;

/// One problem, ready to compile. The syntax is in doc/tool.md.
struct Case {
  std::string text;  // The line in canonical spelling.
  Graph graph;
  Policy policy;
};

// Throws invalid_problem, with the remedy. Makes no cuDNN or CUDA call.
Case parse_case(std::string_view line);

// A line of a case file that holds a case.
struct CaseLine {
  std::size_t number = 0;  // Counted from 1.
  std::string text;
  std::string comment;  // What follows '#', trimmed.
};

// Skips blank lines and comments.
std::vector<CaseLine> cases_in(std::string_view file);
// Throws invalid_problem if the file cannot be read, or holds no case.
std::vector<CaseLine> read_cases(const std::string& path);

}  // namespace cudnnkit::detail
