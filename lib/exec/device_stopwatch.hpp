#pragma once

#include <cudnnkit/backend/target.hpp>

#include "check/guarded_memory.hpp"
#include "choose/stopwatch.hpp"
#include "driver/event.hpp"
#include "exec/linked_step.hpp"

namespace cudnnkit::detail {

// Runs steps on the handle's stream, on random numbers in one guarded block that it reuses.
class DeviceStopwatch final : public Stopwatch {
 public:
  DeviceStopwatch(const backend::Handle& handle, std::shared_ptr<Allocator> allocator,
                  GlueLoader& loader)
      : handle_(handle), source_{std::move(allocator), handle.stream()}, loader_(loader) {}

  Refusal obstacle() const override;
  void prepare(const std::vector<Step>& steps) override { loader_.compile_missing(steps); }
  double time(const Step& step, const Buffers& buffers, double to_beat) override;
  void release() override { block_.reset(); }

 private:
  Frame frame_for(const Step& step, const Buffers& buffers);
  const std::vector<unsigned char>& pattern_for(DataType type);

  const backend::Handle& handle_;
  MemorySource source_;
  GlueLoader& loader_;
  std::optional<GuardedMemory> block_;
  std::string filled_for_;  // The key of the region whose inputs the block holds.
  std::map<DataType, std::vector<unsigned char>> patterns_;
};

}  // namespace cudnnkit::detail
