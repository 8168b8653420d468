#pragma once

#include <cstddef>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "portcullis/finding.hpp"
#include "portcullis/rbac.hpp"

namespace portcullis {

/// Which grants a policy cares about.
struct GrantQuery {
  Rules rules = full_authority();
  /// What these cover is left out.
  const Permissions* except = nullptr;
  /// Whose grants count; empty for everyone's.
  std::function<bool(const Binding&, const Subject&)> selects{};
  std::size_t most = std::numeric_limits<std::size_t>::max();
};

/// Permissions that come from one role, and who receives them.
struct Grant {
  /// Both null for what a role contains, whoever is bound to it.
  const Binding* binding = nullptr;
  const Subject* subject = nullptr;
  /// Where they apply; empty for cluster-wide.
  std::string_view ns{};
  /// The part of the query's rules that is granted.
  RuleList rules{};
  /// The roles that the rules pass through, from the one that receives them.
  std::vector<const Role*> roles{};
  /// Where in the written object it comes from, such as "rules[2]", or "roleRef" in a binding.
  std::string field{};
  /// False if all of it was granted in the same way before the write.
  bool is_new = true;
};

/// A finding with the grant's field, novelty and witnesses, which is all that the engine needs to
/// excuse an old violation and to confirm a new one.
Finding finding_about(const Grant& grant, Severity severity, std::string message,
                      std::vector<Fix> fixes);

/// What one write does to RBAC. Nothing is worked out until it is asked for, and then only from
/// the written object outwards, so the cost follows the write and not the cluster.
///
/// A role grants its own rules and those of every role that it aggregates, since the aggregation
/// controller copies stored rules, whoever put them there.
class Change {
 public:
  /// For a write among others, as in a bundle, `before` has none of them and `after` has all.
  /// Every argument must outlive this.
  Change(const Rbac& before, const Rbac& after, const Review& review)
      : before_(before, review.target, review.old), after_(after, review.target, review.object) {}

  [[nodiscard]] const Rbac& before() const { return before_; }
  [[nodiscard]] const Rbac& after() const { return after_; }

  /// The grants that rest on the written object: new ones first, then cluster-wide ones.
  [[nodiscard]] std::vector<Grant> grants(const GrantQuery& query) const;
  /// Only the new ones.
  [[nodiscard]] std::vector<Grant> gained(const GrantQuery& query) const;
  /// Those that rested on it and no longer do, in whole or in part. Their subjects may still hold
  /// the same permissions in another way.
  [[nodiscard]] std::vector<Grant> lost(const GrantQuery& query) const;

  /// The roles whose content depends on the written role, before or after: itself, and those that
  /// aggregate it. Empty for a binding.
  [[nodiscard]] std::vector<const Role*> affected_roles() const;
  /// What the written role puts into `role`, which is itself or one that aggregates it, as far as
  /// a binding in `ns` could grant it.
  [[nodiscard]] std::optional<Grant> contribution(const ObjectRef& role, std::string_view ns,
                                                  const GrantQuery& query) const;

 private:
  RbacWith before_;
  RbacWith after_;
};

/// An update that can give nobody anything, or a delete.
bool only_takes_away(const Review& review);

}  // namespace portcullis
