#pragma once

#include <optional>
#include <string>
#include <vector>

#include "portcullis/policy.hpp"
#include "portcullis/string_map.hpp"

// Who writes whose role. A rule can be added to a role only if its writer, the grantor, holds it,
// so a gap has to be repaired from the top of the chain down.
namespace portcullis {

/// `text` with `ns` in place of each "{namespace}".
std::string with_namespace(std::string text, std::string_view ns);

/// Declares that a grantor writes the roles that match.
class Link {
 public:
  explicit Link(const Settings& settings);

  [[nodiscard]] bool matches(const ObjectRef& role) const;
  /// Who writes the matching roles in `ns`; empty if the link's conditions do not hold there.
  [[nodiscard]] std::vector<std::string> grantors_in(const Rbac& rbac, std::string_view ns) const;
  /// The existing roles that `user` writes under this link, or anyone if that is not given.
  [[nodiscard]] std::vector<const Role*> roles(const Rbac& rbac,
                                               std::optional<std::string_view> user) const;
  /// Matches every user who can be its grantor.
  [[nodiscard]] const std::string& grantor_glob() const { return grantor_glob_; }
  /// The administrator named this one user, so its absence is worth a warning.
  [[nodiscard]] bool expects_grantor() const { return !built_in && grantor_ == grantor_glob_; }

  /// A glob.
  std::string name;
  std::string location;
  bool built_in;

 private:
  [[nodiscard]] std::vector<std::string> installed_grantors(const Rbac& rbac) const;

  /// `{namespace}` stands for the role's.
  std::string grantor_;
  std::string grantor_glob_;
  /// A ClusterRole whose binding shows in which namespace the grantor was installed.
  std::string installed_with_;
  Kind kind_ = Kind::Role;
  std::string ns_;
  /// The conditions: a Role in the same namespace, and rules that the grantor holds.
  std::string beside_role_;
  RuleList grantor_holds_;
};

/// One holder on the way up.
struct Step {
  std::string user;
  std::string ns;
  /// Where its rules belong; null if it has no role of its own.
  const Role* role = nullptr;
  /// A rule added there reaches other subjects too.
  bool role_is_shared = false;
  /// Until one of its own bindings has a role, what it lacks proves nothing.
  bool bound = false;
  /// A role that it is bound to and that does not exist yet, which may bring what it lacks.
  std::string awaited_role;
  RuleList missing;
  /// The first of the wanted rules that it falls short of.
  std::string field;
};

/// Nearest first.
using Chain = std::vector<Step>;

bool is_short(const Chain& chain);
Fix repair(const Chain& chain);
/// A finding with the chain's links, fix and witnesses. The chain must be short.
Finding finding_about(const Chain& chain, Severity severity, std::string message);

class Delegations {
 public:
  /// Reads `policies.rbac-delegation.links`, from anywhere in the configuration.
  explicit Delegations(const Settings& any);

  [[nodiscard]] std::span<const Link> links() const { return links_; }
  [[nodiscard]] bool could_be_grantor(std::string_view user) const {
    return any_glob_match(grantor_globs_, user);
  }
  /// Those who write `role` and are installed here, the administrator's links first. Failing
  /// that, one whom a link expects.
  [[nodiscard]] std::vector<std::string> grantors_of(const Rbac& rbac, const ObjectRef& role) const;

  /// Follows `wanted` from `user`, who needs it in `ns`, up through everyone who writes its role.
  [[nodiscard]] Chain trace(const Rbac& rbac, const User& user, std::string_view ns,
                            Rules wanted) const;
  /// The same from a grantor who has to put `wanted` in `role`, and is excused by `escalate`.
  [[nodiscard]] Chain trace(const Rbac& rbac, const std::string& grantor, const ObjectRef& role,
                            Rules wanted) const;
  /// The same for all that it takes to write `role`.
  [[nodiscard]] Chain trace(const Rbac& rbac, const std::string& grantor, const Role& role) const;

 private:
  [[nodiscard]] std::vector<const Link*> links_to(const ObjectRef& role) const;
  [[nodiscard]] const Role* own_role(std::span<const Holding> held, const User& user,
                                     Rules wanted) const;
  /// Appends the step, and returns what the holder's own role has to provide.
  RuleList add_step(Chain& chain, const Rbac& rbac, const User& user, std::string_view ns,
                    Rules wanted, const ObjectRef* written) const;
  /// `written` is the role that `user` is the grantor of, if any.
  [[nodiscard]] Chain climb(const Rbac& rbac, const User& user, std::string_view ns, Rules wanted,
                            const ObjectRef* written) const;

  std::vector<Link> links_;
  /// Positions in `links_`, so that a role without a link costs one look-up.
  StringMap<std::vector<std::size_t>> by_exact_name_;
  std::vector<std::size_t> by_glob_;
  std::vector<std::string> grantor_globs_;
};

}  // namespace portcullis
