#pragma once

#include "plan/route.hpp"

namespace cudnnkit::detail {

// Times steps on the live card. Choosing runs nothing by itself, so whoever has the card supplies
// this.
class Stopwatch {
 public:
  Stopwatch() = default;
  Stopwatch(const Stopwatch&) = delete;
  Stopwatch& operator=(const Stopwatch&) = delete;
  virtual ~Stopwatch() = default;

  // Why nothing can be timed now, if nothing can.
  virtual Refusal obstacle() const = 0;

  // Compiles the glue of these steps side by side, so that timing them need not.
  virtual void prepare(const std::vector<Step>& steps) = 0;

  // The microseconds of a run on scratch tensors. Other work on the card can only raise it. It is
  // rough if it is far above `to_beat`. Throws out_of_memory, or whatever the launch throws.
  virtual double time(const Step& step, const Buffers& buffers, double to_beat) = 0;

  // Gives back the scratch memory.
  virtual void release() = 0;
};

}  // namespace cudnnkit::detail
