#pragma once

#include <set>
#include <string>
#include <vector>

#include "rbac/activity.hpp"

namespace portcullis {

/// What one subject needs in one scope, as the smallest rules.
struct LearnedNeeds {
  /// With "{namespace}" for a service account that was seen alike in several namespaces.
  std::string subject;
  /// Empty for cluster-wide, or a glob for several namespaces.
  std::string ns;
  std::set<std::string, std::less<>> groups{};
  /// The namespaces that `ns` stood for in the log.
  std::set<std::string_view> seen_in{};

  /// None repeats an earlier one, or what the subject needs cluster-wide.
  RuleList used{};
  RuleList refused{};
  /// What it has to hold to write the roles and bindings that it wrote.
  RuleList granted{};
};

/// Sorted by subject and namespace. A permission is widened beyond one namespace only if it was
/// needed in two, and is limited to named objects only if those will be the same next time.
std::vector<LearnedNeeds> learn_needs(const Activity& activity);

}  // namespace portcullis
