#pragma once

// With no GPU, an example still builds its descriptors, and shows the route that a V100 would get.
#include <cudnnkit/cudnnkit.hpp>
#include <iostream>
#include <vector>

#include "run.hpp"

namespace example {

inline cudnnkit::DeviceProfile v100() { return cudnnkit::DeviceProfile::named("v100"); }

/// Returns only if there is a GPU.
inline void require_gpu_for(const cudnnkit::Graph& graph, const cudnnkit::Policy& policy = {}) {
  if (!cudnnkit::gpu_present()) std::cout << cudnnkit::explain(v100(), graph, policy);
  require_gpu();
}

inline void require_gpu_for(const std::vector<cudnnkit::backend::Operation>& operations) {
  if (cudnnkit::gpu_present()) return;
  const auto graph = cudnnkit::backend::OperationGraphBuilder{v100()}.add(operations).build();
  std::cout << cudnnkit::explain(v100(), graph);
  require_gpu();
}

}  // namespace example
