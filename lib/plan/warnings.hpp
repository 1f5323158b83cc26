#pragma once

#include <string>
#include <vector>

#include "plan/route.hpp"

namespace cudnnkit::detail {

// What the report must say of a step whose engine deviates; empty if it does not.
std::optional<std::string> deviation_warning(const Step& step);

// What a route gives up, and the parts of the policy that had no effect on it.
std::vector<std::string> route_warnings(const std::vector<Step>& steps, const Policy& policy);

// Collects the large products of a 16-bit graph that run without tensor cores, by their remedies.
class TensorCoreWatch {
 public:
  TensorCoreWatch(DataType graph_type, const Policy& policy, ComputeCapability card)
      : graph_type_(graph_type), policy_(policy), card_(card) {}

  // `steps` compute `region`.
  void look_at(const Region& region, const std::vector<Step>& steps, const Buffers& buffers);
  std::vector<std::string> warnings() const;

 private:
  struct Group {
    std::string remedy;
    std::string first;  // The product as the user would know it.
    std::size_t count;
  };

  std::string remedy_for(const Region& region) const;

  DataType graph_type_;
  const Policy& policy_;
  ComputeCapability card_;
  std::vector<Group> groups_;
};

// Says so if the region may be much faster on an FFT or Winograd engine, which the policy
// refuses.
std::optional<Report::Decision> missed_transform(const Region& region, const Buffers& buffers,
                                                 const Policy& policy);

}  // namespace cudnnkit::detail
