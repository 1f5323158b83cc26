#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cudnnkit/device_profile.hpp>
#include <cudnnkit/operation_kind.hpp>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace cudnnkit {

namespace detail {
struct Access;
}  // namespace detail

/// How f32 operands are multiplied. Other types are not affected.
enum class Precision {
  exact,   ///< True f32.
  tf32,    ///< Operands may be rounded to 10 mantissa bits. A V100 or a T4 scales them to f16.
  tf32x3,  ///< Matmuls may run as three such products, for near-f32 accuracy. The rest is exact.
};

/// How the values between a graph's operations are held. Sums and statistics are in f32 in both.
enum class Intermediates {
  wide,  ///< In f32, or f64. They are rounded only where they feed a matmul or a convolution.
  /// Mixed precision, as frameworks do it. Any intermediate may be rounded to the graph's type, and
  /// so may an f32 operand or bias of a product. A scale may be folded into constant weights.
  narrow,
};

enum class Determinism {
  any,
  required,  ///< The same bits for the same inputs on every run. Nothing is raced unless it is
             ///< tuned.
};

/// Whether graphs like this one will be compiled for other sizes.
enum class Sizes {
  fixed,  ///< Kernels are compiled for these very sizes, which makes them fastest.
  /// No engine that compiles is used, and glue kernels serve any size. A new batch size or length
  /// then plans in milliseconds, and runs somewhat slower.
  changing,
};

/// How a plan's work is queued.
enum class Launching {
  each_step,  ///< One launch for each step, at each run.
  /// A run whose pointers and scalars have been seen before is one launch of a CUDA graph, which
  /// costs the host far less. Recording such a graph allocates memory inside CUDA, and while it
  /// lasts a cudaDeviceSynchronize in another thread fails.
  cuda_graph,
};

/// Which steps are run once on scratch data while compiling, and compared with the CPU. A runner
/// that fails is dropped for that step, and the report says what was seen.
enum class SelfCheck {
  /// Engines that compile at run time, call cuBLASLt or have won a race, and all steps on an
  /// architecture or a cuDNN version that this library's GPU tests have not run on.
  where_untested,
  always,
  never,
};

/// What a run does about a NaN or an infinity.
enum class NonFinite {
  ignored,
  /// It waits for each step, and throws non_finite at the first that writes one from finite inputs.
  /// That is far slower, and is left out inside a CUDA-graph capture.
  located,
};

/// The means that a policy can forbid.
enum class Feature {
  runtime_compilation,  ///< cuDNN engines that compile when planned, and glue, which does too.
  glue,                 ///< Every kernel but cuDNN's: this library's own, and cuBLASLt's.
  rewriting,            ///< Every fallback: the graph must run as one step.
  cublas,               ///< cuBLASLt's matmuls, which leaves this library's own kernels.
};

/// A way in which a faster engine can be wrong for some inputs. No plan takes such a risk unless
/// the policy allows it. Later releases may add notes.
enum class EngineNote {
  fft,       ///< Spreads a NaN, and the rounding error of a large input, over whole images.
  winograd,  ///< Spreads them over a tile of results.
  /// Spreads a NaN from one group of a convolution to its neighbours. Tensor cores are used by
  /// default all the same, and a second kernel then computes each NaN result again.
  tensor_core,
  /// Multiplies the keys and values that no query sees by 0, so they must be finite. By default
  /// attention works on copies in which they are cleared.
  hidden_keys,
  inexact,  ///< Any of the less exact engines that the manual lists.
};

/// An engine, as reports name it. Numbers change between cuDNN versions.
struct EngineId {
  OperationKind operation = OperationKind::matmul;
  std::int64_t index = 0;
};

/// One timed candidate.
struct TuningProgress {
  std::size_t candidates = 0;  ///< How many have been timed so far.
  std::string candidate;
  double microseconds = 0;
  double best_microseconds = 0;  ///< The best so far for this part of the graph.
};

/// Has `compile` race routes and engines for longer than it does by default, and small products
/// too.
struct Tuning {
  /// For the whole graph. A candidate in flight is finished. With 0, nothing is raced at all.
  std::chrono::milliseconds budget{2000};
  /// Optional. Called on the compiling thread after each candidate.
  std::function<void(const TuningProgress&)> progress;
};

/// What a plan may and may not do. Every limit holds through every fallback.
class Policy {
 public:
  CUDNNKIT_API Policy() noexcept;

