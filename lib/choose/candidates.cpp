#include "choose/candidates.hpp"

#include <algorithm>
#include <set>

#include "choose/step_time.hpp"
#include "core/key.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "ops/conv.hpp"

namespace cudnnkit::detail {
namespace {

struct Part {
  Region region;
  std::size_t top;
  // Empty while the tables still work on it. A rewrite that cuts a product into several leaves them
  // all so, and they then go through the same rows.
  std::optional<Runner> runner;
};

// A candidate in the making.
struct Draft {
  std::vector<Part> parts;
  std::vector<Report::Decision> rewrites{};
  std::string name{};

  const Part* first_open() const {
    const auto found =
        std::find_if(parts.begin(), parts.end(), [](const Part& part) { return !part.runner; });
    return found != parts.end() ? &*found : nullptr;
  }

  void note(const Rewrite& rewrite) {
    rewrites.push_back({rewrite.name, rewrite.reason});
    if (rewrite.kind == RewriteKind::fallback && name.find(rewrite.name) == std::string::npos)
      name += cat(name.empty() ? "" : " > ", rewrite.name);
  }
};

// The way that the tables have been followed so far.
struct Trail {
  std::string path;
  Rows rows = Rows::usual;

  Trail with(std::size_t position) const {
    return {path + static_cast<char>('a' + position), rows};
  }
};

class Lister {
 public:
  Lister(const Situation& situation, const Listing& listing,
         const std::function<Next(Candidate)>& visit)
      : given_(situation), listing_(listing), visit_(visit) {}

  void start(std::size_t top) {
    Draft draft{{{given_.region, top, std::nullopt}}};
    if (!needs_engine(given_.region.head().family())) legalize(draft);
    const Part* const open = draft.first_open();
    if (open == nullptr || obstacle_to(draft)) {
      finish(draft, {}, Runner::glue_or_engine);
    } else {
      look_up(draft, {}, table_for(open->region));
    }
  }

 private:
  Situation situation_of(const Part& part) const {
    return {part.region, given_.buffers, given_.card, given_.policy, given_.caching};
  }

  // The parts that take the place of one. Buffers from `first_new` on belong to the rewrite.
  std::vector<Part> parts_of(const Rewrite& rewrite, const Part& old, BufferId first_new) const {
    std::size_t top = old.top;
    std::vector<BufferId> placed;
    for (const Region& region : rewrite.regions) {
      for (const TensorView& output : writes_of(region)) {
        if (output.buffer < first_new || output.role != Role::temporary ||
            std::count(placed.begin(), placed.end(), output.buffer) > 0)
          continue;
        placed.push_back(output.buffer);
        Buffer& buffer = given_.buffers[output.buffer];
        buffer.offset = top;
        top = std::min(top + round_up(buffer.bytes, workspace_alignment), beyond_any_memory);
      }
    }
    std::vector<Part> parts;
    for (const Region& region : rewrite.regions) {
      Part& part = parts.emplace_back(Part{region, top, std::nullopt});
      if (old.region.is_product() && !region.is_product()) part.runner = Runner::glue_or_engine;
      if (isolation_of(region) == Isolation::repair) part.runner = Runner::glue;
    }
    return parts;
  }

  void legalize(Draft& draft) const {
    const auto rewrites = [&](std::size_t i) {
      const auto at = draft.parts.begin() + static_cast<std::ptrdiff_t>(i);
      for (Rewriter* const rewriter : legalizing_rewrites()) {
        const BufferId first_new = given_.buffers.size();
        const Rewrites forms = rewriter(situation_of(*at));
        if (forms.empty()) continue;
        const std::vector<Part> parts = parts_of(forms[0], *at, first_new);
        draft.parts.insert(draft.parts.erase(at), parts.begin(), parts.end());
        draft.note(forms[0]);
        return true;
      }
      return false;
    };
    for (std::size_t i = 0; i < draft.parts.size();) {
      if (draft.parts[i].runner || !rewrites(i)) ++i;
    }
  }

  // One draft for each form of the rewrite.
  std::vector<Draft> rewritten(const Draft& draft, Rewriter* rewriter) const {
    const BufferId first_new = given_.buffers.size();
    std::vector<Rewrites> forms;
    for (const Part& part : draft.parts)
      forms.push_back(part.runner ? Rewrites{} : rewriter(situation_of(part)));
    const Rewrites& most =
        *std::max_element(forms.begin(), forms.end(),
                          [](const auto& a, const auto& b) { return a.size() < b.size(); });
    std::vector<Draft> drafts;
    for (std::size_t form = 0; form < most.size(); ++form) {
      Draft& next = drafts.emplace_back(Draft{{}, draft.rewrites, draft.name});
      next.note(most[form]);
      for (std::size_t i = 0; i < forms.size(); ++i) {
        const std::vector<Part> parts = form < forms[i].size()
                                            ? parts_of(forms[i][form], draft.parts[i], first_new)
                                            : std::vector{draft.parts[i]};
        next.parts.insert(next.parts.end(), parts.begin(), parts.end());
      }
    }
    return drafts;
  }

