#pragma once

// How an example ends: 0 if it was right, 1 if it was wrong, 77 if it could not run.
#include <cstdlib>
#include <cudnnkit/context.hpp>
#include <exception>
#include <iostream>
#include <stdexcept>
#include <string>

namespace example {

class NoGpu : public std::runtime_error {
 public:
  NoGpu()
      : std::runtime_error("there is no GPU here, so nothing was run, and no number was checked") {}
};

/// The card lacks something that the example is about.
class CardTooOld : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

inline void require_gpu() {
  if (!cudnnkit::gpu_present()) throw NoGpu{};
}

/// Calls `body`, and turns what it throws into a message and an exit status.
template <class Body>
int run(const Body& body) {
  constexpr int skipped = 77;  // The status that Meson and Automake read as a skipped test.
  std::cout << std::unitbuf;   // Keeps output in order with errors, even through a pipe.
  try {
    body();
    return EXIT_SUCCESS;
  } catch (const NoGpu& error) {
    const char* setting = std::getenv("CUDNNKIT_REQUIRE_GPU");
    const bool required = setting != nullptr && std::string{setting} == "1";
    std::cerr << (required ? "FAILED: " : "Skipped: ") << error.what() << '\n';
    return required ? EXIT_FAILURE : skipped;
  } catch (const CardTooOld& error) {
    std::cerr << "Skipped: " << error.what() << '\n';
    return skipped;
  } catch (const std::exception& error) {
    std::cerr << "FAILED: " << error.what() << '\n';
    return EXIT_FAILURE;
  }
}

}  // namespace example
