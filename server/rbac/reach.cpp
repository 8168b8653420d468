#include "rbac/reach.hpp"

#include <deque>
#include <queue>

namespace portcullis {
namespace {

using enum Power;
using Type = Target::Type;

// The API server restores their grants each time that it starts, so files need not include them.
constexpr Subject aggregation_controller{
    false, "system:serviceaccount:kube-system:clusterrole-aggregation-controller"};
constexpr Subject controller_manager{false, "system:kube-controller-manager"};

/// What following one edge costs the work budget.
constexpr std::uint64_t steps_per_edge = 50;

auto key(const Subject& subject) { return std::pair(subject.is_group, subject.name); }

template <typename T, typename Projection = std::identity>
void sort_distinct(std::vector<T>& values, Projection projection = {}) {
  std::ranges::sort(values, {}, projection);
  values.erase(std::unique(values.begin(), values.end()), values.end());
}

bool leads_everywhere(const Edge& edge) {
  return is_certain(edge.steps) &&
         (edge.to == cluster_admin || edge.to == Target{Type::AnyAccount} ||
          edge.to == Target{Type::Everything, every_namespace});
}

void append_holders(std::span<const Binding* const> bindings, std::vector<Holder>& holders) {
  for (const Binding* binding : bindings) {
    WorkBudget::spend(4 * binding->subjects.size());
    for (const Subject& subject : binding->subjects) {
      holders.push_back({binding, &subject});
    }
  }
}

}  // namespace

std::string_view short_name(const Subject& subject) {
  const std::string_view home = subject.is_group ? "" : home_of(subject);
  const std::size_t start = home.empty() ? 0 : service_account_prefix.size() + home.size() + 1;
  return subject.name.substr(std::min(start, subject.name.size()));
}

std::string_view Reach::keep(std::string text) { return *names_.insert(std::move(text)).first; }

User Reach::user_of(const Subject& subject, Names groups) {
  groups_.assign(groups.begin(), groups.end());
  const auto join = [this](std::string_view group) {
    if (!contains(groups_, group)) {
      groups_.push_back(group);
    }
  };
  if (subject.is_group) {
    join(subject.name);
  }
  if (const std::string_view home = home_of(subject); !home.empty()) {
    join(subject.is_group ? subject.name : keep(std::string(namespace_group_prefix).append(home)));
    join(service_accounts_group.name);
  }
  join((is_anonymous(subject) ? unauthenticated_group : authenticated_group).name);
  return {.name = subject.is_group ? "" : subject.name, .groups = groups_};
}

const std::vector<Subject>& Reach::subjects() {
  if (subjects_) {
    return *subjects_;
  }
  auto scopes = rbac_.namespaces();
  scopes.emplace_back();
  std::vector<Subject> found{masters_group};
  for (const std::string_view ns : scopes) {
    for (const Binding* binding : rbac_.bindings_in(ns)) {
      found.insert(found.end(), binding->subjects.begin(), binding->subjects.end());
    }
  }
  sort_distinct(found, key);
  return subjects_.emplace(std::move(found));
}

std::vector<std::string_view> Reach::all_namespaces() {
  auto names = rbac_.namespaces();
  for (const Binding* binding : rbac_.bindings_leaving("")) {
    std::ranges::transform(binding->subjects, std::back_inserter(names), home_of);
  }
  names.emplace_back("kube-system");
  std::erase(names, "");
  sort_distinct(names);
  return names;
}

std::vector<Edge> Reach::edges_from(const Subject& subject, std::string_view ns, Names groups) {
  const StepsWanted certain =
      options_.exhaustive ? StepsWanted::Certain : StepsWanted::TowardsAdmin;
  auto edges = steps_of(subject, user_of(subject, groups), ns,
                        options_.possible ? StepsWanted::Possible : certain, rbac_, roles_);
  for (Edge& edge : edges) {
    if (Target& to = edge.to; to.type == Type::AnyAccount && !to.ns.empty() && !to.name.empty()) {
      to = Target::of(
          {false,
           keep(std::string(service_account_prefix).append(to.ns).append(":").append(to.name))});
      edge.steps.back().to = to;
    }
  }
  return edges;
}

PowerSet Reach::cluster_wide_powers(const Subject& subject, Names groups) {
  PowerSet powers = 0;
  User user = user_of(subject, groups);
  if (skips_dead_ends()) {
    std::erase_if(groups_, [&](std::string_view group) {
      const auto known = dead_ends_.cluster_wide_powers_of(group);
      powers |= known.value_or(0);
      return known.has_value();
    });
    user.groups = groups_;
  }
  for (const Binding* binding : rbac_.bindings_of(user, "")) {
    powers |= roles_.of(binding->role).powers.any();
  }
  return powers;
}

bool Reach::can_skip(std::string_view ns, PowerSet cluster_wide) {
  return skips_dead_ends() && steps_stay_in_namespace(cluster_wide) && dead_ends_.has(ns);
}

/// The namespaces in which the subject may be able to do more than any one of its groups can.
/// With `binds_roles`, it may be able to bind a Role in any of them.
std::vector<std::string_view> Reach::scopes_of(const Subject& subject, Names groups,
                                               bool binds_roles) {
  std::vector<std::string_view> scopes;
  PowerSet cluster_wide = 0;
  const auto add = [&](const Subject& named, bool is_own) {
    for (const Binding* binding : rbac_.bindings_naming(named)) {
      if (!binding->meta.ns.empty()) {
        scopes.push_back(binding->meta.ns);
      } else if (is_own) {
        cluster_wide |= roles_.of(binding->role).powers.any();
      }
    }
  };
  add(subject, true);
  for (const std::string_view group : groups) {
    add({true, group}, true);
  }
  if (cluster_wide != 0 && binds_roles) {
    return all_namespaces();
  }
  if (cluster_wide != 0) {
    for (const std::string_view group : user_of(subject).groups) {
      add({true, group}, false);
    }
  }
  sort_distinct(scopes);
  return scopes;
}

std::vector<Edge> Reach::edges_from_subject(const Subject& subject, Names groups) {
  if (subject == masters_group) {
    return {Edge{cluster_admin, Route{RouteStep{&step_built_in(subject), subject, cluster_admin}}}};
  }
  const PowerSet cluster_wide = cluster_wide_powers(subject, groups);
  auto edges = cluster_wide == 0 ? std::vector<Edge>() : edges_from(subject, "", groups);
  if (skips_dead_ends() && !edges.empty() && length(edges.front().steps) == 0) {
    return edges;
  }
  // Such a subject can become anyone that its RoleBindings would let it become.
  if (std::ranges::none_of(edges, leads_everywhere)) {
    PowerSet everywhere = cluster_wide;
    for (const Edge& edge : edges) {
      everywhere |= edge.to.type == Type::Role ? roles_.of(edge.to.role->ref()).powers.any() : 0;
    }
    for (const std::string_view ns :
         scopes_of(subject, groups, (everywhere & set_of(BindRoles)) != 0)) {
      if (!can_skip(ns, cluster_wide)) {
        std::ranges::move(edges_from(subject, ns, groups), std::back_inserter(edges));
      }
    }
  }
  if (subject == aggregation_controller || subject == controller_manager) {
    const Target to = subject == controller_manager ? Target{Type::AnyAccount} : cluster_admin;
    edges.push_back({to, Route{RouteStep{&step_built_in(subject), subject, to}}});
  }
  for (const std::string_view group : user_of(subject, groups).groups) {
    if (!skips_dead_ends() || !dead_ends_.has_group(group)) {
      edges.push_back({Target::of({true, group})});
    }
  }
  return edges;
}

/// Those that a binding names, and their group, with repeats.
std::vector<Subject> Reach::accounts_of(std::string_view ns) {
  auto bindings = rbac_.bindings_leaving(ns);
  if (options_.exhaustive || !steps_stay_in_namespace(cluster_wide_powers(
                                 {true, keep(std::string(namespace_group_prefix).append(ns))}))) {
    // Otherwise an account that is bound only at home leads to nothing but the others there.
    std::ranges::copy(rbac_.bindings_in(ns), std::back_inserter(bindings));
  } else if (skips_dead_ends()) {
    std::erase_if(bindings, [this](const Binding* binding) {
      return !binding->meta.ns.empty() && dead_ends_.has(binding->meta.ns);
    });
  }
  std::vector<Subject> accounts;
  for (const Holder& holder : holders_of(bindings)) {
    if (home_of(*holder.subject) == ns) {
      accounts.push_back(*holder.subject);
    }
  }
  return accounts;
}

std::vector<Edge> Reach::edges_from_accounts(const Target& accounts) {
  std::vector<Subject> found;
  const auto add_account = [&](std::string_view ns, std::string_view name) {
    const std::string user =
        std::string(service_account_prefix).append(ns).append(":").append(name);
    const std::string group = std::string(namespace_group_prefix).append(ns);
    if (!rbac_.bindings_naming({false, user}).empty() ||
        !rbac_.bindings_naming({true, group}).empty() || user == aggregation_controller.name) {
      found.push_back({false, keep(user)});
    }
  };
  if (!accounts.name.empty()) {
    for (const std::string_view ns : all_namespaces()) {
      add_account(ns, accounts.name);
    }
  } else if (!accounts.ns.empty()) {
    found = accounts_of(accounts.ns);
  } else if (options_.exhaustive) {
    std::ranges::copy_if(subjects(), std::back_inserter(found),
                         [](const Subject& each) { return !home_of(each).empty(); });
  }
  if (accounts.name.empty()) {
    // Every namespace has an account called default.
    if (!skips_dead_ends() || !dead_ends_.has_group(service_accounts_group.name)) {
      found.push_back(service_accounts_group);
    }
    if (accounts.ns.empty() || accounts.ns == "kube-system") {
      found.push_back(aggregation_controller);
    }
  }
  // Groups first: what all of a namespace's accounts can do is best said of them all.
  sort_distinct(found, [](const Subject& each) { return std::pair(!each.is_group, each.name); });
  std::vector<Edge> edges;
  edges.reserve(found.size());
  for (const Subject& subject : found) {
    edges.push_back({Target::of(subject)});
  }
  return edges;
}

std::vector<Edge> Reach::edges_from(const Target& target, Names groups) {
  switch (target.type) {
    case Type::User:
    case Type::Group:
      return edges_from_subject(target.subject(), groups);
    case Type::AnyAccount:
      return edges_from_accounts(target);
    case Type::AnyUser: {
      std::vector<Edge> edges{Edge{Target::of(controller_manager)}};
      for (const Subject& each :
           options_.exhaustive ? std::span(subjects()) : std::span<const Subject>()) {
        if (!each.is_group && home_of(each).empty()) {
          edges.push_back({Target::of(each)});
        }
      }
      return edges;
    }
    case Type::Everything:
      if (!target.ns.empty()) {
        const Target accounts{Type::AnyAccount, target.ns == every_namespace ? "" : target.ns};
        return {Edge{accounts, Route{RouteStep{&step_from_everything(), {}, accounts}}}};
      }
      break;
    case Type::Role:
      break;
  }
  return {};
}

Reach::Targets Reach::search(
    const Target& start, std::vector<Edge> first, const Targets& left_out,
    const std::function<bool(const Target&, const std::function<Route()>&)>& visit) {
  struct Arrival {
    const Arrival* previous;
    Edge edge;
  };
  const auto route_to = [](const Arrival* arrival) {
    std::vector<const Edge*> edges;
    for (; arrival != nullptr; arrival = arrival->previous) {
      edges.push_back(&arrival->edge);
    }
    Route route;
    std::ranges::reverse(edges);
    for (const Edge* edge : edges) {
      extend(route, *edge);
    }
    return route;
  };
  // Any certain route comes before any possible one; then the shorter, then the one found first.
  using Rank = std::tuple<bool, std::size_t, std::size_t>;
  std::priority_queue<Rank, std::vector<Rank>, std::greater<>> queue;
  std::deque<Arrival> arrivals;
  Targets seen;
  bool returns_to_start = false;
  const auto follow = [&](const Arrival* from, const Rank& rank, std::vector<Edge> edges) {
    WorkBudget::spend(steps_per_edge * edges.size());
    for (Edge& edge : edges) {
      if (edge.to == start) {
        returns_to_start = true;
      } else if (!seen.contains(edge.to) && !left_out.contains(edge.to)) {
        queue.emplace(std::get<0>(rank) || !is_certain(edge.steps),
                      std::get<1>(rank) + length(edge.steps), arrivals.size());
        arrivals.push_back({from, std::move(edge)});
      }
    }
  };
  follow(nullptr, {}, std::move(first));
  while (!queue.empty()) {
    const Rank rank = queue.top();
    queue.pop();
    const Arrival& arrival = arrivals[std::get<2>(rank)];
    if (!seen.insert(arrival.edge.to).second) {
      continue;
    }
    if (!visit(arrival.edge.to, [&] { return route_to(&arrival); })) {
      break;
    }
    follow(&arrival, rank, edges_from(arrival.edge.to));
  }
  if (returns_to_start) {
    seen.clear();
  }
  return seen;
}

std::optional<Route> Reach::search_for_admin(const Target& start, std::vector<Edge> first) {
  std::optional<Route> found;
  if (!first.empty()) {
    Targets visited =
        search(start, std::move(first), fruitless_, [&](const Target& target, const auto& route) {
          if (target == cluster_admin) {
            found = route();
          }
          return !found;
        });
    if (!found) {
      fruitless_.merge(visited);
    }
  }
  return found;
}

std::optional<Route> Reach::route_to_admin(const Subject& subject) {
  return search_for_admin(Target::of(subject), edges_from(Target::of(subject)));
}

bool Reach::leads_nowhere(const Subject& subject, std::string_view ns) {
  const PowerSet cluster_wide = cluster_wide_powers(subject);
  return ns.empty() ? cluster_wide == 0 : can_skip(ns, cluster_wide);
}

std::optional<Route> Reach::route_to_admin(const Subject& subject, std::string_view ns) {
  if (leads_nowhere(subject, ns)) {
    return std::nullopt;
  }
  return search_for_admin(Target::of(subject), edges_from(subject, ns));
}

void Reach::explore(
    const Subject& subject, Names groups,
    const std::function<bool(const Target&, const std::function<Route()>&)>& visit) {
  search(Target::of(subject), edges_from(Target::of(subject), groups), {}, visit);
}

void extend(Route& route, const Edge& edge) {
  if (edge.steps.empty() && !route.empty()) {
    // Of a namespace's accounts, it takes none in particular to be in a wider group.
    Target& open = route.back().to;
    const bool picks = edge.to.type == Type::User || !home_of(edge.to.subject()).empty();
    if ((open.type == Type::AnyAccount || open.type == Type::AnyUser) && picks) {
      open = edge.to;
    }
  }
  for (const RouteStep& step : edge.steps) {
    const Subject actor =
        step.actor.name.empty() && !route.empty() ? route.back().actor : step.actor;
    route.push_back(step);
    route.back().actor = actor;
  }
}

std::vector<Holder> holders_of(std::span<const Binding* const> bindings) {
  std::vector<Holder> holders;
  append_holders(bindings, holders);
  return holders;
}

std::vector<Holder> holders_of(const Role& role, const Rbac& rbac) {
  std::vector<Holder> holders;
  if (!role.meta.ns.empty()) {
    append_holders(rbac.bindings_to(role.ref()), holders);
    return holders;
  }
  for (const Role* bound : roles_reached_by(role, rbac)) {
    append_holders(rbac.bindings_to(bound->ref()), holders);
  }
  return holders;
}

void sort(std::vector<Holder>& holders) {
  std::ranges::sort(holders, {}, [](const Holder& each) {
    return std::tuple(each.binding->meta.ns, each.binding->meta.name, each.subject);
  });
}

}  // namespace portcullis