  /// Default exact.
  Policy& precision(Precision value) & { return precision_ = value, *this; }
  Policy precision(Precision value) && { return std::move(precision(value)); }
  /// Default wide.
  Policy& intermediates(Intermediates value) & { return intermediates_ = value, *this; }
  Policy intermediates(Intermediates value) && { return std::move(intermediates(value)); }
  /// Default any.
  Policy& determinism(Determinism value) & { return determinism_ = value, *this; }
  Policy determinism(Determinism value) && { return std::move(determinism(value)); }
  /// Default fixed.
  Policy& sizes(Sizes value) & { return sizes_ = value, *this; }
  Policy sizes(Sizes value) && { return std::move(sizes(value)); }
  /// Default each_step.
  Policy& launching(Launching value) & { return launching_ = value, *this; }
  Policy launching(Launching value) && { return std::move(launching(value)); }
  /// Default where_untested.
  Policy& self_check(SelfCheck value) & { return self_check_ = value, *this; }
  Policy self_check(SelfCheck value) && { return std::move(self_check(value)); }
  /// Default ignored. With CUDNNKIT_NON_FINITE=located, every plan is as if it had that.
  Policy& non_finite(NonFinite value) & { return non_finite_ = value, *this; }
  Policy non_finite(NonFinite value) && { return std::move(non_finite(value)); }
  /// Caps engine workspace, intermediates and packed constants together. Default: no cap.
  Policy& max_workspace(std::size_t bytes) & { return max_workspace_ = bytes, *this; }
  Policy max_workspace(std::size_t bytes) && { return std::move(max_workspace(bytes)); }
  Policy& forbid(Feature feature) & { return forbidden_ |= bit(feature), *this; }
  Policy forbid(Feature feature) && { return std::move(forbid(feature)); }
  /// Takes back a `forbid`.
  Policy& allow(Feature feature) & { return forbidden_ &= ~bit(feature), *this; }
  Policy allow(Feature feature) && { return std::move(allow(feature)); }
  /// Never use an engine that has this note. Only for `tensor_core` is that not the default.
  Policy& refuse(EngineNote note) & { return refused_ |= bit(note), allowed_ &= ~bit(note), *this; }
  Policy refuse(EngineNote note) && { return std::move(refuse(note)); }
  /// Accepts the risk that the note describes, for speed. It takes back a `refuse`.
  Policy& allow(EngineNote note) & { return allowed_ |= bit(note), refused_ &= ~bit(note), *this; }
  Policy allow(EngineNote note) && { return std::move(allow(note)); }
  /// Never use this engine.
  Policy& ban(EngineId engine) & { return banned_.push_back(engine), *this; }
  Policy ban(EngineId engine) && { return std::move(ban(engine)); }
  /// Use only this engine for steps that its operation leads, whatever its notes. The limits that
  /// were set still apply.
  Policy& pin(EngineId engine) & { return pinned_.push_back(engine), *this; }
  Policy pin(EngineId engine) && { return std::move(pin(engine)); }
  /// Rehearse another card: take its route, its code path in glue, its self-check and its warnings,
  /// with engines of the card present. Default: the profile that CUDNNKIT_ROUTE_FOR names, if any.
  Policy& route_for(DeviceProfile card) & { return route_for_ = std::move(card), *this; }
  Policy route_for(DeviceProfile card) && { return std::move(route_for(std::move(card))); }
  /// Default: a short race of the large products. With `route_for`, only engines are raced.
  Policy& tune(Tuning tuning) & { return tuning_ = std::move(tuning), *this; }
  Policy tune(Tuning tuning) && { return std::move(tune(std::move(tuning))); }

  Precision precision() const { return precision_; }
  Intermediates intermediates() const { return intermediates_; }
  Determinism determinism() const { return determinism_; }
  Sizes sizes() const { return sizes_; }
  Launching launching() const { return launching_; }
  SelfCheck self_check() const { return self_check_; }
  NonFinite non_finite() const { return non_finite_; }
  std::size_t max_workspace() const { return max_workspace_; }
  bool forbids(Feature feature) const { return (forbidden_ & bit(feature)) != 0; }
  bool allows(EngineNote note) const { return (allowed_ & bit(note)) != 0; }
  bool refuses(EngineNote note) const {
    return note == EngineNote::tensor_core ? (refused_ & bit(note)) != 0 : !allows(note);
  }
  const std::vector<EngineId>& banned() const { return banned_; }
  const std::vector<EngineId>& pinned() const { return pinned_; }
  const std::optional<DeviceProfile>& route_for() const { return route_for_; }
  const std::optional<Tuning>& tuning() const { return tuning_; }

 private:
  friend struct detail::Access;

  template <class Enum>
  static unsigned bit(Enum value) {
    return 1U << static_cast<unsigned>(value);
  }

  Precision precision_ = Precision::exact;
  Intermediates intermediates_ = Intermediates::wide;
  Determinism determinism_ = Determinism::any;
  Sizes sizes_ = Sizes::fixed;
  Launching launching_ = Launching::each_step;
  SelfCheck self_check_ = SelfCheck::where_untested;
  NonFinite non_finite_ = NonFinite::ignored;
  std::size_t max_workspace_ = std::numeric_limits<std::size_t>::max();
  unsigned forbidden_ = 0;
  unsigned refused_ = 0;
  unsigned allowed_ = 0;
  std::vector<EngineId> banned_;
  std::vector<EngineId> pinned_;
  std::optional<DeviceProfile> route_for_;
  std::optional<Tuning> tuning_;
};

}  // namespace cudnnkit
