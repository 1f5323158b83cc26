#include <CLI/CLI.hpp>
#include <algorithm>
#include <cudnnkit/policy.hpp>
#include <iostream>

#include "core/names.hpp"
#include "core/text.hpp"
#include "tool/command.hpp"
#include "tool/fields.hpp"
#include "tool/spelling.hpp"

namespace cudnnkit::detail {
namespace {

struct CommandHelp {
  Command command;
  const char* name;
  const char* text;
};

constexpr CommandHelp commands[] = {
    {Command::explain, "explain", "Show the route, its engines, and why others were not taken"},
    {Command::check, "check", "Run a case and compare it with the CPU reference"},
    {Command::bench, "bench", "Check a case, then time it"},
    {Command::emit, "emit", "Print a C program that makes the raw cuDNN calls for a case"},
    {Command::demo, "demo", "Multiply two small matrices, show the route and check the result"},
    {Command::doctor, "doctor", "Check the GPU, the driver, cuDNN and NVRTC together"},
    {Command::qualify, "qualify",
     "Test this card with case files and random graphs, and write a report"},
};

constexpr const char* footer = R"(A case is one line, such as:
  matmul a=8x64x16 b=16x8 dtype=f16 then=bias,gelu
  conv x=1x3x8x8 w=4x3x3x3 pad=1 layout=nhwc
tool.md, in the documentation, lists the operations and keys.

Exit status: 0 fine; 1 wrong result, or a failure under --cases; 2 invalid problem or usage;
3 no route; 4 broken installation or device fault; 77 a GPU is needed and none is present.)";

std::int64_t number_up_to(std::int64_t most, const char* unit, const char* option,
                          const std::string& text) {
  const std::int64_t number = read_integer(option, text);
  if (number < 0 || number > most)
    invalid(option, ": ", number, " must be from 0 to ", most, unit, ".");
  return number;
}

constexpr std::int64_t seconds_in_a_day = 86'400;

void add_text_option(CLI::App& app, const char* name, const char* type,
                     std::optional<std::string>& value, const std::string& help) {
  app.add_option_function<std::string>(
         name, [&value](const std::string& text) { value = text; }, help)
      ->type_name(type);
}

template <class Enum>
CLI::Option* add_choice(CLI::App& app, const char* name, Enum& value, Enum choice,
                        const char* help) {
  return app.add_flag_callback(
      name, [&value, choice] { value = choice; }, help);
}

void add_gpu_option(CLI::App& app, Options& options) {
  add_text_option(app, "--gpu", "NAME|FILE", options.gpu,
                  "Plan for this card: " + join(DeviceProfile::names()) + ", or a profile's file");
}

CLI::Option* add_host_option(CLI::App& app, Options& options) {
  return add_choice(app, "--host", options.execution, Execution::host,
                    "Replay the route on the CPU");
}

void add_qualify_options(CLI::App& app, Options& options) {
  app.add_option("--output", options.output, "Where to write the report")
      ->type_name("FILE")
      ->capture_default_str();
  app.add_option_function<std::string>(
         "--seconds",
         [&](const std::string& text) {
           options.random_time =
               std::chrono::seconds(number_up_to(seconds_in_a_day, " seconds", "--seconds", text));
         },
         cat("How long to try random graphs; ", options.random_time.count(), " by default"))
      ->type_name("N");
  app.add_option_function<std::string>(
         "--seed",
         [&](const std::string& text) {
           options.first_seed = number_up_to(std::int64_t{1} << 62, "", "--seed", text);
         },
         "The seed of the first random graph; 1 by default")
      ->type_name("N");
  add_text_option(app, "--cases", "FILE", options.cases_file,
                  "Check and time these cases, not the built-in ones");
  add_gpu_option(app, options);
  add_host_option(app, options);
}

void add_options(CLI::App& app, Command command, Options& options) {
  if (command == Command::qualify) return add_qualify_options(app, options);
  CLI::Option* const json = add_choice(app, "--json", options.format, Format::json, "Print JSON");
  if (command == Command::doctor) return;
  add_gpu_option(app, options);
  if (command == Command::demo) return;
  app.add_option_function<std::vector<std::string>>(
         "case",
         [&](const std::vector<std::string>& words) { options.case_line = join(words, " "); },
         "An operation, then key=value pairs")
      ->type_name("WORD");
  if (command == Command::emit) return;
  add_text_option(app, "--cases", "FILE", options.cases_file, "Take the cases from a file");
  add_text_option(app, "--store", "DIR", options.store, "Keep plans in a folder, and reuse them");
  const std::string budget = cat(Tuning{}.budget.count());
  app.add_flag(cat("--tune{", budget, "}"))
      ->description("Time routes and engines; --tune=MILLISECONDS sets the budget for each case")
      ->each([&](const std::string& text) {
        options.tuning = std::chrono::milliseconds(
            number_up_to(1000 * seconds_in_a_day, " milliseconds", "--tune", text));
      });
  if (command == Command::explain) {
    add_choice(app, "--dot", options.format, Format::dot,
               "Draw the graph and its steps for Graphviz")
        ->excludes(json);
  } else if (command == Command::check) {
    add_host_option(app, options)
        ->excludes(add_choice(app, "--cuda-graph", options.execution, Execution::cuda_graph,
                              "Capture the run in a CUDA graph, and launch that"));
    app.add_option_function<std::string>(
           "--values",
           [&](const std::string& text) {
             options.values = text == "all" ? enumerators<Values>()
                                            : std::vector{static_cast<Values>(
                                                  choose("--values", text, names_of(Values{})))};
           },
           cat("What to fill the inputs with: ", join(names_of(Values{})), ", or all in turn"))
        ->type_name("KIND");
  } else {
    add_choice(app, "--no-check", options.checking, Checking::never,
               "Time it without checking it first");
  }
}

// CLI11 would only say that a subcommand is required.
void check_command(const std::string& word) {
  std::vector<std::string> names;
  for (const CommandHelp& each : commands) names.emplace_back(each.name);
  if (word.rfind('-', 0) == 0 || std::count(names.begin(), names.end(), word) > 0) return;
  invalid(shown(word), " is not a command. ", suggestion(lower_case(word), names));
}

// Last first, as CLI11 wants them. A value that a space parts from its key is joined to it again,
// or CLI11 would take [2,3] for a list of its own, and -.5 for an option.
std::vector<std::string> arguments_of(const std::vector<std::string>& words) {
  std::vector<std::string> arguments;
  bool wants_value = false;
  for (const std::string& word : words) {
    if (wants_value && word.rfind("--", 0) != 0) {
      arguments.back() += " " + word;
    } else {
      arguments.push_back(word);
    }
    wants_value = !word.empty() && word.front() != '-' && word.back() == '=';
  }
  return {arguments.rbegin(), arguments.rend()};
}

}  // namespace

