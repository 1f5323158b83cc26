#pragma once

#include <cudnnkit/error.hpp>
#include <cudnnkit/export.hpp>
#include <string>
#include <vector>

namespace cudnnkit {

/// The state of the card and the libraries.
struct CUDNNKIT_API Diagnosis {
  struct Fact {
    std::string name;
    std::string value;
  };
  struct Problem {
    ErrorKind kind;
    std::string message;  ///< With the remedy.
  };

  std::vector<Fact> facts;
  std::vector<Problem> problems;  ///< Empty if all is well.

  std::string text() const;
  std::string json() const;
};

/// Checks the card, the driver, cuDNN and NVRTC together, then runs a tiny problem.
/// A fault of the installation is returned, not thrown.
CUDNNKIT_API Diagnosis doctor();

}  // namespace cudnnkit
