#pragma once

#include <cstddef>
#include <cstdint>
#include <cudnnkit/constants.hpp>
#include <cudnnkit/context.hpp>
#include <cudnnkit/device_profile.hpp>
#include <cudnnkit/export.hpp>
#include <cudnnkit/graph.hpp>
#include <cudnnkit/policy.hpp>
#include <cudnnkit/report.hpp>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace cudnnkit {

namespace detail {
class Executable;
}  // namespace detail

/// Gives an input or output its device pointer, or a scalar its number. Integers of up to 64 bits
/// are kept exactly.
class CUDNNKIT_API Binding {
 public:
  Binding(const Value& value, void* pointer);
  /// For inputs that the graph does not update.
  Binding(const Value& value, const void* pointer);
  /// For an empty tensor.
  Binding(const Value& value, std::nullptr_t) : Binding(value, static_cast<void*>(nullptr)) {}
  Binding(const Value& scalar, double number);
  template <class Integer, class = std::enable_if_t<std::is_integral_v<Integer>>>
  Binding(const Value& scalar, Integer number) : Binding(scalar, 0.0) {
    number_ = static_cast<long double>(number);
  }

  /// The same by the name that the graph was given. Looking a name up costs a little on each run.
  Binding(std::string name, void* pointer);
  Binding(std::string name, const void* pointer);
  Binding(std::string name, std::nullptr_t)
      : Binding(std::move(name), static_cast<void*>(nullptr)) {}
  Binding(std::string scalar, double number);
  template <class Integer, class = std::enable_if_t<std::is_integral_v<Integer>>>
  Binding(std::string scalar, Integer number) : Binding(std::move(scalar), 0.0) {
    number_ = static_cast<long double>(number);
  }

  /// For a plan that was compiled from a graph of the builders.
  Binding(const backend::Tensor& tensor, void* pointer);
  Binding(const backend::Tensor& tensor, const void* pointer);
  Binding(const backend::Tensor& by_value, double number);
  template <class Integer, class = std::enable_if_t<std::is_integral_v<Integer>>>
  Binding(const backend::Tensor& by_value, Integer number) : Binding(by_value, 0.0) {
    number_ = static_cast<long double>(number);
  }

 private:
  friend struct detail::Access;
  enum class Kind { writable, read_only, number };

  Binding(const Value& value, Kind kind);

  std::uint64_t graph_;
  std::size_t id_;
  std::optional<std::string> name_;
  const void* tensor_ = nullptr;  // Its descriptor, which is only compared.
  Kind kind_;
  const void* pointer_ = nullptr;
  long double number_ = 0;
};

/// What a plan must be given for one of its graph's inputs, scalars or outputs.
struct PlanTensor {
  enum class Use { input, constant, scalar, updated, output };

  std::string name;
  Use use = Use::input;
  DataType type = f32;
  Dims dims;
  Dims strides;           ///< In elements.
  std::size_t bytes = 0;  ///< From its first element to its last; 0 for a scalar.
  std::size_t alignment = 0;
};

/// Gives the memory of one constant, on the host or the device, laid out as the tensor says. It
/// must stay valid until the next call, or until `Plan::load` returns. Null leaves the constant
/// unloaded.
using ConstantSource = std::function<const void*(const PlanTensor& constant)>;

/// A compiled graph. Copies share it, and it may run from many threads, on any context of the
/// device that it was compiled for.
class CUDNNKIT_API Plan {
 public:
  /// Holds nothing until it is assigned; using it is an error.
  Plan() = default;

  /// Copies constants from host or device memory, and keeps each only in the form that this plan
  /// reads, such as repacked or with a norm folded in. It waits for that work, so the caller may
  /// then free or overwrite the sources. A form that equals one of an earlier load on this context
  /// is shared with it. Throws invalid_use inside a CUDA-graph capture.
  [[nodiscard]] Constants load(Context& context, const std::vector<Binding>& constants) const;
  /// The same, a tensor at a time, so that no whole second copy need exist on the host or the
  /// device. A tensor may be asked for more than once.
  [[nodiscard]] Constants load(Context& context, const ConstantSource& source) const;
  [[nodiscard]] Constants load(Context& context, std::initializer_list<Binding> constants) const {
    return load(context, std::vector<Binding>(constants));
  }

