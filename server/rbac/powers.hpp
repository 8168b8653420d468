#pragma once

#include <bit>
#include <cstdint>
#include <initializer_list>
#include <vector>

#include "portcullis/rbac.hpp"

namespace portcullis {

/// A permission that a step needs, alone or together with others.
enum class Power : std::uint8_t {
  Everything,
  CreateWorkloads,
  CreateTokens,
  CreateSecrets,
  ReadSecrets,
  ImpersonateAccounts,
  ImpersonateUsers,
  ImpersonateGroups,
  /// The same permission twice: a RoleBinding that gives it counts for RoleBindings only.
  BindClusterRoles,
  BindClusterRolesClusterWide,
  BindRoles,
  CreateClusterRoleBindings,
  CreateRoleBindings,
  CreateRoles,
  EscalateClusterRoles,
  EscalateRoles,
  UpdateClusterRoles,
  UpdateRoles,
  /// A server-side apply creates an object by name, which gives effect to a named `create`.
  Apply,
  // The rest take part only in possible steps.
  UpdateWorkloads,
  EnterPods,
  ProxyToNodes,
  RequestCertificates,
  ApproveCertificates,
  ApproveForSigners,
  WriteWebhooks,
  UpdateConfigMaps,
};

/// One bit for each Power.
using PowerSet = std::uint32_t;

template <typename... Each>
constexpr PowerSet set_of(Each... powers) {
  return ((PowerSet{1} << static_cast<unsigned>(powers)) | ...);
}

/// `powers` must not be empty.
inline Power first_of(PowerSet powers) { return static_cast<Power>(std::countr_zero(powers)); }

inline constexpr PowerSet certain_powers = set_of(Power::UpdateWorkloads) - 1;

/// What some rules give of the powers.
struct Powers {
  PowerSet on_every_name = 0;
  /// Given by a rule with `resourceNames`.
  PowerSet on_some_names = 0;

  [[nodiscard]] PowerSet any() const { return on_every_name | on_some_names; }
  /// What is left of them when a RoleBinding gives them.
  [[nodiscard]] Powers in_a_namespace() const;

  Powers& operator|=(const Powers& other) {
    on_every_name |= other.on_every_name;
    on_some_names |= other.on_some_names;
    return *this;
  }
  friend bool operator==(const Powers&, const Powers&) = default;
};

/// From the role's own rules. It is worked out once for each role.
Powers powers_of(const Role& role);
/// From every version of the role, and the roles that it aggregates.
Powers powers_of(const ObjectRef& role, const Rbac& rbac);

/// The `resourceNames` on which the role's own rules give `power`.
std::vector<std::string_view> names_with(Power power, const Role& role);
/// The position of the first of the role's own rules that gives `power`.
std::size_t first_rule_with(Power power, const Role& role);
/// The part of the role's own rules that gives `power`.
RuleList rules_with(Power power, const Role& role);
/// One verb on one resource by which the role's own rules give `power`, as they must; on every
/// name, if they give that. It refers to the role's text.
Rule example_of(Power power, const Role& role);

/// What `Rbac::roles_aimed_at` finds the role by. These are the powers that reach into a namespace
/// from outside it and yet do not make their holder cluster-admin, so that a search for those who
/// can become someone need not go through every ClusterRoleBinding.
std::vector<ObjectRef> aims_of(const Role& role);

}  // namespace portcullis
