#pragma once

#include <cudnnkit/data_type.hpp>
#include <cudnnkit/dims.hpp>
#include <optional>
#include <string>
#include <vector>

#include "graph/computation.hpp"

// A graph brought down to memory: operations on strided windows of buffers.
namespace cudnnkit::detail {

using BufferId = std::size_t;

enum class Role {
  user,       // An input or output, bound at each run.
  constant,   // An input that does not change while its pointer stays the same.
  temporary,  // In the workspace.
  derived,    // Made from constants alone, once, and kept with the plan.
  scalar,     // A number bound at each run. Its strides are all 0.
  literal,    // The number `Buffer::value`. Its strides are all 0.
  position,   // No memory: each element equals its own offset.
};

inline bool in_memory(Role role) { return role < Role::scalar; }
inline bool is_bound(Role role) {
  return role == Role::user || role == Role::constant || role == Role::scalar;
}

struct Buffer {
  std::string name;
  Role role = Role::temporary;
  std::size_t bytes = 0;
  // user, constant, scalar: the graph node that is bound to it.
  std::size_t node = 0;
  // temporary: bytes from the start of the workspace. derived: from the start of the plan's memory.
  std::size_t offset = 0;
  double value = 0;
};
using Buffers = std::vector<Buffer>;

// A window of a buffer. Offset and strides are in elements.
struct Ref {
  BufferId buffer = 0;
  Role role = Role::temporary;
  DataType type = f32;
  std::size_t buffer_alignment = 0;  // Of the buffer's first byte.
  std::int64_t offset = 0;
  Dims dims;
  Dims strides;
};

// The two halves of an f32 number that TF32 can hold, for Precision::tf32x3. They have the same
// sign, so the partial products of a term that overflows cannot add up to a NaN.
enum class Tf32Part {
  whole,  // No splitting.
  // x cut to 10 mantissa bits. One too small for that gives the least TF32 number and not 0, which
  // would turn an infinite factor into NaN.
  high,
  finite_high,  // The same, but 0 for an infinity or NaN.
  low,          // x - high, rounded to 10 mantissa bits; 0 for an infinity or NaN.
};

// Whether a result goes to memory, or only on to later operations of its task.
enum class Keep { stored, forwarded };

struct Op {
  Computation what;
  // Those of a pointwise operation have the output's sizes, with stride 0 where they repeat.
  // Those of a matmul have the output's batch sizes in the same way.
  std::vector<Ref> inputs;
  Ref output;
  Keep keep = Keep::stored;
  // Convolutions only: output = alpha * result + beta * output, which is not read if beta is 0.
  double alpha = 1;
  double beta = 0;
  // Pointwise identity only.
  Tf32Part part = Tf32Part::whole;
  // What this operation may use, where a rewrite has changed it from the policy's.
  Precision precision = Precision::exact;
  Determinism determinism = Determinism::any;
};

// Operations meant for one launch: any one operation, then pointwise ones of its output's sizes.
// Only a matmul, a convolution or a pointwise operation has others after it. An input in the
// buffer of an earlier operation's output is that very result, rounded to its type. A stored
// output may be the memory of another input, element for element; such inputs are read first.
// Arithmetic is in f64 for an operation with any f64 tensor, else in f32; scalars, literals and
// positions have the type of the arithmetic that they take part in.
struct Task {
  std::vector<Op> ops;

  const Op& head() const { return ops.front(); }
  OperationKind kind() const { return head().what.kind; }
};

// Of the window's first element, up to what is useful.
std::size_t alignment_of(const Ref& ref);
bool same_window(const Ref& a, const Ref& b);
// The position in `task.ops` of the operation before `op` that makes this input, if one does.
std::optional<std::size_t> producer_of(const Task& task, std::size_t op, const Ref& input);
// What the task reads from outside itself, and what it stores. Each window appears once.
std::vector<Ref> reads_of(const Task& task);
std::vector<Ref> writes_of(const Task& task);
// Of a matmul or convolution; else 0.
double multiply_adds(const Op& op);
// "conv + add + relu".
std::string title_of(const Task& task);
// Equal for tasks that differ only in which buffers they use.
std::string key_of(const Task& task);

}  // namespace cudnnkit::detail
