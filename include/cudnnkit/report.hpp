#pragma once

#include <cstddef>
#include <cudnnkit/export.hpp>
#include <cudnnkit/policy.hpp>
#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

namespace cudnnkit {

/// How a graph will run and why. The fields are stable; the wording inside them is for people.
struct CUDNNKIT_API Report {
  /// Whose kernel a step is: cuDNN's, this library's own, or cuBLASLt's.
  enum class Runner { cudnn, glue, cublas };
  /// One cuDNN execution plan, one glue kernel or one cuBLASLt matmul.
  struct Step {
    std::string operations;          ///< Such as "conv + add + relu".
    std::string tensors;             ///< What it reads and writes, with sizes.
    std::optional<EngineId> engine;  ///< Empty unless cuDNN runs it.
    std::vector<std::string> notes;  ///< cuDNN's numerical and behaviour notes.
    std::string knobs;
    std::size_t workspace = 0;  ///< The engine's own, in bytes.
    std::optional<double>
        microseconds;  ///< Set by `Plan::profile`. The steps of one launch get equal shares.
    Runner runner = Runner::glue;
    bool self_checked = false;   ///< Whether it passed the self-check on this card.
    std::string layer{};         ///< As `Graph::layer` named that of its first operation.
    bool shares_launch = false;  ///< Whether it runs in one launch with the step before it.
  };
  /// A rewrite that was applied, or a route that was not taken.
  struct Decision {
    std::string name;
    std::string reason;
  };
  /// An engine that the self-check dropped for one step.
  struct FailedEngine {
    EngineId engine;
    std::string step;       ///< Its operations and tensors.
    std::string symptom;    ///< What was seen.
    std::string case_line;  ///< For `cudnnkit check`. Empty if no case line can state the step.
  };

  std::string device;  ///< The card that the route was planned for.
  std::string cudnn_version;
  std::vector<Step> steps;
  std::vector<Decision> rewrites;
  std::vector<Decision> not_taken;
  std::vector<std::string> warnings;
  std::size_t workspace = 0;  ///< Engines, intermediates and packed constants, in bytes.
  /// Set only if there is no route: why, and the change that would make it run.
  std::optional<std::string> failure;
  std::vector<FailedEngine> failed_engines{};

  std::string text() const;
  /// A few lines, whatever the size of the graph: the steps and rewrites by kind, the layers that
  /// took longest, and the warnings.
  std::string summary() const;
  std::string json() const;
};

/// Writes `report.text()`.
CUDNNKIT_API std::ostream& operator<<(std::ostream& out, const Report& report);

}  // namespace cudnnkit
