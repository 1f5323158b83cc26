#include "tool/command.hpp"

#include <algorithm>
#include <cudnnkit/doctor.hpp>
#include <ostream>

#include "core/text.hpp"
#include "driver/versions.hpp"
#include "tool/printer.hpp"
#include "tool/spelling.hpp"
#include "tool/workbench.hpp"

namespace cudnnkit::detail {
namespace {

void check_usage(const Options& options) {
  const auto refuse_if = [](bool wrong, const char* message) {
    if (wrong) fail(ErrorKind::invalid_use, message);
  };
  const bool has_line = !trimmed(options.case_line).empty();
  refuse_if(!has_line && !options.cases_file && options.command != Command::demo,
            "give a case, such as: matmul a=2x3 b=3x4");
  refuse_if(has_line && options.cases_file, "give either a case or --cases, not both.");
  refuse_if(options.format == Format::dot && options.cases_file,
            "--dot draws one case, so it does not go with --cases.");
  const bool runs_nothing =
      options.execution == Execution::host || (options.command == Command::explain && options.gpu);
  refuse_if(runs_nothing && (options.tuning || options.store),
            "--tune and --store work on the GPU present, so they do not go with --host, or with "
            "explain --gpu.");
}

std::vector<CaseLine> cases_of(const Options& options) {
  if (options.command == Command::demo) return {{0, demo_line, ""}};
  if (!options.cases_file) return {{0, options.case_line, ""}};
  return read_cases(*options.cases_file);
}

Handler handler_of(Command command) {
  if (command == Command::explain) return explain_case;
  if (command == Command::bench) return bench_case;
  if (command == Command::emit) return emit_case;
  return command == Command::demo ? demo_case : check_case;
}

// After these, no later case could run.
bool ends_the_run(ErrorKind kind) {
  return kind == ErrorKind::device_fault || kind == ErrorKind::no_device ||
         kind == ErrorKind::broken_installation;
}

Exit run_cases(const Options& options, const Console& console) {
  check_usage(options);
  const std::vector<CaseLine> lines = cases_of(options);
  Workbench bench(options, console.err);
  const std::unique_ptr<Printer> printer =
      (options.format == Format::json ? json_printer : text_printer)(options, console);
  Tally tally;
  Exit status = Exit::fine;
  for (const CaseLine& line : lines) {
    Result result = run_case(bench, line, handler_of(options.command));
    const bool last = result.error && ends_the_run(*result.error);
    const bool no_gpu = result.error == ErrorKind::no_device;
    if (no_gpu) result.outcome = Verdict::Outcome::skipped;
    printer->print(result);
    if (result.outcome == Verdict::Outcome::passed) ++tally.passed;
    if (result.failed()) {
      ++tally.failed;
      status =
          result.error && (last || !options.cases_file) ? exit_for(*result.error) : Exit::failed;
    }
    // A missing GPU must not hide an earlier failure.
    if (no_gpu && status == Exit::fine) status = Exit::no_gpu;
    if (last || !console.out) break;
  }
  tally.skipped = lines.size() - tally.passed - tally.failed;
  printer->finish(tally, bench.store_statistics());
  return status;
}

Exit run_doctor(const Options& options, const Console& console) {
  const Diagnosis diagnosis = doctor();
  const std::string text = options.format == Format::json ? diagnosis.json() : diagnosis.text();
  console.out << trimmed(text, "\n") << "\n";
  if (diagnosis.problems.empty()) return Exit::fine;
  const bool only_no_gpu = std::all_of(
      diagnosis.problems.begin(), diagnosis.problems.end(),
      [](const Diagnosis::Problem& problem) { return problem.kind == ErrorKind::no_device; });
  return only_no_gpu ? Exit::no_gpu : Exit::broken;
}

}  // namespace

std::string version_text() { return cat("cudnnkit " CUDNNKIT_VERSION ", cuDNN ", cudnn_version()); }

Exit exit_for(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::invalid_problem:
    case ErrorKind::invalid_binding:
    case ErrorKind::invalid_use:
      return Exit::invalid;
    case ErrorKind::no_route:
    case ErrorKind::out_of_memory:
      return Exit::no_route;
    case ErrorKind::non_finite:
      return Exit::failed;
    case ErrorKind::no_device:
      return Exit::no_gpu;
    case ErrorKind::broken_installation:
    case ErrorKind::device_fault:
    case ErrorKind::library_call:
      break;
  }
  return Exit::broken;
}

Exit report_error(const Error& error, Format format, const Console& console) {
  if (format == Format::json) {
    console.out << error_json(error) << "\n";
  } else {
    console.err << "cudnnkit: " << error.what() << "\n";
  }
  return exit_for(error.kind());
}

Exit run_command(const Options& options, const Console& console) {
  Exit status = Exit::fine;
  const std::optional<Error> error = error_of([&] {
    const auto run = options.command == Command::doctor    ? run_doctor
                     : options.command == Command::qualify ? run_qualify
                                                           : run_cases;
    status = run(options, console);
  });
  if (error) status = report_error(*error, options.format, console);
  if (console.out.flush()) return status;
  console.err << "cudnnkit: the output could not be written.\n";
  return Exit::failed;
}

}  // namespace cudnnkit::detail
