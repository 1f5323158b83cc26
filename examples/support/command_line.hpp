#pragma once

// The options that the examples of whole models share. This header alone needs CLI11.
#include <CLI/CLI.hpp>
#include <cudnnkit/device_profile.hpp>
#include <optional>
#include <string>

namespace example {

/// The exit status for a bad file or option.
inline constexpr int bad_input = 2;

struct RouteOptions {
  std::string card;  ///< Empty for the card that is present.
  bool explain = false;
};

/// Adds --gpu and --explain, and parses. Returns an exit status if the program should end now.
inline std::optional<int> parse(CLI::App& app, RouteOptions& route, int argc, char** argv) {
  CLI::Option* const card = app.add_option("--gpu", route.card, "Take this card's routes")
                                ->check(CLI::IsMember(cudnnkit::DeviceProfile::names()));
  app.add_flag("--explain", route.explain, "Only print that card's routes, which needs no GPU")
      ->needs(card);
  try {
    app.parse(argc, argv);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : bad_input;
  }
}

}  // namespace example
