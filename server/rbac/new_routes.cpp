#include "rbac/new_routes.hpp"

#include <set>

#include "rbac/aggregation.hpp"
#include "rbac/route_text.hpp"

namespace portcullis {
namespace {

using Type = Target::Type;

bool leaves_home(const Holder& holder) {
  const std::string_view home = home_of(*holder.subject);
  return !home.empty() && home != holder.binding->meta.ns;
}

/// The accounts of `ns` that are bound outside it.
std::vector<Holder> accounts_leaving(std::string_view ns, const Rbac& rbac) {
  std::vector<Holder> accounts = holders_of(rbac.bindings_leaving(ns));
  std::erase_if(accounts, [&](const Holder& each) { return home_of(*each.subject) != ns; });
  sort(accounts);
  return accounts;
}

/// The edge by which to become `account`, or one of them if it is a group; null if there is none.
const Edge* way_to(const Subject& account, const std::vector<Edge>& edges) {
  const auto found = std::ranges::find_if(edges, [&](const Edge& edge) {
    WorkBudget::spend(4);
    const Target& to = edge.to;
    return to.type == Type::User ? includes(account, to.subject())
                                 : (to.type == Type::AnyAccount || to.type == Type::Everything) &&
                                       to.ns == home_of(account);
  });
  return found == edges.end() ? nullptr : &*found;
}

void add_permissions(Reach& reach, const Subject& subject, std::string_view ns, Permissions& held) {
  std::vector<const Role*> roles;
  for (const Binding* binding : reach.rbac().bindings_of(reach.user_of(subject), ns)) {
    std::ranges::copy(reach.roles().of(binding->role).sources, std::back_inserter(roles));
  }
  std::ranges::sort(roles);
  roles.erase(std::ranges::unique(roles).begin(), roles.end());
  for (const Role* role : roles) {
    held.add(role->index());
  }
}

/// One thing that `sources` give beyond `held`, a power if there is such; empty if there is
/// nothing.
RuleList example_beyond(const Permissions& held, std::span<const Role* const> sources,
                        PowerSet powers) {
  RuleList gained;
  for (; powers != 0; powers &= powers - 1) {
    const Power power = first_of(powers);
    const auto source = std::ranges::find_if(
        sources, [&](const Role* each) { return (powers_of(*each).any() & set_of(power)) != 0; });
    held.subtract_from(example_of(power, **source), gained);
    if (!gained.empty()) {
      return gained;
    }
  }
  for (const Role* source : sources) {
    for (const Rule& rule : source->rules) {
      held.subtract_from(rule, gained);
      if (!gained.empty()) {
        return compact(gained);
      }
    }
  }
  return gained;
}

/// What the binding gives beyond `held`.
Gain gain_from(const Binding& binding, const Permissions& held, RoleContents& roles) {
  auto sources = roles.of(binding.role).sources;
  std::ranges::sort(sources, {}, &Role::ref);
  std::size_t size = 0;
  for (const Role* source : sources) {
    size += source->rules.size();
  }
  // Nobody would read a longer list, and working it out would cost more than the search.
  if (constexpr std::size_t most_listed = 8; size > most_listed) {
    return {
        example_beyond(held, {sources.data(), sources.size()}, roles.certain_powers_from(binding)),
        true};
  }
  RuleList gained;
  for (const Role* source : sources) {
    for (const Rule& rule : source->rules) {
      held.subtract_from(rule, gained);
    }
  }
  return {compact(gained), false};
}

/// Any role will do for someone who may rewrite it.
bool may_be_rewritten(const ObjectRef& role, const Rbac& rbac) {
  const auto is_aimed_at = [&](const ObjectRef& aim) { return !rbac.roles_aimed_at(aim).empty(); };
  return role.kind == Kind::ClusterRole
             ? is_aimed_at(role)
             : is_aimed_at({Kind::Role, role.ns, ""}) || is_aimed_at({Kind::Role, "", ""});
}

}  // namespace

NewRoutes::NewRoutes(const Review& review, const Change& change)
    : review_(review),
      was_(change.before()),
      is_(change.after()),
      before_(was_),
      after_(is_),
      changes_steps_(changes_steps()) {}

bool NewRoutes::may_give_step(const Binding& binding) {
  return after_.roles().certain_powers_from(binding) != 0 || may_be_rewritten(binding.role, is_);
}

bool NewRoutes::changes_steps() {
  if (const Binding* const binding = review_.object.binding) {
    return may_give_step(*binding);
  }
  const Role& role = *review_.object.role;
  const Role* const old = review_.old.role;
  if (old == nullptr && may_be_rewritten(role.ref(), is_)) {
    return true;
  }
  if (old == nullptr || !same_aggregation(*old, role)) {
    return ((role.aggregates.empty() ? powers_of(role) : after_.roles().of(role.ref()).powers)
                .any() &
            certain_powers) != 0;
  }
  const Powers powers = powers_of(role);
  const PowerSet unnamed_gained = powers.on_every_name & ~powers_of(*old).on_every_name;
  // Which names, and which resources `patch` is on, the summary does not say.
  const PowerSet finer = powers.on_some_names | (powers.on_every_name & set_of(Power::Apply));
  return (unnamed_gained & certain_powers) != 0 ||
         ((finer & certain_powers) != 0 && !std::ranges::equal(old->rules, role.rules));
}

bool NewRoutes::existed(const Holder& holder) const {
  const Subject& subject = *holder.subject;
  const User user = subject.is_group ? User{.groups = {&subject.name, 1}} : User{subject.name};
  return std::ranges::any_of(
      was_.bindings_of(user, holder.binding->meta.ns), [&](const Binding* old) {
        return old->ref() == holder.binding->ref() && old->role == holder.binding->role;
      });
}

bool NewRoutes::is_judged_elsewhere(const Holder& holder) const {
  // A write that the API server sends stands alone: those pending beside it are already admitted.
  return !review_.authorized && holder.binding->ref() != review_.target && !existed(holder);
}

bool NewRoutes::passes_written_object(const Route& route) const {
  const auto objects = objects_on(route, is_);
  return std::ranges::find(objects, review_.target) != objects.end();
}

/// Those whom the written object may give something new.
std::vector<Holder> NewRoutes::receivers() const {
  const Binding* const binding = review_.object.binding;
  if (binding == nullptr) {
    return holders_of(*review_.object.role, is_);
  }
  auto holders = holders_of({&binding, 1});
  if (const Binding* const old = review_.old.binding;
      old != nullptr && old->role == binding->role) {
    const SubjectSet before(old->subjects);
    std::erase_if(holders, [&](const Holder& each) { return before.includes(*each.subject); });
  }
  return holders;
}

/// Each starts in its binding's scope, unless `ns` is given; other namespaces are then left out.
void NewRoutes::add_starts(std::vector<Holder> holders, std::optional<std::string_view> ns,
                           std::vector<Start>& starts) const {
  std::erase_if(holders, [&](const Holder& holder) {
    const std::string_view scope = holder.binding->meta.ns;
    return (ns && !scope.empty() && scope != *ns) || is_judged_elsewhere(holder);
  });
  sort(holders);
  for (const Holder& holder : holders) {
    starts.push_back({*holder.subject, ns.value_or(holder.binding->meta.ns)});
  }
}

/// Adds those who may be able to bind themselves to `role`, or to another that lets them, and so
/// on.
void NewRoutes::add_binders(const Role& role, std::vector<Start>& starts) const {
  std::vector<const Role*> bindable{&role};
  std::set<const Role*> seen{&role};
  std::set<const Role*> binders_of_cluster_roles;
  std::set<std::string_view> namespaces;
  const auto add = [&](const Role* binder, std::optional<std::string_view> ns) {
    add_starts(holders_of(*binder, is_), ns, starts);
    if (seen.insert(binder).second) {
      bindable.push_back(binder);
    }
  };
  while (!bindable.empty()) {
    const Role& next = *bindable.back();
    bindable.pop_back();
    if (const std::string_view ns = next.meta.ns; ns.empty()) {
      for (const Role* bound : roles_reached_by(next, is_)) {
        for (const Role* binder : is_.roles_aimed_at(bound->ref())) {
          if (binders_of_cluster_roles.insert(binder).second) {
            add(binder, std::nullopt);
          }
        }
      }
    } else if (namespaces.insert(ns).second) {
      for (const std::string_view scope : {ns, std::string_view()}) {
        for (const Role* binder : is_.roles_aimed_at({Kind::Role, scope, ""})) {
          add(binder, ns);
        }
      }
    }
  }
}

/// A member may hold the other half of a step whose one half goes to its group.
void NewRoutes::add_members(const Start& group, std::vector<Start>& starts) {
  const std::string_view home = home_of(group.subject);
  if (!group.subject.is_group || (home.empty() && !is_crowd(group.subject))) {
    return;
  }
  std::vector<Subject> named;
  if (home.empty() && group.ns.empty()) {
    named = after_.subjects();
  } else {
    auto bindings = home.empty() ? is_.bindings_in("") : is_.bindings_leaving(home);
    if (!home.empty() && !group.ns.empty() && after_.leads_nowhere(group.subject, group.ns)) {
      // Only a cluster-wide grant of its own can take a member out of the group's dead end.
      std::erase_if(bindings, [](const Binding* each) { return !each->meta.ns.empty(); });
    } else {
      std::ranges::copy(is_.bindings_in(home.empty() ? group.ns : home),
                        std::back_inserter(bindings));
    }
    auto holders = holders_of(bindings);
    sort(holders);
    for (const Holder& holder : holders) {
      named.push_back(*holder.subject);
    }
  }
  for (const Subject& member : named) {
    if (includes(group.subject, member)) {
      starts.push_back({member, group.ns});
    }
  }
}

/// Adds those who may be able to become `subject`, less those who can become anyone.
void NewRoutes::add_predecessors(const Subject& subject, std::vector<Start>& starts) {
  if (subject == service_accounts_group) {
    // Any account of any namespace will do.
    for (const Subject& anyone : after_.subjects()) {
      starts.push_back({anyone, ""});
    }
    return;
  }
  const std::string_view home = home_of(subject);
  if (!home.empty()) {
    auto holders = holders_of(is_.bindings_in(home));
    std::erase_if(holders, [this](const Holder& each) { return !may_give_step(*each.binding); });
    add_starts(std::move(holders), home, starts);
    for (const Role* binder : is_.roles_aimed_at({Kind::Role, "", ""})) {
      add_starts(holders_of(*binder, is_), home, starts);
      add_binders(*binder, starts);
    }
  }
  auto roles = is_.roles_aimed_at({Kind::Other, "", short_name(subject)});
  if (subject.is_group && !home.empty()) {
    std::ranges::copy(is_.roles_aimed_at({Kind::Other, "", ""}), std::back_inserter(roles));
  }
  for (const Role* role : roles) {
    auto holders = holders_of(*role, is_);
    std::erase_if(holders, [](const Holder& each) { return !each.binding->meta.ns.empty(); });
    add_starts(std::move(holders), std::nullopt, starts);
    add_binders(*role, starts);
  }
}

std::vector<NewRoutes::Start> NewRoutes::gainers() {
  std::vector<Start> starts;
  if (changes_steps_) {
    add_starts(receivers(), std::nullopt, starts);
    if (review_.object.role != nullptr) {
      add_binders(*review_.object.role, starts);
    }
  }
  return starts;
}

std::optional<Route> NewRoutes::route_of(const Start& start) {
  auto route = after_.route_to_admin(start.subject, start.ns);
  // A cluster-wide grant may complete a step in any namespace where the subject has the rest.
  return route || !start.ns.empty() ? route : after_.route_to_admin(start.subject);
}

std::vector<NewRoute> NewRoutes::to_admin(const Filter& counts, bool only_from_namespaces,
                                          std::size_t most) {
  std::vector<NewRoute> found;
  std::vector<Start> starts = gainers();
  std::set<std::tuple<bool, std::string_view, std::string_view>> tried;
  for (std::size_t i = 0; i < starts.size() && found.size() < most; ++i) {
    const Start start = starts[i];
    const Subject& subject = start.subject;
    if (starts.size() > 1 && !tried.emplace(subject.is_group, subject.name, start.ns).second) {
      continue;
    }
    std::optional<Route> route = route_of(start);
    if (!route) {
      add_members(start, starts);
      continue;
    }
    const auto is_known = [&](const NewRoute& each) { return each.subject == subject; };
    if (std::ranges::any_of(found, is_known) || before_.route_to_admin(subject)) {
      continue;
    }
    if (!counts(subject) || (only_from_namespaces && after_.route_to_admin(subject, ""))) {
      add_predecessors(subject, starts);
    } else if (review_.authorized || passes_written_object(*route)) {
      found.push_back({subject, start.ns, *std::move(route)});
    }
  }
  return found;
}

std::optional<Spill> NewRoutes::spill_from(const Start& outsider,
                                           std::span<const Holder> accounts) {
  const auto edges = after_.edges_from(outsider.subject, outsider.ns);
  if (edges.empty() || after_.route_to_admin(outsider.subject, "") ||
      after_.route_to_admin(outsider.subject, outsider.ns)) {
    return std::nullopt;
  }
  const auto old_edges = before_.edges_from(outsider.subject, outsider.ns);
  // Accounts come in order of scope, and those that have one role there have the same to offer.
  std::optional<std::string_view> scope;
  Permissions held;
  std::set<ObjectRef> roles_held;
  for (const Holder& account : accounts) {
    const Binding& binding = *account.binding;
    const Edge* const edge = way_to(*account.subject, edges);
    if (edge == nullptr) {
      continue;
    }
    if (std::exchange(scope, binding.meta.ns) != binding.meta.ns) {
      held = {};
      add_permissions(after_, outsider.subject, binding.meta.ns, held);
      roles_held.clear();
    }
    if (roles_held.contains(binding.role)) {
      continue;
    }
    Gain gain = gain_from(binding, held, after_.roles());
    if (gain.rules.empty()) {
      roles_held.insert(binding.role);
    } else if (way_to(*account.subject, old_edges) != nullptr) {
      Permissions within_reach = held;
      add_permissions(before_, *account.subject, binding.meta.ns, within_reach);
      gain = gain_from(binding, within_reach, after_.roles());
    }
    if (!gain.rules.empty()) {
      Route route = edge->steps;
      extend(route, {Target::of(*account.subject)});
      return Spill{NewRoute{outsider.subject, outsider.ns, std::move(route)}, account,
                   std::move(gain)};
    }
  }
  return std::nullopt;
}

std::optional<Spill> NewRoutes::spill(const Filter& counts) {
  const auto first_of = [&](const std::vector<Start>& starts, const auto& accounts_of) {
    std::optional<Spill> found;
    for (auto start = starts.begin(); start != starts.end() && !found; ++start) {
      if (start->ns.empty() || home_of(start->subject) == start->ns) {
        continue;
      }
      if (const auto& accounts = accounts_of(start->ns);
          !accounts.empty() && counts(start->subject)) {
        found = spill_from(*start, accounts);
      }
    }
    return found;
  };
  // Either the write lets an outsider in, or it gives an account more.
  std::string_view home;
  std::vector<Holder> leaving;
  const auto leaving_from = [&](std::string_view ns) {
    if (std::exchange(home, ns) != ns) {
      leaving = accounts_leaving(ns, is_);
    }
    return std::span(leaving);
  };
  if (auto found = first_of(gainers(), leaving_from)) {
    return found;
  }
  auto accounts = receivers();
  std::erase_if(accounts, [this](const Holder& each) {
    return !leaves_home(each) || is_judged_elsewhere(each);
  });
  if (accounts.empty() || (review_.old.role != nullptr && only_takes_away(review_))) {
    return std::nullopt;
  }
  sort(accounts);
  for (const Holder& account : accounts) {
    auto outsiders = holders_of(is_.bindings_in(home_of(*account.subject)));
    std::erase_if(outsiders, [&](const Holder& each) {
      return home_of(*each.subject) == each.binding->meta.ns || !may_give_step(*each.binding);
    });
    std::vector<Start> starts;
    add_starts(std::move(outsiders), std::nullopt, starts);
    if (auto found = first_of(starts, [&](auto) { return std::span(&account, 1); })) {
      return found;
    }
  }
  return std::nullopt;
}

std::optional<Holder> NewRoutes::cut(const NewRoute& opened) {
  // From the far end, where one change closes the route for everyone who shares it.
  for (auto step = opened.route.rbegin(); step != opened.route.rend(); ++step) {
    for (const Witness& witness : step->witnesses) {
      const Binding* const binding = witness.binding;
      const Subject* const subject =
          binding == nullptr ? nullptr : subject_for(step->actor, *binding);
      if (subject == nullptr || binding->ref() == review_.target ||
          binding->meta.name.starts_with("system:")) {
        continue;
      }
      std::vector<Subject> others;
      std::ranges::remove_copy(binding->subjects, std::back_inserter(others), *subject);
      const Binding without{binding->meta, binding->role, others};
      const RbacWith then(is_, binding->ref(), {.binding = &without});
      if (!Reach(then, after_).route_to_admin(opened.subject)) {
        return Holder{binding, subject};
      }
    }
  }
  return std::nullopt;
}

}  // namespace portcullis
