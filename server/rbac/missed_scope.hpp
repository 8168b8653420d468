#pragma once

#include "portcullis/discovery.hpp"
#include "portcullis/rule.hpp"

// A RoleBinding whose role needs a wider scope.
namespace portcullis {

/// The part of `rules` that only a ClusterRoleBinding can grant.
RuleList beyond_namespaces(Rules rules, const Discovery& discovery);

}  // namespace portcullis
