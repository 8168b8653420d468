#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "portcullis/string_map.hpp"
#include "rbac/role_contents.hpp"

namespace portcullis {

/// The namespaces from which no certain route leads to cluster-admin, whichever account it starts
/// as.
///
/// A step that rests on a namespace's RoleBindings leads to that namespace's accounts, so the
/// search for cluster-admin need not read the bindings of a dead end. Telling one costs a look at
/// each binding that names its accounts elsewhere, and none at their subjects. A tenant's bindings
/// lead only into its own namespace, so they cannot make another tenant's search slow.
class DeadEnds {
 public:
  /// Both must outlive this.
  DeadEnds(const Rbac& rbac, RoleContents& roles) : rbac_(rbac), roles_(roles) {}

  /// False if there may be such a route.
  bool has(std::string_view ns);
  /// Likewise for system:authenticated or system:serviceaccounts; false for any other group.
  bool has_group(std::string_view group);
  /// What ClusterRoleBindings may give `group` of the powers for certain steps, if it is one of
  /// those two.
  std::optional<PowerSet> cluster_wide_powers_of(std::string_view group);
  /// Takes over what holds of RBAC that has all of this one's grants, and perhaps more.
  void learn_from(const DeadEnds& wider) { group_exits_ = wider.group_exits_; }

 private:
  /// Where some bindings give powers.
  struct Exits {
    PowerSet cluster_wide = 0;
    std::vector<std::string_view> namespaces;
  };

  Exits exits_through(std::span<const Binding* const> bindings);
  /// Null unless every service account is in the group.
  const Exits* exits_of(std::string_view group);

  const Rbac& rbac_;
  RoleContents& roles_;
  std::array<std::optional<Exits>, 2> group_exits_;
  StringMap<bool, std::string_view> is_dead_end_;
};

}  // namespace portcullis
