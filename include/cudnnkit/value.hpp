#pragma once

#include <cstddef>
#include <cstdint>
#include <cudnnkit/data_type.hpp>
#include <cudnnkit/dims.hpp>
#include <string>
#include <utility>

namespace cudnnkit {

namespace detail {
struct Access;
}  // namespace detail

/// A tensor of one graph. It is cheap to copy, and may outlive the graph to bind a plan.
class Value {
 public:
  /// Belongs to no graph; using it is an error.
  Value() = default;

  const Dims& dims() const& { return dims_; }
  /// By value, so that `for (auto size : graph.relu(x).dims())` is safe.
  Dims dims() && { return dims_; }
  /// For an input, an output or a cast, its own. For any other result, the widest among the inputs
  /// that it came from; for a number, f32.
  DataType type() const { return type_; }
  /// The user's, or such as "conv#3", as reports and errors give it.
  const std::string& name() const { return name_; }

 private:
  friend struct detail::Access;

  Value(std::uint64_t graph, std::size_t id, std::string name, DataType type, const Dims& dims)
      : graph_(graph), id_(id), name_(std::move(name)), type_(type), dims_(dims) {}

  std::uint64_t graph_ = 0;
  std::size_t id_ = 0;
  std::string name_;
  DataType type_ = f32;
  Dims dims_;
};

}  // namespace cudnnkit
