#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "driver/device.hpp"
#include "driver/versions.hpp"
#include "store/plan_key.hpp"
#include "store/plan_store.hpp"
#include "support/scratch_folder.hpp"
#include "tool/case_line.hpp"

// The entries that each release stored on an H100. The README.md in its folder says how they were
// made.
namespace cudnnkit::test {

inline const std::vector<std::string> releases{"0.1", "0.2"};

inline std::string folder_of(const std::string& release) {
  return CUDNNKIT_TEST_DIR "/release/" + release + "/";
}

inline std::vector<detail::Case> cases_in(const std::string& release, const std::string& file,
                                          const Policy& extra = {}) {
  std::vector<detail::Case> cases;
  for (const detail::CaseLine& line : detail::read_cases(folder_of(release) + file)) {
    Policy& policy = cases.emplace_back(detail::parse_case(line.text)).policy;
    if (extra.tuning()) policy.tune(*extra.tuning());
    if (extra.route_for()) policy.route_for(*extra.route_for());
  }
  return cases;
}

// Those whose entries must open.
inline std::vector<detail::Case> released_cases(const std::string& release) {
  std::vector<detail::Case> all = cases_in(release, "untuned.txt");
  for (detail::Case& each :
       cases_in(release, "tuned.txt", Policy{}.tune({std::chrono::seconds(1), {}}))) {
    all.push_back(std::move(each));
  }
  for (detail::Case& each :
       cases_in(release, "v100-routes.txt", Policy{}.route_for(DeviceProfile::named("v100")))) {
    all.push_back(std::move(each));
  }
  return all;
}

// A private copy of the store for one version of cuDNN.
class ReleasedStore {
 public:
  ReleasedStore(const std::string& release, const detail::Stack& stack) : stack_(stack) {
    namespace fs = std::filesystem;
    const fs::path source =
        folder_of(release) + "h100-cudnn-9." + std::to_string(stack.cudnn.minor);
    for (const fs::directory_entry& entry : fs::directory_iterator(source)) {
      const fs::path copy = folder_.path() / entry.path().filename();
      fs::copy_file(entry, copy);
      fs::permissions(copy, fs::perms::owner_read | fs::perms::owner_write);
    }
  }

  const std::string& path() const { return folder_.path(); }

  std::optional<detail::StoredRoute> find(const detail::Case& problem) const {
    return detail::find_stored(detail::PlanStore(path()), detail::data_of(problem.graph),
                               problem.policy, card(), stack_);
  }

  // Whether it has an entry of format 2, right or wrong.
  bool holds(const detail::Case& problem) const {
    return detail::PlanStore(path())
        .read(detail::plan_key(detail::data_of(problem.graph), problem.policy, card(), stack_))
        .has_value();
  }

  static detail::Card card() { return {0, "NVIDIA H100 80GB HBM3", {9, 0}, 132}; }
  static std::vector<detail::Stack> stacks() {
    return {{{9, 14, 0}, {13, 0, 0}}, {{9, 19, 0}, {13, 1, 0}}};
  }

 private:
  ScratchFolder folder_;
  detail::Stack stack_;
};

}  // namespace cudnnkit::test
