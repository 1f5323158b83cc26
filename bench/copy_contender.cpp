#include "contender.hpp"
#include "core/text.hpp"
#include "driver/status.hpp"

namespace cudnnkit::bench {

Contender device_copy(Arena& arena) {
  // A copy reads and writes each byte, so this many give the same traffic as the problem.
  std::size_t bytes = 0;
  for (const PlainTensor& tensor : arena.problem().tensors) {
    if (tensor.node) bytes += element_count(tensor.dims) * size_of(tensor.type) / 2;
  }
  const auto from = device_memory(bytes);
  const auto to = device_memory(bytes);
  const Run copy = [=, stream = arena.stream.get()] {
    CK_CHECK(cudaMemcpyAsync, to.get(), from.get(), bytes, cudaMemcpyDeviceToDevice, stream);
  };
  return {[copy](const Pointers&, const Scalars&) { return Run(copy); }, detail::bytes_text(bytes)};
}

}  // namespace cudnnkit::bench