  Refusal obstacle_to(const Draft& draft) const {
    if (!draft.name.empty() && given_.policy.forbids(Feature::rewriting))
      return "the policy forbids rewriting";
    for (const Part& part : draft.parts) {
      if (part.top > given_.policy.max_workspace())
        return "its intermediates need more than the workspace cap";
    }
    return std::nullopt;
  }

  bool is_hopeless(const Draft& draft) const {
    if (listing_.to_beat == nullptr) return false;
    double time = 0;
    for (const Part& part : draft.parts) time += ideal_time(part.region, given_.card);
    return time >= *listing_.to_beat;
  }

  bool is_wanted(const Trail& trail) const {
    return listing_.path.empty() || listing_.path.compare(0, trail.path.size(), trail.path) == 0;
  }

  Next look_up(const Draft& draft, const Trail& trail, const Table& table) {
    for (std::size_t i = 0; i < table.size() && !is_hopeless(draft); ++i) {
      const Row& row = table[i];
      Trail next = trail.with(i);
      if (row.is_usual != nullptr && !row.is_usual(situation_of(*draft.first_open())))
        next.rows = Rows::last_resorts;
      if (!is_wanted(next) || (listing_.rows == Rows::usual && next.rows != Rows::usual)) continue;
      if (follow(draft, next, row, 0) == Next::stop) return Next::stop;
    }
    return Next::go_on;
  }

  // Applies the row's chain from this link on.
  Next follow(const Draft& draft, const Trail& trail, const Row& row, std::size_t link) {
    const Runner* const runner = std::get_if<Runner>(&row.next);
    if (draft.first_open() == nullptr || obstacle_to(draft))
      return finish(draft, trail, runner != nullptr ? *runner : Runner::glue_or_engine);
    if (link == row.chain.size()) {
      return runner != nullptr ? finish(draft, trail, *runner)
                               : look_up(draft, trail, std::get<1>(row.next)());
    }
    std::vector<Draft> drafts = rewritten(draft, row.chain[link].rewriter);
    if (drafts.empty() && row.chain[link].need == Link::Need::if_it_applies)
      return follow(draft, trail, row, link + 1);
    for (std::size_t form = 0; form < drafts.size(); ++form) {
      if (!is_wanted(trail.with(form)) || is_hopeless(drafts[form])) continue;
      // The direct kernel has a layout of its own for filters.
      if (runner == nullptr || *runner != Runner::direct) legalize(drafts[form]);
      if (follow(drafts[form], trail.with(form), row, link + 1) == Next::stop) return Next::stop;
    }
    return Next::go_on;
  }

  Next finish(const Draft& draft, const Trail& trail, Runner runner) {
    if (listing_.rows != Rows::all && listing_.rows != trail.rows) return Next::go_on;
    Candidate candidate{{{}, draft.rewrites, draft.name.empty() ? "as given" : draft.name},
                        {},
                        runner,
                        trail.path,
                        obstacle_to(draft)};
    if (candidate.obstacle) return visit_(std::move(candidate));
    for (const Part& part : draft.parts) {
      if (!part.runner && runner == Runner::glue && !part.region.head().op->has_glue())
        return Next::go_on;
      const bool runs_once = is_cached(given_.region) || is_cached(part.region);
      candidate.solution.steps.push_back({part.region, std::nullopt, part.top,
                                          runs_once ? Frequency::once : Frequency::every_run});
      candidate.runners.push_back(part.runner.value_or(runner));
    }
    return visit_(std::move(candidate));
  }

  const Situation& given_;
  const Listing& listing_;
  const std::function<Next(Candidate)>& visit_;
};

}  // namespace

std::string signature_of(const Solution& solution) {
  Key key;
  for (const Step& step : solution.steps) key.add(key_of(step.region));
  std::set<std::string> names;
  for (const Report::Decision& rewrite : solution.rewrites) names.insert(rewrite.name);
  for (const std::string& name : names) key.add(name);
  return key.bytes();
}

void list_candidates(const Situation& situation, std::size_t top, const Listing& listing,
                     const std::function<Next(Candidate)>& visit) {
  Lister(situation, listing, visit).start(top);
}

}  // namespace cudnnkit::detail
