#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "portcullis/policy.hpp"

// Advice never widens access without need. Whatever would tell someone to grant permissions sorts
// them here first.
namespace portcullis {

/// Permissions that would do nothing if they were granted.
struct Needless {
  RuleList rules;
  /// Such as "that API belongs to OpenShift, and this cluster does not serve it".
  std::string reason;
};

/// Missing permissions, by what to do about them. Each is in exactly one of the three.
struct Triage {
  /// They do not exist, are another platform's, or have no effect in this scope.
  std::vector<Needless> to_drop;
  /// Whoever held these would be an administrator, so nobody is advised to get them.
  RuleList administrative;
  RuleList to_grant;
};

/// Whether `rules` are `cluster-admin`, or let their holder take that role.
bool is_administrative(Rules rules, std::string_view ns);

/// `ns` is where the permissions would apply; empty for the whole cluster.
Triage triage(Rules missing, std::string_view ns, const Facts& facts);

/// One fix that says what to take out of `role`, which asks for the permissions, and then gives
/// `grant`, the caller's fix for `to_grant`. That is left out if there is nothing to grant, and
/// while the role is an administrator's, when no grant would help.
Fix advise(const Triage& triage, const ObjectRef& role, Fix grant);
/// The same where something else asks, such as "contract backups".
Fix advise(const Triage& triage, std::string_view asker, Fix grant);

}  // namespace portcullis
