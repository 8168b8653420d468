#include "portcullis/rbac.hpp"

#include "portcullis/string_map.hpp"

namespace portcullis {
namespace {

bool selects(const Role& aggregator, const Role& role) {
  return std::ranges::any_of(aggregator.aggregates,
                             [&](Selector selector) { return matches(selector, role.labels); });
}

/// `start` and every role that repeated `step`s lead to. Names, not addresses, end cycles, so that
/// the stored version of a role under review never stands in for it.
template <typename Step>
std::vector<const Role*> closure(const Role& start, Step step) {
  std::vector<const Role*> roles{&start};
  StringMap<bool, std::string_view> seen;
  for (std::size_t i = 0; i < roles.size(); ++i) {
    step(*roles[i], [&](const Role* next) {
      if (next->meta.name != start.meta.name && seen.emplace(next->meta.name, true).second) {
        roles.push_back(next);
      }
    });
  }
  return roles;
}

}  // namespace

const Role* RbacWith::role(const ObjectRef& ref) const {
  return ref == target_ ? version_.role : RbacView::role(ref);
}

std::vector<const Binding*> RbacWith::bindings_of(const User& user, std::string_view ns) const {
  auto bindings = RbacView::bindings_of(user, ns);
  std::erase_if(bindings, [&](const Binding* binding) { return binding->ref() == target_; });
  if (version_.binding != nullptr && (target_.ns.empty() || target_.ns == ns) &&
      applies_to(*version_.binding, user)) {
    bindings.push_back(version_.binding);
  }
  return bindings;
}

std::vector<const Role*> RbacWith::selected_by(Selector selector) const {
  auto roles = RbacView::selected_by(selector);
  std::erase_if(roles, [&](const Role* role) { return role->ref() == target_; });
  if (target_.kind == Kind::ClusterRole && version_.role != nullptr &&
      matches(selector, version_.role->labels)) {
    roles.push_back(version_.role);
  }
  return roles;
}

std::vector<Holding> holdings(const Rbac& rbac, const User& user, std::string_view ns) {
  const auto bindings = rbac.bindings_of(user, ns);
  std::vector<Holding> held;
  held.reserve(bindings.size());
  for (const Binding* binding : bindings) {
    held.push_back({binding, rbac.role(binding->role)});
  }
  return held;
}

Permissions stored_permissions(std::span<const Holding> held) {
  Permissions permissions;
  for (const Holding& holding : held) {
    if (holding.role != nullptr) {
      permissions.add(holding.role->index());
    }
  }
  return permissions;
}

Permissions settled_permissions(std::span<const Holding> held, const Rbac& rbac) {
  Permissions permissions;
  for (const Holding& holding : held) {
    if (holding.role != nullptr) {
      for (const Role* source : sources_of(*holding.role, rbac)) {
        permissions.add(source->index());
      }
    }
  }
  return permissions;
}

bool allows(const Permissions& held, const Access& access) {
  const KindInfo& kind = info(access.object.kind);
  return held.covers(Rule{.api_groups = {&kind.group, 1},
                          .resources = {&kind.resource, 1},
                          .resource_names = {&access.object.name, 1},
                          .verbs = {&access.verb, 1}});
}

std::string aggregation_label(std::string_view stock_role) {
  return std::string(rbac_group).append("/aggregate-to-").append(stock_role);
}

std::vector<const Role*> sources_of(const Role& role, const Rbac& rbac) {
  auto roles = closure(role, [&](const Role& aggregator, const auto& visit) {
    for (const Selector selector : aggregator.aggregates) {
      std::ranges::for_each(rbac.selected_by(selector), visit);
    }
  });
  std::erase_if(roles, [](const Role* each) { return !each->aggregates.empty(); });
  std::ranges::sort(roles, {}, [](const Role* each) { return each->meta.name; });
  return roles;
}

std::vector<const Role*> roles_reached_by(const Role& role, const Rbac& rbac) {
  if (!role.meta.ns.empty()) {
    return {&role};
  }
  const auto aggregators = rbac.aggregators();
  return closure(role, [&](const Role& source, const auto& visit) {
    for (const Role* aggregator : aggregators) {
      if (selects(*aggregator, source)) {
        visit(aggregator);
      }
    }
  });
}

}  // namespace portcullis
