#pragma once

#include <chrono>
#include <cstdint>
#include <cudnnkit/error.hpp>
#include <iosfwd>
#include <optional>
#include <string>

#include "check/values.hpp"

// The cudnnkit command.
namespace cudnnkit::detail {

enum class Command { explain, check, bench, emit, demo, doctor, qualify };
enum class Format { text, json, dot };
enum class Checking { first, never };
enum class Execution { direct, cuda_graph, host };

enum class Exit {
  fine = 0,
  failed = 1,
  invalid = 2,
  no_route = 3,
  broken = 4,
  no_gpu = 77,
};

struct Options {
  Command command = Command::check;
  Format format = Format::text;
  std::vector<Values> values{Values::usual};
  Execution execution = Execution::direct;
  std::string case_line;
  std::optional<std::string> cases_file;
  std::optional<std::string> gpu;  // A profile's name or file.
  std::optional<std::string> store;
  std::optional<std::chrono::milliseconds> tuning;
  Checking checking = Checking::first;  // For `bench`.

  // For `qualify`.
  std::string output = "cudnnkit-report.json";
  std::chrono::seconds random_time{120};
  std::uint64_t first_seed = 1;
};

// Results go to `out`; progress, and errors unless the format is JSON, to `err`.
struct Console {
  std::ostream& out;
  std::ostream& err;
};

std::string version_text();
Exit exit_for(ErrorKind kind);
// Prints an error that belongs to no case.
Exit report_error(const Error& error, Format format, const Console& console);
// Every failure is printed and becomes the exit status.
Exit run_command(const Options& options, const Console& console);
// The same from the words after the program's name, on the standard streams.
Exit run_command_line(const std::vector<std::string>& words);

}  // namespace cudnnkit::detail
