#pragma once

#include <stdexcept>
#include <vector>

#include "check/tensors.hpp"
#include "plan/route.hpp"

namespace cudnnkit::detail {

// Something in a route that would go wrong on a GPU.
class RouteFault : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A window's elements. Those that repeat are held once.
struct Loaded {
  Elements values;
  Dims dims;
  Dims strides;
};

// The buffers of a route in host memory. Throws RouteFault for a window that is not what it claims.
class RouteMemory {
 public:
  RouteMemory(const Route& route, const TestTensors& tensors);

  const Buffers& buffers() const { return route_.buffers; }
  const std::string& name_of(const TensorView& view) const {
    return route_.buffers.at(view.buffer).name;
  }
  // Of the window's first element.
  unsigned char* address(const TensorView& view) const;
  Loaded load(const TensorView& view) const;
  // `values` are in logical order.
  void store(const TensorView& view, const Elements& values);
  // An engine may leave anything in its own workspace.
  void poison_scratch(const Step& step);

 private:
  const Route& route_;
  const TestTensors& tensors_;
  GuardedMemory workspace_;
  GuardedMemory cached_;
};

}  // namespace cudnnkit::detail
