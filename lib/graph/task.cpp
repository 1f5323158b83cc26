#include "graph/task.hpp"

#include <algorithm>
#include <unordered_map>

#include "core/conv_roles.hpp"
#include "core/footprint.hpp"
#include "core/strides.hpp"
#include "core/text.hpp"

namespace cudnnkit::detail {
namespace {

void add_once(std::vector<Ref>& refs, const Ref& ref) {
  const auto same = [&](const Ref& other) { return same_window(ref, other); };
  if (std::none_of(refs.begin(), refs.end(), same)) refs.push_back(ref);
}

}  // namespace

std::size_t alignment_of(const Ref& ref) {
  return alignment_of(ref.buffer_alignment |
                      static_cast<std::size_t>(ref.offset) * size_of(ref.type));
}

bool same_window(const Ref& a, const Ref& b) {
  return a.buffer == b.buffer && a.type == b.type && a.offset == b.offset && a.dims == b.dims &&
         same_places(a.dims, a.strides, b.strides);
}

std::optional<std::size_t> producer_of(const Task& task, std::size_t op, const Ref& input) {
  for (std::size_t i = op; i-- > 0;) {
    if (task.ops[i].output.buffer == input.buffer) return i;
  }
  return std::nullopt;
}

std::vector<Ref> reads_of(const Task& task) {
  std::vector<Ref> reads;
  for (std::size_t i = 0; i < task.ops.size(); ++i) {
    for (const Ref& input : task.ops[i].inputs) {
      if (!producer_of(task, i, input)) add_once(reads, input);
    }
  }
  return reads;
}

std::vector<Ref> writes_of(const Task& task) {
  std::vector<Ref> writes;
  for (const Op& op : task.ops) {
    if (op.keep == Keep::stored) add_once(writes, op.output);
  }
  return writes;
}

double multiply_adds(const Op& op) {
  if (!multiplies(op.what.kind)) return 0;
  return multiply_adds(op.what.kind, {op.inputs[0].dims, op.inputs[1].dims, op.output.dims});
}

std::string title_of(const Task& task) {
  constexpr std::size_t most_named = 6;
  std::vector<std::string> parts;
  for (const Op& op : task.ops) {
    if (parts.size() == most_named) {
      parts.push_back(cat(task.ops.size() - most_named, " more"));
      break;
    }
    parts.push_back(title_of(op.what));
    if (op.part != Tf32Part::whole) {
      parts.back() = "tf32 part";
    } else if (parts.back() == "identity") {
      const Ref& from = op.inputs[0];
      parts.back() = !in_memory(from.role) ? "fill" : from.type == op.output.type ? "copy" : "cast";
    }
  }
  return join(parts, " + ");
}

std::string key_of(const Task& task) {
  Key key;
  std::unordered_map<BufferId, std::size_t> numbers;
  const auto add = [&](const Ref& ref) {
    key.add(numbers.try_emplace(ref.buffer, numbers.size()).first->second,
            in_memory(ref.role) ? Role::user : ref.role, ref.type, alignment_of(ref), ref.dims,
            ref.strides);
  };
  for (const Op& op : task.ops) {
    add_to_key(key, op.what);
    key.add(op.keep, op.alpha, op.beta, op.part, op.precision, op.determinism);
    for (const Ref& input : op.inputs) add(input);
    add(op.output);
  }
  return key.bytes();
}

}  // namespace cudnnkit::detail
