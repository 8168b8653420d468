#pragma once

#include <string>
#include <vector>

#include "portcullis/policy.hpp"

// What the RBAC policies share about who is granted what.
namespace portcullis {

/// Some part of a role's permissions, and the field where it starts.
struct Portion {
  RuleList rules{};
  std::string field{};

  explicit operator bool() const { return !rules.empty(); }
};

/// An aggregate can come to hold anything, so writing one takes full authority, or else this.
Rules escalate_on_cluster_roles();

/// The part of `wanted` that is not `held`.
Portion shortfall(const Permissions& held, Rules wanted);

/// The part of what `role` grants, aggregation included, that `patterns` match and `except` does
/// not cover. `ns` is where it is bound; only if that is empty does it reach beyond namespaces.
Portion granted(const Role& role, const Rbac& rbac, std::string_view ns, Rules patterns,
                const Permissions& except = Permissions());

/// The bindings to `role` that `wanted` accepts, the cluster-wide ones first.
template <typename Predicate>
std::vector<const Binding*> bindings_where(const Rbac& rbac, const Role& role, Predicate wanted) {
  auto bindings = rbac.bindings_to(role.ref());
  std::erase_if(bindings, [&](const Binding* binding) { return !wanted(*binding); });
  std::ranges::sort(bindings, {}, [](const Binding* binding) {
    return std::pair(binding->meta.ns, binding->meta.name);
  });
  return bindings;
}

/// Declares that a finding rests on each of the roles that aggregate `reached.front()`.
void rely_on_aggregation(const Rbac& rbac, std::span<const Role* const> reached);

/// Each subject of `binding` as a violation key within `scope`, so that adding one is new.
std::vector<std::string> subject_keys(std::string_view scope, std::span<const Subject> subjects);

/// "Add this rule to Role a/b", with the YAML.
Fix add_rules_to(std::string_view destination, Rules rules);

/// Ends a message with where something applies: " in namespace a" or " cluster-wide".
std::string in_scope(std::string_view ns);

}  // namespace portcullis