Exit run_command_line(const std::vector<std::string>& words) {
  const Console console{std::cout, std::cerr};
  Options options;
  CLI::App app("Plans, checks and times problems for cuDNN's backend API.", "cudnnkit");
  app.footer(footer);
  app.require_subcommand(1);
  app.set_version_flag("--version", version_text);
  for (const CommandHelp& each : commands) {
    CLI::App* const subcommand = app.add_subcommand(each.name, each.text);
    subcommand->callback([&options, &each] { options.command = each.command; });
    add_options(*subcommand, each.command, options);
  }

  // A usage error can come before --json is read.
  const Format format =
      std::count(words.begin(), words.end(), "--json") > 0 ? Format::json : Format::text;
  try {
    if (words.empty()) {
      std::cerr << app.help();
      return Exit::invalid;
    }
    check_command(words[0]);
    app.parse(arguments_of(words));
  } catch (const CLI::Success& request) {
    app.exit(request);
    return Exit::fine;
  } catch (const CLI::ParseError& error) {
    return report_error(
        {ErrorKind::invalid_use, cat(error.what(), ". See cudnnkit COMMAND --help.")}, format,
        console);
  } catch (const Error& error) {
    return report_error(error, format, console);
  }
  return run_command(options, console);
}

}  // namespace cudnnkit::detail
