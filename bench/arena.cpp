#include "contender.hpp"
#include "core/text.hpp"
#include "driver/status.hpp"

namespace cudnnkit::bench {
namespace {

std::shared_ptr<CUstream_st> new_stream() {
  cudaStream_t stream = nullptr;
  CK_CHECK(cudaStreamCreateWithFlags, &stream, cudaStreamNonBlocking);
  return {stream, cudaStreamDestroy};
}

}  // namespace

Arena::Arena(const std::string& line)
    : given(detail::parse_case(line)),
      plain(plain_problem(graph())),
      stream(new_stream()),
      context(ContextOptions{}.stream(stream.get()).cache(PlanCache{})),
      handle(stream.get()) {}

const Problem& Arena::problem() const {
  if (!plain) detail::fail(ErrorKind::no_route, "the baselines do not cover this operation");
  return *plain;
}

std::shared_ptr<void> device_memory(std::size_t bytes) {
  void* memory = nullptr;
  if (bytes > 0) CK_CHECK(cudaMalloc, &memory, bytes);
  return {memory, cudaFree};
}

}  // namespace cudnnkit::bench
