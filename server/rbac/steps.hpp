#pragma once

#include <array>
#include <boost/container/small_vector.hpp>
#include <compare>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "rbac/role_contents.hpp"

// A step is a use of permissions by which someone becomes someone else, or gains more permissions.
namespace portcullis {

/// In place of a namespace: each of them, though not the cluster scope.
inline constexpr std::string_view every_namespace = "*";

/// Where a step leads.
struct Target {
  enum class Type : std::uint8_t {
    /// The rules of `role`, in `ns`.
    Role,
    /// Every permission in `ns`.
    Everything,
    /// The service accounts of `ns`, or of every namespace; only those called `name`, if it is set.
    AnyAccount,
    AnyUser,
    User,
    Group,
  };

  static Target of(const Subject& subject) {
    return {subject.is_group ? Type::Group : Type::User, "", subject.name};
  }

  [[nodiscard]] bool is_subject() const { return type == Type::User || type == Type::Group; }
  [[nodiscard]] Subject subject() const { return {type == Type::Group, name}; }

  friend bool operator==(const Target&, const Target&) = default;
  friend std::size_t hash_value(const Target& target);

  Type type = Type::Everything;
  std::string_view ns{};
  std::string_view name{};
  const Role* role = nullptr;
};

inline constexpr Target cluster_admin{};

/// One row of the table of steps.
struct StepKind {
  /// What `resourceNames` do to a permission.
  enum class Naming : std::uint8_t {
    Void,
    /// They void it, unless `patch` has the same name.
    Create,
    /// They limit where the step leads.
    Limit,
    Harmless,
    /// They must include one of `Need::names`.
    Match,
  };
  struct Need {
    /// Any one will do.
    PowerSet powers = 0;
    Naming naming = Naming::Void;
    std::array<std::string_view, 2> names{};
  };
  enum class Effect : std::uint8_t {
    Holds,
    Account,
    AnyAccountAnywhere,
    User,
    Group,
    BindClusterRoleClusterWide,
    BindClusterRole,
    BindRole,
    EscalateClusterRole,
    EscalateRole,
    WriteRole,
  };

  std::string_view name;
  /// Follows the actor's name, and precedes the target's.
  std::string_view action;
  Effect effect;
  std::array<Need, 4> needs{};
  /// What else must be so. Empty for a certain step, which RBAC alone makes true.
  std::string_view condition{};
  std::string_view only_in{};
};

/// A binding and a role that a step rests on.
struct Witness {
  /// Null if an earlier step of the route made the binding.
  const Binding* binding = nullptr;
  /// The bound role, or the one beneath it whose rules give `power`.
  const Role* source = nullptr;
  /// Empty for the role that a step binds or rewrites.
  std::optional<Power> power{};
};

struct RouteStep {
  const StepKind* kind = nullptr;
  Subject actor{};
  Target to{};
  boost::container::small_vector<Witness, 2> witnesses{};
};

/// Each step's actor is where the one before it led, or a group that that is in.
using Route = std::vector<RouteStep>;

/// The last step may be to hold cluster-admin outright, which does not count.
std::size_t length(const Route& route);
bool is_certain(const Route& route);

/// The steps by which one actor comes to a target; none if it only joins a group, or picks one of
/// several accounts.
struct Edge {
  Target to;
  Route steps{};
};

enum class StepsWanted : std::uint8_t {
  /// The certain ones, but of someone who is cluster-admin outright, only that.
  TowardsAdmin,
  Certain,
  Possible,
};

/// The steps that `user` can take with its cluster-wide grants or, given `ns`, with the help of its
/// RoleBindings there. Certain ones come first, and no target has two.
std::vector<Edge> steps_of(const Subject& actor, const User& user, std::string_view ns,
                           StepsWanted wanted, const Rbac& rbac, RoleContents& roles);

/// False if these powers alone are sure to give no certain step.
bool may_take_step(PowerSet powers);
/// Whether, for someone with these cluster-wide powers, every certain step that needs a RoleBinding
/// leads to the accounts and roles of that binding's namespace.
bool steps_stay_in_namespace(PowerSet cluster_wide);

// Steps that rest on no binding.
/// From every permission in a namespace to its accounts.
const StepKind& step_from_everything();
/// From one of Kubernetes' own administrators to cluster-admin.
const StepKind& step_built_in(const Subject& administrator);

}  // namespace portcullis
