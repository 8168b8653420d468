#pragma once

#include <boost/unordered/unordered_flat_set.hpp>
#include <functional>
#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "portcullis/string_map.hpp"
#include "rbac/dead_ends.hpp"
#include "rbac/steps.hpp"

namespace portcullis {

inline constexpr Subject masters_group{true, "system:masters"};

/// "deployer" for a service account; the whole name of a user or a group.
std::string_view short_name(const Subject& subject);

/// A subject, with the binding that names it.
struct Holder {
  const Binding* binding;
  const Subject* subject;
};

/// Who can become whom, as a graph whose edges are worked out from the store's indexes when they
/// are asked for. Routes refer to this and to the RBAC, which must outlive them.
class Reach {
 public:
  struct Options {
    bool possible = false;
    /// Lead to every account and user. Otherwise only to those through whom a shortest way to
    /// cluster-admin may pass, and a step that works everywhere leads to one of Kubernetes' own
    /// administrators; the cost then does not depend on the size of the cluster.
    bool exhaustive = false;
  };

  explicit Reach(const Rbac& rbac) : rbac_(rbac) {}
  Reach(const Rbac& rbac, const Options& options) : rbac_(rbac), options_(options) {}
  /// For the RBAC of `wider` less some of its bindings' subjects. `wider` must outlive this.
  Reach(const Rbac& rbac, Reach& wider) : rbac_(rbac), roles_(wider.roles_) {
    dead_ends_.learn_from(wider.dead_ends_);
  }
  Reach(const Reach&) = delete;
  Reach& operator=(const Reach&) = delete;
  ~Reach() = default;

  [[nodiscard]] const Rbac& rbac() const { return rbac_; }
  [[nodiscard]] RoleContents& roles() { return roles_; }

  /// `groups` are those that a subject is in besides the ones that Kubernetes assigns.
  std::vector<Edge> edges_from(const Target& target, Names groups = {});
  /// The edges that use the subject's grants in `ns`, or only its cluster-wide ones.
  std::vector<Edge> edges_from(const Subject& subject, std::string_view ns, Names groups = {});

  /// The shortest route to cluster-admin.
  std::optional<Route> route_to_admin(const Subject& subject);
  /// The shortest of those that start with one of `edges_from(subject, ns)`.
  std::optional<Route> route_to_admin(const Subject& subject, std::string_view ns);
  /// Whether it is plain without a search that there is none of those.
  bool leads_nowhere(const Subject& subject, std::string_view ns);
  /// Calls `visit(target, route)` for all that can be reached, nearest first, while it returns
  /// true.
  void explore(const Subject& subject, Names groups,
               const std::function<bool(const Target&, const std::function<Route()>&)>& visit);

  /// The subject as an authorizer would see it. It lasts until the next call.
  User user_of(const Subject& subject, Names groups = {});
  /// Everyone whom a binding names, in order.
  const std::vector<Subject>& subjects();

 private:
  using Targets = boost::unordered_flat_set<Target>;

  /// Returns the targets that it visited, or none if the way on from one of them was `start`, whose
  /// edges it knows only as far as `first` has them.
  Targets search(const Target& start, std::vector<Edge> first, const Targets& left_out,
                 const std::function<bool(const Target&, const std::function<Route()>&)>& visit);
  std::optional<Route> search_for_admin(const Target& start, std::vector<Edge> first);
  std::vector<Edge> edges_from_subject(const Subject& subject, Names groups);
  std::vector<Edge> edges_from_accounts(const Target& accounts);
  std::vector<Subject> accounts_of(std::string_view ns);
  /// At least those for the steps that count.
  PowerSet cluster_wide_powers(const Subject& subject, Names groups = {});
  [[nodiscard]] bool skips_dead_ends() const { return !options_.exhaustive && !options_.possible; }
  /// Whether RoleBindings in `ns` cannot help someone with these cluster-wide powers.
  bool can_skip(std::string_view ns, PowerSet cluster_wide);
  std::vector<std::string_view> scopes_of(const Subject& subject, Names groups, bool binds_roles);
  std::vector<std::string_view> all_namespaces();
  std::string_view keep(std::string text);

  const Rbac& rbac_;
  Options options_;
  RoleContents own_roles_{rbac_};
  RoleContents& roles_ = own_roles_;
  DeadEnds dead_ends_{rbac_, roles_};
  std::vector<std::string_view> groups_;
  std::optional<std::vector<Subject>> subjects_;
  std::unordered_set<std::string> names_;
  /// Known not to lead to cluster-admin, so that many subjects share the cost of one search.
  Targets fruitless_;
};

/// Appends an edge's steps to a route, and names the account or user that the route picked.
void extend(Route& route, const Edge& edge);

std::vector<Holder> holders_of(std::span<const Binding* const> bindings);
/// Those who are bound to `role`, or to a role that aggregates it.
std::vector<Holder> holders_of(const Role& role, const Rbac& rbac);
/// Puts them in an order that does not depend on the store's.
void sort(std::vector<Holder>& holders);

}  // namespace portcullis
