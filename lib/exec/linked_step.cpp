#include "exec/linked_step.hpp"

#include <cstring>

#include "core/key.hpp"
#include "core/numbers.hpp"
#include "driver/cuda_context.hpp"
#include "driver/versions.hpp"

namespace cudnnkit::detail {

std::vector<GlueKernel> GlueLoader::compile_missing(const std::vector<Step>& steps) {
  std::vector<GlueKernel> kernels = glue_of(steps, sizes_);
  std::set<std::string> sources;
  for (const GlueKernel& kernel : kernels) {
    if (code_.count(kernel.source) == 0) sources.insert(kernel.source);
  }
  code_.merge(compile_glue(sources, target_));
  return kernels;
}

std::shared_ptr<const LoadedGlue> GlueLoader::load(const GlueKernel& kernel) {
  const std::string& source = kernel.source;
  Key key;
  key.add(CudaContext::current().id(), sm_number(target_.planned), source);
  for (const std::int64_t size : kernel.size_table) key.add(size);
  std::shared_ptr<const LoadedGlue>& loaded = loaded_[key.bytes()];
  if (loaded) return loaded;
  auto code = code_.find(source);
  if (code == code_.end()) code = code_.emplace(source, compile_glue(source, target_)).first;
  if (const auto known = live_ != nullptr ? live_->find(key.bytes()) : std::nullopt)
    loaded = known->lock();
  if (!loaded) loaded = std::make_shared<const LoadedGlue>(*code->second, kernel, target_);
  if (live_ != nullptr) live_->insert(key.bytes(), loaded);
  return loaded;
}

GlueCode GlueLoader::code_for(const std::vector<LinkedStep>& steps) const {
  GlueCode used;
  for (const LinkedStep& step : steps) {
    if (!step.glue_source().empty()) used.insert(*code_.find(step.glue_source()));
  }
  return used;
}

Frame::Frame(const Buffers& buffers) : addresses(buffers.size(), nullptr) {
  numbers.reserve(buffers.size());
  for (const Buffer& buffer : buffers) numbers.push_back(buffer.value);
}

LinkedStep::LinkedStep(const Step& step, GlueLoader& loader)
    : LinkedStep(step,
                 step.is_glue() ? std::optional(loader.kernel_for(step.region)) : std::nullopt,
                 loader) {}

LinkedStep::LinkedStep(const Step& step, std::optional<GlueKernel> kernel, GlueLoader& loader)
    : plan_(step.plan), scratch_offset_(step.scratch_offset), scratch_bytes_(step.scratch_bytes()) {
  TensorViews views;
  if (plan_) {
    views = tensors_of(step.region);
    const Nodes& nodes = step.region.nodes;
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      for (const TensorView& input : nodes[i].inputs) {
        fuses_a_variable_ |= nodes[i].family() != Family::product && in_memory(input.role) &&
                             input.role != Role::constant && !producer_of(step.region, i, input);
      }
    }
  } else if (step.cublas) {
    const CublasForm form = cublas_form(step.region).value();
    cublas_ = std::make_shared<const CublasMatmul>(form, scratch_bytes_, step.cublas->kernel);
    views = form.tensors();
  } else if (kernel) {
    kernel_ = std::move(*kernel);
    glue_ = loader.load(kernel_);
    views = kernel_.arguments;
  }
  for (const TensorView& view : views) {
    (in_memory(view.role) ? in_memory_ : numbers_).push_back(operands_.size());
    operands_.push_back({view.buffer, static_cast<std::size_t>(view.offset) * size_of(view.type),
                         plan_ ? view.type : argument_type(view)});
  }
}

LinkedStep::Arguments LinkedStep::new_arguments(std::vector<IndexReport> reports) const {
  Arguments arguments;
  arguments.slots_.resize(operands_.size());
  for (double& slot : arguments.slots_) arguments.pointers_.push_back(&slot);
  arguments.reports_ = std::move(reports);
  arguments.reports_.resize(kernel_.index_reports);
  for (IndexReport& report : arguments.reports_) arguments.pointers_.push_back(&report);
  if (plan_) arguments.packed_.reserve(layout_of(*plan_).ids().size());
  return arguments;
}

void LinkedStep::bind(const Frame& frame, Arguments& arguments) const {
  void* const scratch = scratch_bytes_ > 0 ? frame.workspace + scratch_offset_ : nullptr;
  bool changed = std::exchange(arguments.scratch_, scratch) != scratch;
  for (const std::size_t i : in_memory_) {
    void* const address = frame.addresses[operands_[i].buffer] + operands_[i].byte_offset;
    if (glue_) {
      std::memcpy(&arguments.slots_[i], &address, sizeof address);
    } else if (std::exchange(arguments.pointers_[i], address) != address) {
      changed = true;
    }
  }
  if (!plan_ || (!changed && arguments.pack_.raw() != nullptr)) return;
  arguments.pack_ = {};  // So that a failure below cannot leave the old pointers in use.
  const PackLayout& layout = layout_of(*plan_);
  layout.fill(arguments.pointers_, scratch, arguments.packed_);
  arguments.pack_ = BarePack(layout.ids(), arguments.packed_, scratch);
}

void LinkedStep::launch(const Frame& frame, Arguments& arguments, cudnnHandle_t handle,
                        cudaStream_t stream) const {
  for (const std::size_t i : numbers_) {
    store_number(operands_[i].type, frame.numbers[operands_[i].buffer], &arguments.slots_[i]);
  }
  if (plan_) {
    if (fuses_a_variable_) launch_fence(*plan_, stream);
    detail::launch(handle, *plan_, arguments.pack_.raw());
  } else if (cublas_) {
    cublas_->launch(arguments.pointers_.data(), arguments.scratch_, stream);
  } else if (glue_) {
    glue_->launch(kernel_, arguments.pointers_.data(), stream);
  }
}

}  // namespace cudnnkit::detail
