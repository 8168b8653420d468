#pragma once

#include <vector>

#include "rbac/activity.hpp"
#include "rbac/chain.hpp"

namespace portcullis {

/// What one binding gives one account, and the account neither used nor granted.
struct UnusedGrant {
  std::string_view user;
  const Binding* binding;
  RuleList rules{};
  /// Wildcards of which it needed only a part.
  RuleList wildcards{};
};

/// Sorted by user and binding. What every user is given, such as discovery, is left out, and so are
/// permissions whose use no audit log shows.
std::vector<UnusedGrant> find_unused_grants(const Activity& activity, const RbacStore& cluster,
                                            const Delegations& delegations);

}  // namespace portcullis
