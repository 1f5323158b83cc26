#include "runtime/constants.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "core/text.hpp"
#include "runtime/context_state.hpp"
#include "runtime/fold_check.hpp"

namespace cudnnkit {
namespace detail {
namespace {

using Memory = std::shared_ptr<DeviceMemory>;

// One pass over the steps that run once. Each buffer has memory only from its first use to its
// last, unless a run reads it.
class Loader {
 public:
  Loader(ContextState& state, const Executable& executable, const ConstantSource& source,
         LoadedConstants& loaded)
      : state_(state),
        executable_(executable),
        route_(executable.program().route),
        derivations_(executable.derivations()),
        source_(source),
        loaded_(loaded),
        stream_(state.stream()),
        frame_(route_.buffers),
        memory_(route_.buffers.size()),
        asked_(route_.buffers.size()),
        unloaded_(route_.buffers.size()),
        kept_(derivations_.read_by_runs) {}

  void run() {
    const std::vector<Derivations::Stage>& stages = derivations_.stages;
    std::vector<std::size_t> last_use(route_.buffers.size());
    for (std::size_t i = 0; i < stages.size(); ++i) {
      for (const auto* buffers : {&stages[i].reads, &stages[i].writes}) {
        for (const BufferId id : *buffers) last_use[id] = i;
      }
    }
    std::vector<LinkedStep::Arguments> arguments =
        state_.index_faults().arguments_for(executable_.program());
    for (std::size_t i = 0; i < stages.size(); ++i) {
      run_stage(stages[i], arguments[stages[i].step]);
      look_at_folds(i);
      for (const auto* buffers : {&stages[i].reads, &stages[i].writes}) {
        for (const BufferId id : *buffers) {
          if (last_use[id] == i) finish(id);
        }
      }
    }
    for (const BufferId id : derivations_.constants) {
      if (kept_[id] == 0 || asked_[id] != 0) continue;
      fetch(id);
      finish(id);
    }
    synchronize();
    state_.index_faults().throw_if_any();
  }

 private:
  void synchronize() const { CK_CHECK(cudaStreamSynchronize, stream_); }

  void allocate(BufferId id) {
    const std::size_t bytes = route_.buffers[id].bytes;
    try {
      memory_[id] =
          std::make_shared<DeviceMemory>(MemorySource{state_.allocator(), stream_}, bytes);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::out_of_memory) throw;
      fail(ErrorKind::out_of_memory, "load: there is no room for ", route_.buffers[id].name,
           ", which needs ", bytes_text(bytes), ". Free device memory, or load from host memory.");
    }
    frame_.addresses[id] = memory_[id]->data();
  }

  void fetch(BufferId id) {
    if (route_.buffers[id].role != Role::constant || std::exchange(asked_[id], 1) != 0) return;
    const Slot& slot = executable_.slots()[executable_.slot_of(route_.buffers[id].binding).value()];
    if (slot.bytes == 0) return;
    const void* const data = source_(slot);
    if (data == nullptr) {
      unloaded_[id] = 1;
      return derivations_.spread(unloaded_);
    }
    allocate(id);
    CK_CHECK(cudaMemcpyAsync, memory_[id]->data(), data, slot.bytes, cudaMemcpyDefault, stream_);
    synchronize();
    loaded_.sources.insert(derivations_.keys[id]);
  }

  void run_stage(const Derivations::Stage& stage, LinkedStep::Arguments& arguments) {
    for (const BufferId id : stage.reads) fetch(id);
    if (any_flagged(stage.writes, unloaded_)) {
      // Each run will do this stage.
      for (const BufferId id : stage.reads) kept_[id] = 1;
      return;
    }
    for (const BufferId id : stage.writes) {
      if (memory_[id]) continue;
      allocate(id);
      // Equal forms must be equal in their gaps too.
      CK_CHECK(cudaMemsetAsync, memory_[id]->data(), 0, memory_[id]->size(), stream_);
    }
    state_.with_memory(route_, [&](const Queue& queue) {
      const LinkedStep& step = executable_.program().steps[stage.step];
      frame_.workspace = queue.workspace;
      step.bind(frame_, arguments);
      step.launch(frame_, arguments, queue.handle, queue.stream);
    });
  }