  /// Queues the work on the context's stream and returns. Every input, scalar and output must be
  /// bound once, and so must each constant that is not loaded; a bad binding throws invalid_binding
  /// before anything is queued. A constant that is bound here is read in this run, as an input is.
  /// Throws invalid_binding too if an earlier run on this context met an index out of range.
  /// It does not wait for the device, and can be captured in a CUDA graph, which then keeps alive
  /// all that it needs of the plan, the context and the constants. See `prepare` for what a first
  /// run may have to do.
  void run(Context& context, const Constants& constants,
           std::initializer_list<Binding> bindings) const;
  void run(Context& context, const Constants& constants,
           const std::vector<Binding>& bindings) const;
  void run(Context& context, std::initializer_list<Binding> bindings) const;
  void run(Context& context, const std::vector<Binding>& bindings) const;

  /// One run, as `run` does it, that also waits for the work and returns the report with each
  /// step's time. Steps that `load` has done have no time. Call `run` first, since a first launch
  /// loads kernels. Throws invalid_use inside a CUDA-graph capture.
  [[nodiscard]] Report profile(Context& context, const Constants& constants,
                               const std::vector<Binding>& bindings) const;
  [[nodiscard]] Report profile(Context& context, const std::vector<Binding>& bindings) const;

  /// Everything that a run must bind or be given loaded, in the order in which the graph declared
  /// it.
  std::vector<PlanTensor> tensors() const;

  /// Does ahead of time what a first run on this context would: it reserves the plan's memory.
  /// Unless the context has loaded constants, it also makes ready for constants that are bound in
  /// `run`, which takes a second route if this one folds scales into f16 weights.
  void prepare(Context& context) const;

  const Report& report() const&;
  Report report() const&& { return report(); }

 private:
  friend struct detail::Access;

  std::shared_ptr<detail::Executable> executable_;
  std::uint64_t graph_ = 0;
};

/// Finds a route, builds its steps and reserves their workspace; a repeat comes from the context's
/// cache. Large products are timed on scratch data, which waits for the context's stream.
/// Throws no_route, with the routes tried and the change that would help, or out_of_memory.
CUDNNKIT_API Plan compile(Context& context, const Graph& graph, const Policy& policy = {});

struct CompileResult {
  std::optional<Plan> plan;  ///< Empty if there is no route.
  Report report;
};

/// As `compile`, but returns "no route" in place of throwing it. Other errors still throw.
[[nodiscard]] CUDNNKIT_API CompileResult try_compile(Context& context, const Graph& graph,
                                                     const Policy& policy = {});

/// The route that a card would get, from plans that cuDNN finalizes. Needs no GPU.
/// With no route, the report's `failure` is set. A policy's `route_for` takes the place of `card`.
[[nodiscard]] CUDNNKIT_API Report explain(const DeviceProfile& card, const Graph& graph,
                                          const Policy& policy = {});

/// The same three for a graph of the builders, whichever target it was built for. If an engine
/// takes it as given, meets the policy and is not known to be slow or inexact, that is the route.
/// Otherwise it gets the fallbacks of a `Graph`, with every tensor rounded to its declared type.
CUDNNKIT_API Plan compile(Context& context, const backend::OperationGraph& graph,
                          const Policy& policy = {});
[[nodiscard]] CUDNNKIT_API CompileResult try_compile(Context& context,
                                                     const backend::OperationGraph& graph,
                                                     const Policy& policy = {});
[[nodiscard]] CUDNNKIT_API Report explain(const DeviceProfile& card,
                                          const backend::OperationGraph& graph,
                                          const Policy& policy = {});

}  // namespace cudnnkit
