#pragma once

#include <map>

#include "core/lru.hpp"
#include "core/numbers.hpp"
#include "cublas/matmul.hpp"
#include "engines/launch.hpp"
#include "glue/glue.hpp"
#include "plan/launches.hpp"

namespace cudnnkit::detail {

class LinkedStep;

// The glue kernels of plans that are still alive.
using LiveKernels = SharedLru<std::weak_ptr<const LoadedGlue>>;

// Compiles and loads each glue kernel once.
class GlueLoader {
 public:
  // It loads none that `live` has, and adds those that it loads.
  GlueLoader(GlueTarget target, Sizes sizes, LiveKernels* live = nullptr)
      : target_(target), sizes_(sizes), live_(live) {}

  // Takes kernels that were compiled earlier.
  void adopt(GlueCode known) { code_.merge(known); }

  // Compiles the kernels of these steps side by side, so that `load` finds them. Returns the kernel
  // of each launch that glue runs.
  std::vector<GlueKernel> compile_missing(const std::vector<Step>& steps);
  GlueKernel kernel_for(const Region& region) const { return generate_glue(region, sizes_); }
  std::shared_ptr<const LoadedGlue> load(const GlueKernel& kernel);
  // The code of these steps' kernels, which it has loaded.
  GlueCode code_for(const std::vector<LinkedStep>& steps) const;

 private:
  GlueTarget target_;
  Sizes sizes_;
  LiveKernels* live_;
  GlueCode code_;
  std::map<std::string, std::shared_ptr<const LoadedGlue>> loaded_;
};

// Where each buffer is for one run, or its number if it has no memory.
struct Frame {
  explicit Frame(const Buffers& buffers);

  std::vector<char*> addresses;
  std::vector<Exact> numbers;
  char* workspace = nullptr;
};

// A step that is ready to launch. Threads may share it, each with its own Arguments.
class LinkedStep {
 public:
  class Arguments {
    friend class LinkedStep;

    std::vector<void*> pointers_;  // What the library or the kernel is given.
    std::vector<double> slots_;    // The 8 bytes that some of those point at.
    std::vector<void*> packed_;    // `pointers_` as the plan's PackLayout completes them.
    void* scratch_ = nullptr;
    BarePack pack_;
    std::vector<IndexReport> reports_;
  };

  // A step of glue has the `kernel` of its launch, unless an earlier step does this one's work.
  LinkedStep(const Step& step, std::optional<GlueKernel> kernel, GlueLoader& loader);
  // In a launch of its own.
  LinkedStep(const Step& step, GlueLoader& loader);

  // Empty unless it launches glue.
  const std::string& glue_source() const { return kernel_.source; }
  bool checks_indices() const { return kernel_.index_reports > 0; }
  // There is a report for each region that checks indices. One that is left out reports nothing.
  Arguments new_arguments(std::vector<IndexReport> reports = {}) const;
  // Makes a new variant pack only if a pointer has changed.
  void bind(const Frame& frame, Arguments& arguments) const;
  void launch(const Frame& frame, Arguments& arguments, cudnnHandle_t handle,
              cudaStream_t stream) const;

 private:
  struct Operand {
    BufferId buffer;
    std::size_t byte_offset;
    DataType type;
  };

  std::optional<backend::ExecutionPlan> plan_;
  bool fuses_a_variable_ = false;  // Its pointwise operations read a tensor that is no constant.
  std::shared_ptr<const CublasMatmul> cublas_;
  std::size_t scratch_offset_;
  std::size_t scratch_bytes_;

  GlueKernel kernel_;
  std::shared_ptr<const LoadedGlue> glue_;
  std::vector<Operand> operands_;
  std::vector<std::size_t> in_memory_;  // Positions in operands_.
  std::vector<std::size_t> numbers_;
};

}  // namespace cudnnkit::detail
