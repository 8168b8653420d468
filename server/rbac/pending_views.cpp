#include "rbac/pending_views.hpp"

namespace portcullis {
namespace {

bool has_version(PendingVersions pending, const ObjectRef& ref) {
  WorkBudget::spend(4 * pending.size());
  return std::ranges::any_of(pending, [&](const RbacStore& each) { return each.contains(ref); });
}

}  // namespace

template <typename LookUp>
auto RbacAtMost::joined(const LookUp& look_up) const {
  auto objects = look_up(base());
  for (const auto* stored : objects) {
    if (has_version(pending_, stored->ref())) {
      met_.push_back(stored->ref());
    }
  }
  for (const RbacStore& versions : pending_) {
    for (const auto* version : look_up(versions)) {
      objects.push_back(version);
      met_.push_back(version->ref());
    }
  }
  return objects;
}

const Role* RbacAtMost::role(const ObjectRef& ref) const {
  if (!has_version(pending_, ref)) {
    return base().role(ref);
  }
  return versions_of(ref).back();
}

std::vector<const Role*> RbacAtMost::versions_of(const ObjectRef& role) const {
  return joined([&](const Rbac& in) { return in.versions_of(role); });
}

std::vector<const Binding*> RbacAtMost::bindings_of(const User& user, std::string_view ns) const {
  return joined([&](const Rbac& in) { return in.bindings_of(user, ns); });
}

std::vector<const Binding*> RbacAtMost::bindings_to(const ObjectRef& role) const {
  return joined([&](const Rbac& in) { return in.bindings_to(role); });
}

std::vector<const Role*> RbacAtMost::aggregators() const {
  return joined([](const Rbac& in) { return in.aggregators(); });
}

std::vector<const Role*> RbacAtMost::selected_by(Selector selector) const {
  return joined([&](const Rbac& in) { return in.selected_by(selector); });
}

std::vector<const Binding*> RbacAtMost::bindings_naming(const Subject& subject) const {
  return joined([&](const Rbac& in) { return in.bindings_naming(subject); });
}

std::vector<const Binding*> RbacAtMost::bindings_in(std::string_view ns) const {
  return joined([&](const Rbac& in) { return in.bindings_in(ns); });
}

std::vector<const Binding*> RbacAtMost::bindings_leaving(std::string_view ns) const {
  return joined([&](const Rbac& in) { return in.bindings_leaving(ns); });
}

std::vector<const Role*> RbacAtMost::roles_aimed_at(const ObjectRef& aim) const {
  return joined([&](const Rbac& in) { return in.roles_aimed_at(aim); });
}

std::vector<const Role*> RbacAtMost::roles_in(std::string_view ns) const {
  return joined([&](const Rbac& in) { return in.roles_in(ns); });
}

template <typename T>
std::vector<const T*> RbacAtLeast::certain(std::vector<const T*> objects) const {
  std::erase_if(objects, [this](const T* each) { return has_version(pending_, each->ref()); });
  return objects;
}

const Role* RbacAtLeast::role(const ObjectRef& ref) const {
  return has_version(pending_, ref) ? nullptr : base().role(ref);
}

std::vector<const Role*> RbacAtLeast::versions_of(const ObjectRef& role) const {
  return certain(base().versions_of(role));
}

std::vector<const Binding*> RbacAtLeast::bindings_of(const User& user, std::string_view ns) const {
  return certain(base().bindings_of(user, ns));
}

std::vector<const Binding*> RbacAtLeast::bindings_to(const ObjectRef& role) const {
  return certain(base().bindings_to(role));
}

std::vector<const Role*> RbacAtLeast::aggregators() const { return certain(base().aggregators()); }

std::vector<const Role*> RbacAtLeast::selected_by(Selector selector) const {
  return certain(base().selected_by(selector));
}

std::vector<const Binding*> RbacAtLeast::bindings_naming(const Subject& subject) const {
  return certain(base().bindings_naming(subject));
}

std::vector<const Binding*> RbacAtLeast::bindings_in(std::string_view ns) const {
  return certain(base().bindings_in(ns));
}

std::vector<const Binding*> RbacAtLeast::bindings_leaving(std::string_view ns) const {
  return certain(base().bindings_leaving(ns));
}

std::vector<const Role*> RbacAtLeast::roles_aimed_at(const ObjectRef& aim) const {
  return certain(base().roles_aimed_at(aim));
}

std::vector<const Role*> RbacAtLeast::roles_in(std::string_view ns) const {
  return certain(base().roles_in(ns));
}

}  // namespace portcullis
