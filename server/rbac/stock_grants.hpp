#pragma once

#include <string>
#include <vector>

#include "portcullis/people.hpp"
#include "portcullis/platform.hpp"
#include "portcullis/settings.hpp"

namespace portcullis {

/// What Kubernetes and each platform grant out of the box, as policies/rbac_exposure.yaml has it.
class StockGrants {
 public:
  explicit StockGrants(const Settings& table);

  /// What a crowd holds on a fresh cluster.
  [[nodiscard]] RuleList of_crowd(const Subject& crowd, const ClusterPlatform& platform) const;
  /// The powers that the ClusterRole of this name comes with.
  [[nodiscard]] RuleList of_role(std::string_view name, const ClusterPlatform& platform) const;
  [[nodiscard]] bool is_administrator(const Subject& subject,
                                      const ClusterPlatform& platform) const;

 private:
  struct Entry {
    [[nodiscard]] bool applies_on(const ClusterPlatform& platform) const;

    std::string api_group;
    People administrators;
    RuleList anonymous;
    RuleList authenticated;
    RuleList logged_in;
    StringMap<RuleList> roles{};
  };

  std::vector<Entry> entries_;
};

}  // namespace portcullis
