#pragma once

#include <optional>
#include <string>
#include <vector>

#include "portcullis/policy.hpp"

// Who writes whose role. A rule can be added to a role only if its writer, the grantor, holds it,
// so a gap has to be repaired from the top of the chain down.
namespace portcullis {

/// Declares that `grantor` writes the roles that match.
struct Link {
  explicit Link(const Settings& settings);

  [[nodiscard]] bool matches(const ObjectRef& role) const;
  [[nodiscard]] std::string grantor_in(std::string_view role_ns) const;
  /// The existing roles that `user` writes under this link, or anyone if that is not given.
  [[nodiscard]] std::vector<const Role*> roles(const Rbac& rbac,
                                               std::optional<std::string_view> user) const;
  [[nodiscard]] bool could_be_grantor(std::string_view user) const;

  /// `{namespace}` stands for the role's.
  std::string grantor;
  Kind kind = Kind::Role;
  std::string ns;
  std::string name;
  std::string location;
  bool built_in;

 private:
  std::string grantor_glob_;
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

  /// Follows `wanted` from `user`, who needs it in `ns`, up through everyone who writes its role.
  [[nodiscard]] Chain trace(const Rbac& rbac, const User& user, std::string_view ns,
                            Rules wanted) const;
  /// The same from the grantor of `role`, who is excused by `escalate`.
  [[nodiscard]] Chain trace(const Rbac& rbac, const Link& link, const Role& role) const;

 private:
  [[nodiscard]] const Link* link_to(const ObjectRef& role) const;
  [[nodiscard]] const Role* own_role(std::span<const Holding> held, const User& user,
                                     Rules wanted) const;
  /// Appends the step, and returns what the holder's own role has to provide.
  RuleList add_step(Chain& chain, const Rbac& rbac, const User& user, std::string_view ns,
                    Rules wanted, const ObjectRef* written) const;
  /// `written` is the role that `user` is the grantor of, if any.
  [[nodiscard]] Chain climb(const Rbac& rbac, const User& user, std::string_view ns, Rules wanted,
                            const ObjectRef* written) const;

  std::vector<Link> links_;
};

}  // namespace portcullis
