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

  /// None repeats an earlier one, or what the subject needs cluster-wide.
  RuleList used{};
  RuleList refused{};
  /// What it has to hold to write the roles and bindings that it wrote.
  RuleList granted{};
};

/// Whether like accounts and like namespaces share their needs. That makes a contract hold in a
/// namespace that the log never showed, but a role would give each what only another needed.
enum class Sharing : std::uint8_t { None, AmongAlike };

/// Sorted by subject and namespace. A permission is widened beyond one namespace only if it was
/// needed in two, and is limited to named objects only if those will be the same next time.
std::vector<LearnedNeeds> learn_needs(const Activity& activity, Sharing sharing);

}  // namespace portcullis
