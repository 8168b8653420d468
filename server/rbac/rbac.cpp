#include "portcullis/rbac.hpp"

#include "rbac/powers.hpp"

namespace portcullis {

template <typename T, typename Predicate>
std::vector<const T*> RbacWith::amended(std::vector<const T*> found, const T* version,
                                        const Predicate& belongs) const {
  std::erase_if(found, [this](const T* each) { return each->ref() == target_; });
  if (version != nullptr && belongs(*version)) {
    found.push_back(version);
  }
  return found;
}

const Role* RbacWith::role(const ObjectRef& ref) const {
  return ref == target_ ? version_.role : base().role(ref);
}

std::vector<const Role*> RbacWith::versions_of(const ObjectRef& role) const {
  return amended(base().versions_of(role), version_.role,
                 [&](const Role& /*version*/) { return role == target_; });
}

std::vector<const Binding*> RbacWith::bindings_of(const User& user, std::string_view ns) const {
  return amended(base().bindings_of(user, ns), version_.binding, [&](const Binding& binding) {
    return (target_.ns.empty() || target_.ns == ns) && applies_to(binding, user);
  });
}

std::vector<const Binding*> RbacWith::bindings_to(const ObjectRef& role) const {
  return amended(base().bindings_to(role), version_.binding,
                 [&](const Binding& binding) { return binding.role == role; });
}

std::vector<const Role*> RbacWith::aggregators() const {
  return amended(base().aggregators(), version_.role,
                 [](const Role& role) { return !role.aggregates.empty(); });
}

std::vector<const Role*> RbacWith::selected_by(Selector selector) const {
  return amended(base().selected_by(selector), version_.role, [&](const Role& role) {
    return role.meta.ns.empty() && matches(selector, role.labels);
  });
}

std::vector<const Binding*> RbacWith::bindings_naming(const Subject& subject) const {
  return amended(base().bindings_naming(subject), version_.binding, [&](const Binding& binding) {
    WorkBudget::spend(binding.subjects.size());
    return std::ranges::find(binding.subjects, subject) != binding.subjects.end();
  });
}

std::vector<const Binding*> RbacWith::bindings_in(std::string_view ns) const {
  return amended(base().bindings_in(ns), version_.binding,
                 [&](const Binding& binding) { return binding.meta.ns == ns; });
}

std::vector<const Binding*> RbacWith::bindings_leaving(std::string_view ns) const {
  return amended(base().bindings_leaving(ns), version_.binding, [&](const Binding& binding) {
    WorkBudget::spend(binding.subjects.size());
    return std::ranges::any_of(binding.subjects, [&](const Subject& subject) {
      const std::string_view home = home_of(subject);
      return !home.empty() && home != binding.meta.ns && (ns.empty() || home == ns);
    });
  });
}

std::vector<const Role*> RbacWith::roles_aimed_at(const ObjectRef& aim) const {
  return amended(base().roles_aimed_at(aim), version_.role, [&](const Role& role) {
    const auto aims = aims_of(role);
    return std::ranges::find(aims, aim) != aims.end();
  });
}

std::vector<const Role*> RbacWith::roles_in(std::string_view ns) const {
  return amended(base().roles_in(ns), version_.role,
                 [&](const Role& role) { return role.meta.ns == ns; });
}

std::string_view home_of(const Subject& subject) {
  if (!subject.is_group) {
    return service_account_namespace(subject.name);
  }
  return subject.name.starts_with(namespace_group_prefix)
             ? subject.name.substr(namespace_group_prefix.size())
             : "";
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

}  // namespace portcullis
