#pragma once

#include "rewrite/rewrites.hpp"

// What the rewrites share.
namespace cudnnkit::detail {

// A task, with copies before it and after it.
class Staging {
 public:
  Staging(Task task, Buffers& buffers) : task_(std::move(task)), buffers_(buffers) {}

  Op& head() { return task_.ops.front(); }
  // The head's two inputs are 0 and 1, and the task's final output is 2.
  Ref& tensor(std::size_t i) { return i < 2 ? head().inputs[i] : task_.ops.back().output; }
  // The part of a tensor that a copy must hold: all of it, less a matmul's repeated batches.
  Ref distinct(std::size_t i);

  // A temporary to stand in for a tensor. One for a constant input is filled only once.
  Ref stand_in(std::size_t i, DataType type, const Dims& dims, const Dims& strides);
  // Has the task work on `replacement`, where `window` of it is copied to or from `original`.
  void replace(std::size_t i, const Ref& replacement, const Ref& window, const Ref& original);
  // The usual case of both: a copy of `distinct(i)` with these strides.
  void stage(std::size_t i, DataType type, const Dims& strides);
  void before(Task task) { before_.push_back(std::move(task)); }

  bool changed() const { return !before_.empty() || !after_.empty(); }
  Rewrite finish(std::string name, std::string reason);

 private:
  Task task_;
  Buffers& buffers_;
  std::vector<Task> before_;
  std::vector<Task> after_;
};

bool is_bare(const Task& task);
// Whether tensor cores may do the work. They favour channels_last, and other engines packed.
bool suits_tensor_cores(const Op& op);

// Gives the head's result, and every tensor of the operations after it, new sizes.
// Nothing if a tensor in memory cannot take them.
std::optional<Task> reshape_results(Task task, const Dims& dims);

}  // namespace cudnnkit::detail
