#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "portcullis/rbac.hpp"
#include "rbac/persistent_map.hpp"

namespace portcullis {

/// A role or a binding that owns its text.
struct StoredObject {
  std::shared_ptr<const Role> role{};
  std::shared_ptr<const Binding> binding{};

  explicit operator bool() const { return role || binding; }
  [[nodiscard]] const Metadata& meta() const { return role ? role->meta : binding->meta; }
  [[nodiscard]] ObjectRef ref() const { return role ? role->ref() : binding->ref(); }
  [[nodiscard]] Object view() const { return {.role = role.get(), .binding = binding.get()}; }
};

/// Roles and bindings, indexed so that no look-up grows with the cluster. It is a value: a copy
/// costs nothing, and one change costs in proportion to that object alone.
class RbacStore final : public Rbac {
 public:
  void put(const StoredObject& object);
  void erase(const ObjectRef& ref);
  /// Makes `objects` the only ones of `kind` in `ns`, or in any namespace if that is not given.
  void replace(Kind kind, std::optional<std::string_view> ns,
               std::span<const StoredObject> objects);
  /// Does for files what a control plane would: adds the stock roles, which files seldom include,
  /// and fills in aggregated ClusterRoles.
  void settle();

  [[nodiscard]] bool empty() const;
  [[nodiscard]] bool contains(const ObjectRef& ref) const;
  /// Empty if there is no such object. This and `list` leave assumed roles out.
  [[nodiscard]] StoredObject find(const ObjectRef& ref) const;
  /// The objects of `kind` in `ns`, or in any namespace if that is not given.
  [[nodiscard]] std::vector<StoredObject> list(Kind kind,
                                               std::optional<std::string_view> ns = {}) const;

  [[nodiscard]] const Role* role(const ObjectRef& ref) const override;
  [[nodiscard]] std::vector<const Role*> versions_of(const ObjectRef& role) const override;
  [[nodiscard]] std::vector<const Binding*> bindings_of(const User& user,
                                                        std::string_view ns) const override;
  [[nodiscard]] std::vector<const Binding*> bindings_to(const ObjectRef& role) const override;
  [[nodiscard]] std::vector<const Role*> aggregators() const override;
  [[nodiscard]] std::vector<const Role*> selected_by(Selector selector) const override;
  [[nodiscard]] std::vector<const Binding*> bindings_naming(const Subject& subject) const override;
  [[nodiscard]] std::vector<const Binding*> bindings_in(std::string_view ns) const override;
  [[nodiscard]] std::vector<const Binding*> bindings_leaving(std::string_view ns) const override;
  [[nodiscard]] std::vector<const Role*> roles_aimed_at(const ObjectRef& aim) const override;
  [[nodiscard]] std::vector<std::string_view> namespaces() const override;
  [[nodiscard]] std::vector<const Role*> roles_in(std::string_view ns) const override;
  [[nodiscard]] bool authorizes(const User& /*user*/, const Access& /*access*/) const override {
    return false;
  }

 private:
  /// From a key to the objects that have it. The objects are owned by the Scope that lists them.
  template <typename T>
  using Index = PersistentMap<ObjectSet<T>>;

  struct Scope {
    NamedObjects<Role> roles;
    NamedObjects<Binding> bindings;
    Index<Binding> by_user;
    Index<Binding> by_group;
    /// By the name of a role in this scope; a ClusterRole's bindings come from every namespace.
    Index<Binding> by_role;
  };

  [[nodiscard]] const Scope& scope(std::string_view ns) const;
  [[nodiscard]] StoredObject find_even_assumed(const ObjectRef& ref) const;
  Scope& edit_scope(std::string_view ns);
  void index(const Role& role, bool present);
  void index(const Binding& binding, bool present);

  Scope cluster_;
  PersistentMap<Scope> namespaces_;
  Index<Role> cluster_roles_by_label_;
  ObjectSet<Role> aggregators_;
  /// RoleBindings by subject, less those in the subject's own namespace, which its Scope has.
  Index<Binding> by_visiting_user_;
  Index<Binding> by_visiting_group_;
  Index<Binding> by_namespace_left_;
  Index<Role> roles_by_aim_;
};

}  // namespace portcullis
