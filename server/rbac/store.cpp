#include "rbac/store.hpp"

#include "portcullis/string_map.hpp"
#include "rbac/aggregation.hpp"
#include "rbac/powers.hpp"
#include "rbac/stock_roles.hpp"

namespace portcullis {
namespace {

/// What visiting one indexed object costs the work budget.
constexpr std::uint64_t steps_per_object = 16;

template <typename T>
void set_member(ObjectSet<T>& members, const T& object, bool present) {
  if (present) {
    members.add(object);
  } else {
    members.erase(object);
  }
}

template <typename T>
void set_member(PersistentMap<ObjectSet<T>>& index, std::string_view key, const T& object,
                bool present) {
  ObjectSet<T>& members = index[key];
  set_member(members, object, present);
  if (members.empty()) {
    index.erase(key);
  }
}

template <typename T, typename Objects>
void append(const Objects* objects, std::vector<const T*>& out) {
  if (objects != nullptr) {
    objects->for_each([&](const auto& object) {
      WorkBudget::spend(steps_per_object);
      out.push_back(std::to_address(object));
    });
  }
}

std::string qualified_name(const Metadata& meta) {
  return std::string(meta.ns).append("/").append(meta.name);
}

std::string key_of(const ObjectRef& aim) {
  return std::string(1, static_cast<char>(aim.kind)).append(aim.ns).append(aim.name);
}

/// An aggregated role, with the roles whose text its rules point into.
struct AggregatedRole {
  Role role;
  std::vector<Rule> rules;
  std::vector<std::shared_ptr<const Role>> owners;
};

/// The controller replaces an aggregate's rules with those of the roles that it selects. It leaves
/// them if those bring none, and a cycle hands them back.
bool keeps_own_rules(const Role& role, const Rbac& rbac) {
  const auto tree = AggregationTree::below(role, rbac);
  return tree.has_cycle() ||
         std::ranges::none_of(std::span(tree.roles()).subspan(1), [](const Role* source) {
           return !source->assumed && source->aggregates.empty() && !source->rules.empty();
         });
}

}  // namespace

const RbacStore::Scope& RbacStore::scope(std::string_view ns) const {
  static const Scope none;
  const Scope* const found = ns.empty() ? &cluster_ : namespaces_.find(ns);
  return found == nullptr ? none : *found;
}

RbacStore::Scope& RbacStore::edit_scope(std::string_view ns) {
  return ns.empty() ? cluster_ : namespaces_[ns];
}

void RbacStore::index(const Role& role, bool present) {
  for (const Label& label : role.labels) {
    set_member(cluster_roles_by_label_, label.key, role, present);
  }
  for (const ObjectRef& aim : aims_of(role)) {
    set_member(roles_by_aim_, key_of(aim), role, present);
  }
  if (!role.aggregates.empty()) {
    set_member(aggregators_, role, present);
  }
}

void RbacStore::index(const Binding& binding, bool present) {
  Scope& home = edit_scope(binding.meta.ns);
  for (const Subject& subject : binding.subjects) {
    set_member(subject.is_group ? home.by_group : home.by_user, subject.name, binding, present);
    const std::string_view from = home_of(subject);
    if (from == binding.meta.ns) {
      continue;
    }
    if (!from.empty()) {
      set_member(by_namespace_left_, from, binding, present);
    }
    if (!binding.meta.ns.empty()) {
      set_member(subject.is_group ? by_visiting_group_ : by_visiting_user_, subject.name, binding,
                 present);
    }
  }
  set_member(edit_scope(binding.role.ns).by_role, binding.role.name, binding, present);
}

void RbacStore::put(const StoredObject& object) {
  const ObjectRef ref = object.ref();
  erase(ref);
  if (object.role) {
    edit_scope(ref.ns).roles.add(object.role);
    index(*object.role, true);
  } else {
    edit_scope(ref.ns).bindings.add(object.binding);
    index(*object.binding, true);
  }
}

void RbacStore::erase(const ObjectRef& ref) {
  const StoredObject object = find_even_assumed(ref);
  if (!object) {
    return;
  }
  if (object.role) {
    index(*object.role, false);
    edit_scope(ref.ns).roles.erase(ref.name);
  } else {
    index(*object.binding, false);
    edit_scope(ref.ns).bindings.erase(ref.name);
  }
  if (const Scope& left = scope(ref.ns); left.roles.empty() && left.bindings.empty()) {
    namespaces_.erase(ref.ns);
  }
}

void RbacStore::replace(Kind kind, std::optional<std::string_view> ns,
                        std::span<const StoredObject> objects) {
  StringMap<StoredObject> unlisted;
  for (StoredObject& object : list(kind, ns)) {
    std::string name = qualified_name(object.meta());
    unlisted.emplace(std::move(name), std::move(object));
  }
  for (const StoredObject& object : objects) {
    const auto known = unlisted.find(qualified_name(object.meta()));
    const std::string_view version = object.meta().resource_version;
    if (known == unlisted.end() || version.empty() ||
        known->second.meta().resource_version != version) {
      put(object);
    }
    if (known != unlisted.end()) {
      unlisted.erase(known);
    }
  }
  for (const auto& [name, object] : unlisted) {
    erase(object.ref());
  }
}

void RbacStore::settle() {
  for (const auto& stock : missing_stock_roles(*this)) {
    put({.role = stock});
  }
  const RbacStore before = *this;
  StringMap<bool, std::string_view> keeps;
  for (const Role* aggregator : before.aggregators()) {
    keeps.emplace(aggregator->meta.name, keeps_own_rules(*aggregator, before));
  }
  for (const Role* aggregator : before.aggregators()) {
    auto filled = std::make_shared<AggregatedRole>(AggregatedRole{*aggregator, {}, {}});
    auto sources = AggregationTree::below(*aggregator, before).roles();
    std::ranges::sort(sources, {}, &Role::ref);
    for (const Role* source : sources) {
      filled->owners.push_back(*before.cluster_.roles.find(source->meta.name));
      if (source->aggregates.empty() || keeps.at(source->meta.name)) {
        filled->rules.insert(filled->rules.end(), source->rules.begin(), source->rules.end());
      }
    }
    filled->role.rules = filled->rules;
    put({.role = {filled, &filled->role}});
  }
}

bool RbacStore::empty() const {
  return cluster_.roles.empty() && cluster_.bindings.empty() && namespaces_.empty();
}

bool RbacStore::contains(const ObjectRef& ref) const {
  const Scope& home = scope(ref.ns);
  return is_role(ref.kind) ? home.roles.find(ref.name) != nullptr
                           : home.bindings.find(ref.name) != nullptr;
}

StoredObject RbacStore::find(const ObjectRef& ref) const {
  const StoredObject object = find_even_assumed(ref);
  return object.role && object.role->assumed ? StoredObject() : object;
}

StoredObject RbacStore::find_even_assumed(const ObjectRef& ref) const {
  const Scope& home = scope(ref.ns);
  const auto* const role = is_role(ref.kind) ? home.roles.find(ref.name) : nullptr;
  const auto* const binding = is_binding(ref.kind) ? home.bindings.find(ref.name) : nullptr;
  return {role == nullptr ? nullptr : *role, binding == nullptr ? nullptr : *binding};
}

std::vector<StoredObject> RbacStore::list(Kind kind, std::optional<std::string_view> ns) const {
  std::vector<StoredObject> objects;
  const auto collect = [&](std::string_view /*ns*/, const Scope& from) {
    if (is_role(kind)) {
      from.roles.for_each([&](const auto& role) {
        if (!role->assumed) {
          objects.push_back({.role = role});
        }
      });
    } else {
      from.bindings.for_each([&](const auto& each) { objects.push_back({.binding = each}); });
    }
  };
  if (!info(kind).namespaced) {
    collect("", cluster_);
  } else if (ns) {
    collect(*ns, scope(*ns));
  } else {
    namespaces_.for_each(collect);
  }
  return objects;
}

const Role* RbacStore::role(const ObjectRef& ref) const {
  const auto* const role = is_role(ref.kind) ? scope(ref.ns).roles.find(ref.name) : nullptr;
  return role == nullptr ? nullptr : role->get();
}

std::vector<const Role*> RbacStore::versions_of(const ObjectRef& role) const {
  const Role* const found = this->role(role);
  return found == nullptr ? std::vector<const Role*>() : std::vector{found};
}

std::vector<const Binding*> RbacStore::bindings_of(const User& user, std::string_view ns) const {
  constexpr std::size_t usual_count = 8;
  std::vector<const Binding*> bindings;
  bindings.reserve(usual_count);
  const auto collect = [&](const Scope& from) {
    append(from.by_user.find(user.name), bindings);
    for (const std::string_view group : user.groups) {
      append(from.by_group.find(group), bindings);
    }
  };
  collect(cluster_);
  if (!ns.empty()) {
    collect(scope(ns));
  }
  return bindings;
}

std::vector<const Binding*> RbacStore::bindings_to(const ObjectRef& role) const {
  std::vector<const Binding*> bindings;
  append(scope(role.ns).by_role.find(role.name), bindings);
  return bindings;
}

std::vector<const Role*> RbacStore::aggregators() const {
  std::vector<const Role*> roles;
  append(&aggregators_, roles);
  return roles;
}

std::vector<const Role*> RbacStore::selected_by(Selector selector) const {
  const auto needs_label = std::ranges::find_if(selector, [](const Requirement& requirement) {
    return requirement.op == Requirement::Operator::In ||
           requirement.op == Requirement::Operator::Exists;
  });
  std::vector<const Role*> roles;
  if (needs_label == selector.end()) {
    append(&cluster_.roles, roles);
  } else {
    append(cluster_roles_by_label_.find(needs_label->key), roles);
  }
  std::erase_if(roles, [&](const Role* role) { return !matches(selector, role->labels); });
  return roles;
}

std::vector<const Binding*> RbacStore::bindings_naming(const Subject& subject) const {
  const auto by_name = subject.is_group ? &Scope::by_group : &Scope::by_user;
  std::vector<const Binding*> bindings;
  append((cluster_.*by_name).find(subject.name), bindings);
  if (const std::string_view home = home_of(subject); !home.empty()) {
    append((scope(home).*by_name).find(subject.name), bindings);
  }
  append((subject.is_group ? by_visiting_group_ : by_visiting_user_).find(subject.name), bindings);
  return bindings;
}

std::vector<const Binding*> RbacStore::bindings_in(std::string_view ns) const {
  std::vector<const Binding*> bindings;
  append(&scope(ns).bindings, bindings);
  return bindings;
}

std::vector<const Binding*> RbacStore::bindings_leaving(std::string_view ns) const {
  std::vector<const Binding*> bindings;
  if (ns.empty()) {
    by_namespace_left_.for_each([&](auto, const auto& members) { append(&members, bindings); });
  } else {
    append(by_namespace_left_.find(ns), bindings);
  }
  return bindings;
}

std::vector<const Role*> RbacStore::roles_aimed_at(const ObjectRef& aim) const {
  std::vector<const Role*> roles;
  if (!roles_by_aim_.empty()) {
    append(roles_by_aim_.find(key_of(aim)), roles);
  }
  return roles;
}

std::vector<std::string_view> RbacStore::namespaces() const {
  std::vector<std::string_view> names;
  namespaces_.for_each([&](std::string_view ns, const Scope& /*scope*/) { names.push_back(ns); });
  WorkBudget::spend(steps_per_object * names.size());
  return names;
}

std::vector<const Role*> RbacStore::roles_in(std::string_view ns) const {
  std::vector<const Role*> roles;
  append(&scope(ns).roles, roles);
  return roles;
}

}  // namespace portcullis
