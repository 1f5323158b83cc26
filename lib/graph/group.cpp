#include <algorithm>
#include <unordered_map>

#include "core/conv_roles.hpp"
#include "graph/lower.hpp"

namespace cudnnkit::detail {
namespace {

// Bounds a kernel's registers and compile time.
constexpr std::size_t max_task_ops = 128;

class Grouping {
 public:
  explicit Grouping(const std::vector<Op>& ops) {
    for (const Op& op : ops) {
      for (const Ref& input : op.inputs) ++reads_[input.buffer];
    }
    for (const Op& op : ops) add(op);
  }

  std::vector<Task> take() {
    for (std::size_t t = 0; t < tasks_.size(); ++t) {
      for (Op& op : tasks_[t].ops) {
        const auto reader = last_reader_.find(op.output.buffer);
        const bool read_later = reader != last_reader_.end() && reader->second > t;
        const bool unread = reader == last_reader_.end();
        if (op.output.role == Role::temporary && !read_later && !unread) op.keep = Keep::forwarded;
      }
      drop_copy(tasks_[t]);
    }
    return std::move(tasks_);
  }

 private:
  using Index = std::unordered_map<BufferId, std::size_t>;

  // A product that is only copied somewhere can be written there.
  static void drop_copy(Task& task) {
    if (task.ops.size() != 2 || !multiplies(task.kind())) return;
    Op& head = task.ops[0];
    const Op& copy = task.ops[1];
    if (head.keep != Keep::forwarded || copy.what.pointwise.mode() != PointwiseMode::identity ||
        !is_result_type(head.inputs[0].type, copy.output.type)) {
      return;
    }
    head.output = copy.output;
    head.keep = Keep::stored;
    task.ops.pop_back();
  }

  bool can_join(std::size_t t, const Op& op) const {
    const Task& task = tasks_[t];
    if (task.kind() != OperationKind::pointwise && !multiplies(task.kind())) return false;
    if (task.head().output.dims != op.output.dims || task.ops.size() >= max_task_ops) return false;
    // Within one launch, an element can depend only on the element in the same place.
    for (const Op& earlier : task.ops) {
      for (const Ref& input : op.inputs) {
        if (input.buffer == earlier.output.buffer && !same_window(input, earlier.output))
          return false;
      }
      for (const Ref& input : earlier.inputs) {
        if (input.buffer != op.output.buffer) continue;
        if (earlier.what.kind != OperationKind::pointwise || !same_window(input, op.output))
          return false;
      }
    }
    return true;
  }

  std::optional<std::size_t> task_for(const Op& op) const {
    if (op.what.kind != OperationKind::pointwise) return std::nullopt;
    // It must follow whatever makes its inputs, and whatever reads what it overwrites.
    std::size_t earliest = 0;
    bool sole_reader = false;
    for (const Ref& input : op.inputs) {
      const auto writer = writer_.find(input.buffer);
      if (writer == writer_.end() || writer->second < earliest) continue;
      earliest = writer->second;
      sole_reader = reads_.at(input.buffer) == 1;
    }
    const auto reader = last_reader_.find(op.output.buffer);
    if (reader != last_reader_.end() && reader->second > earliest) {
      earliest = reader->second;
      sole_reader = false;
    }
    if (sole_reader && can_join(earliest, op)) return earliest;
    // Else the latest task of its sizes, unless that would spoil a finished product's fusion.
    const auto latest = latest_.find(sizes_key(op));
    if (latest == latest_.end() || latest->second < earliest) return std::nullopt;
    const std::size_t t = latest->second;
    const bool related = t == earliest || t + 1 == tasks_.size() || !multiplies(tasks_[t].kind());
    return related && can_join(t, op) ? std::optional(t) : std::nullopt;
  }

  static std::string sizes_key(const Op& op) { return Key().add(op.output.dims).bytes(); }

  void add(const Op& op) {
    const std::size_t t = task_for(op).value_or(tasks_.size());
    if (t == tasks_.size()) {
      tasks_.emplace_back();
      latest_[sizes_key(op)] = t;
    }
    tasks_[t].ops.push_back(op);
    writer_[op.output.buffer] = t;
    for (const Ref& input : op.inputs) {
      last_reader_[input.buffer] = std::max(last_reader_[input.buffer], t);
    }
  }

  std::vector<Task> tasks_;
  Index reads_;
  Index writer_;
  Index last_reader_;
  std::unordered_map<std::string, std::size_t> latest_;
};

}  // namespace

std::vector<Task> group_into_tasks(const std::vector<Op>& ops) { return Grouping(ops).take(); }

}  // namespace cudnnkit::detail