  std::vector<char> download(const char* data, std::size_t bytes) const {
    std::vector<char> copy(bytes);
    CK_CHECK(cudaMemcpyAsync, copy.data(), data, bytes, cudaMemcpyDeviceToHost, stream_);
    synchronize();
    return copy;
  }

  void look_at_folds(std::size_t stage) {
    for (const Derivations::FoldSite& site : derivations_.folds) {
      if (site.stage != stage) continue;
      const BufferId id = site.view.buffer;
      if (unloaded_[id] == 0 &&
          fits_f16(site.fold, site.view,
                   download(memory_[id]->data(), memory_[id]->size()).data())) {
        loaded_.sound_folds.insert(derivations_.keys[id]);
      }
    }
  }

  bool are_equal(const DeviceMemory& a, const DeviceMemory& b) const {
    if (a.size() != b.size()) return false;
    // Other values nearly always differ at the very start.
    constexpr std::size_t longest_piece = std::size_t{16} << 20;
    for (std::size_t done = 0, piece = 4096; done < a.size();
         done += std::exchange(piece, longest_piece)) {
      piece = std::min(piece, a.size() - done);
      if (download(a.data() + done, piece) != download(b.data() + done, piece)) return false;
    }
    return true;
  }

  // Frees the buffer, or keeps it as a form.
  void finish(BufferId id) {
    Memory memory = std::move(memory_[id]);
    if (!memory || kept_[id] == 0 || unloaded_[id] != 0) return;
    const FormKey key = derivations_.keys[id];
    KnownForms& known = state_.known_forms();
    for (auto [each, end] = known.equal_range(key); each != end; ++each) {
      if (const Memory earlier = each->second.lock(); earlier && are_equal(*earlier, *memory)) {
        loaded_.forms[key] = earlier;
        return;
      }
    }
    if (loaded_.is_lent) state_.may_outlive(*memory);
    known.emplace(key, memory);
    loaded_.forms[key] = std::move(memory);
  }

  ContextState& state_;
  const Executable& executable_;
  const Route& route_;
  const Derivations& derivations_;
  const ConstantSource& source_;
  LoadedConstants& loaded_;
  cudaStream_t stream_;
  Frame frame_;
  std::vector<Memory> memory_;
  BufferFlags asked_;
  BufferFlags unloaded_;  // What depends on a constant that was not given.
  BufferFlags kept_;
};

}  // namespace

std::set<BufferId> unchecked_folds(const Derivations& derivations, const LoadedConstants* loaded,
                                   const BufferFlags& derived) {
  std::set<BufferId> products;
  for (const Derivations::FoldSite& site : derivations.folds) {
    const BufferId id = site.view.buffer;
    if (loaded == nullptr || (!derived.empty() && derived[id] != 0) ||
        loaded->sound_folds.count(derivations.keys[id]) == 0)
      products.insert(site.fold.product);
  }
  return products;
}

std::shared_ptr<const LoadedConstants> load_constants(ContextState& state,
                                                      const std::shared_ptr<Executable>& executable,
                                                      const ConstantSource& source) {
  static std::atomic<std::uint64_t> last_id{0};
  if (is_capturing(state.stream())) {
    fail(ErrorKind::invalid_use,
         "load: the stream is being captured, and a load must wait for it. Load before the capture "
         "begins.");
  }
  const RelaxedCapture relaxed;
  release_after_graphs();
  state.expect_loaded_constants();
  KnownForms& known = state.known_forms();
  for (auto each = known.begin(); each != known.end();)
    each = each->second.expired() ? known.erase(each) : std::next(each);

  const auto loaded = std::make_shared<LoadedConstants>();
  loaded->id = ++last_id;
  loaded->device = state.device();
  loaded->is_lent = state.allocator() != nullptr;
  state.bound_plan_for(executable);
  Loader(state, *executable, source, *loaded).run();
  if (const std::shared_ptr<Executable> variant = executable->without_folds(
          state, unchecked_folds(executable->derivations(), loaded.get(), {}))) {
    loaded->forms.clear();
    state.bound_plan_for(variant);
    Loader(state, *variant, source, *loaded).run();
  }
  return loaded;
}

}  // namespace detail

std::size_t Constants::bytes() const {
  std::size_t total = 0;
  if (!state_) return total;
  for (const auto& [key, memory] : state_->forms) total += memory->size();
  return total;
}

}  // namespace cudnnkit
