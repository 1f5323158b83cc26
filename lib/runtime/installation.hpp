#pragma once

#include <cudnnkit/doctor.hpp>
#include <optional>

#include "driver/device.hpp"
#include "driver/libraries.hpp"
#include "driver/versions.hpp"

namespace cudnnkit::detail {

struct LoadedLibrary {
  std::string name;  // Such as "libcudnn_graph.so.9".
  std::string path;
};

// What can be learnt of the libraries and the card without running anything.
struct Installation {
  Version cudnn_headers;
  Stack stack;
  Version cuda_runtime;
  Version nvrtc;
  std::optional<Version> driver;
  std::optional<Card> card;
  std::optional<Diagnosis::Problem> no_card;  // Why there is none.
  std::vector<LoadedLibrary> libraries;
  std::vector<Unloadable> unloadable;
};

Installation inspect_installation();
std::vector<Diagnosis::Problem> problems_of(const Installation& installation);

}  // namespace cudnnkit::detail
