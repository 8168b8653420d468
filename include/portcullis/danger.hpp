#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "portcullis/change.hpp"
#include "portcullis/rule.hpp"

namespace portcullis {

/// The dangerous things that `rules` allow, such as "reading secrets", the gravest first.
std::vector<std::string_view> dangers_in(Rules rules);

/// Whether `rules` allow reading, creating and changing every resource, which is as good as
/// cluster-admin whatever the role is called.
bool amounts_to_cluster_admin(Rules rules);

/// The grants that rest on the written object and amount to cluster-admin where they apply. The
/// query says whose grants count; its rules are not used.
std::vector<Grant> cluster_admin_grants(const Change& change, GrantQuery query);

/// The verbs by which Kubernetes 1.36 lets one identity act as another for certain requests.
inline constexpr std::string_view constrained_impersonation_verbs =
    "impersonate:user-info impersonate:serviceaccount impersonate:arbitrary-node "
    "impersonate:associated-node";

/// Like `describe`, but where that would be hard to read it leads with the dangers, in plain words.
std::string describe_plainly(Rules rules);

}  // namespace portcullis
