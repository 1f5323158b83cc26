#pragma once

#include <cudnnkit/plan.hpp>
#include <memory>
#include <unordered_map>
#include <unordered_set>

#include "driver/device_memory.hpp"
#include "runtime/derivations.hpp"

namespace cudnnkit::detail {

class ContextState;
class Executable;

// What the copies of a Constants share.
struct LoadedConstants {
  std::uint64_t id = 0;  // Never used again, and never 0.
  int device = 0;
  CudaContext cuda_context = CudaContext::current();
  std::unordered_map<FormKey, std::shared_ptr<DeviceMemory>> forms;
  // The keys of the constants that were given, whether or not they are kept as they are.
  std::unordered_set<FormKey> sources;
  // The keys of the folds whose values f16 was seen to hold.
  std::unordered_set<FormKey> sound_folds;
  // Set if its memory is from a caller's allocator, which must be told of every stream that uses
  // it.
  bool is_lent = false;

  char* find(FormKey key) const {
    const auto found = forms.find(key);
    return found != forms.end() ? found->second->data() : nullptr;
  }
};

// The forms that loads on one context have made, for later loads to share.
using KnownForms = std::unordered_multimap<FormKey, std::weak_ptr<DeviceMemory>>;

// The products whose folds a run cannot use: `loaded`, which may be null, has not seen that f16
// holds them, or they are among the buffers that the run derives anew.
std::set<BufferId> unchecked_folds(const Derivations& derivations, const LoadedConstants* loaded,
                                   const BufferFlags& derived);

// Does Plan::load. The context must be locked.
std::shared_ptr<const LoadedConstants> load_constants(ContextState& state,
                                                      const std::shared_ptr<Executable>& executable,
                                                      const ConstantSource& source);

}  // namespace cudnnkit::detail
