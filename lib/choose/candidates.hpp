#pragma once

#include <functional>

#include "choose/tables.hpp"
#include "plan/route.hpp"

namespace cudnnkit::detail {

// One way through the tables: the steps for a region, still without engines.
struct Candidate {
  Solution solution;
  std::vector<Runner> runners;     // One for each step.
  Runner runner = Runner::engine;  // That of its row.
  std::string path;                // The positions of its rows and forms.

  Refusal obstacle;  // If set, the policy rules it out, and it has no steps.
};

// Equal for solutions with the same steps and rewrites, whatever their engines.
std::string signature_of(const Solution& solution);

enum class Rows { usual, last_resorts, all };

// Which candidates to list.
struct Listing {
  Rows rows = Rows::all;
  // Those whose ideal time is not below this are left out. It may fall during the listing.
  const double* to_beat = nullptr;
  std::string path{};  // If it is not empty, only the candidate with this path is listed.
};

enum class Next { stop, go_on };

// Visits them in the order of the tables. Temporaries are stacked in the workspace from `top`, the
// offset below which everything is in use.
void list_candidates(const Situation& situation, std::size_t top, const Listing& listing,
                     const std::function<Next(Candidate)>& visit);

}  // namespace cudnnkit::detail
