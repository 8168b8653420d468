#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "portcullis/coverage.hpp"
#include "portcullis/objects.hpp"
#include "portcullis/review.hpp"
#include "portcullis/subjects.hpp"

namespace portcullis {

/// One request on the RBAC API, as an authorizer sees it.
struct Access {
  std::string_view verb;
  ObjectRef object;
};

/// A cluster's roles and bindings. Results are in no particular order, and live as long as this.
class Rbac {
 public:
  virtual ~Rbac() = default;

  [[nodiscard]] virtual const Role* role(const ObjectRef& ref) const = 0;
  /// The role, if it exists; while writes to it are pending, each version that it may be in.
  [[nodiscard]] virtual std::vector<const Role*> versions_of(const ObjectRef& role) const = 0;
  /// The ClusterRoleBindings, and the RoleBindings in `ns`, that apply to `user`.
  [[nodiscard]] virtual std::vector<const Binding*> bindings_of(const User& user,
                                                                std::string_view ns) const = 0;
  [[nodiscard]] virtual std::vector<const Binding*> bindings_to(const ObjectRef& role) const = 0;
  /// The ClusterRoles that have an aggregation rule.
  [[nodiscard]] virtual std::vector<const Role*> aggregators() const = 0;
  [[nodiscard]] virtual std::vector<const Role*> selected_by(Selector selector) const = 0;

  /// The bindings, in any scope, that name `subject` itself rather than one of its groups.
  [[nodiscard]] virtual std::vector<const Binding*> bindings_naming(
      const Subject& subject) const = 0;
  /// The RoleBindings in `ns`, or the ClusterRoleBindings.
  [[nodiscard]] virtual std::vector<const Binding*> bindings_in(std::string_view ns) const = 0;
  /// The bindings outside `ns` that name one of its service accounts, or their group. Without `ns`,
  /// those of every namespace, with repeats.
  [[nodiscard]] virtual std::vector<const Binding*> bindings_leaving(std::string_view ns) const = 0;
  /// The roles that single out `aim` to be bound, escalated or acted as. The aim is a ClusterRole,
  /// the Roles of a namespace (with no name), or an identity (of the kind Other).
  [[nodiscard]] virtual std::vector<const Role*> roles_aimed_at(const ObjectRef& aim) const = 0;

  /// These two cost as much as the cluster is large: keep them off the path of ordinary writes.
  [[nodiscard]] virtual std::vector<std::string_view> namespaces() const = 0;
  [[nodiscard]] virtual std::vector<const Role*> roles_in(std::string_view ns) const = 0;

  /// Whether the API server has said that `user` has this access, perhaps by another authorizer.
  [[nodiscard]] virtual bool authorizes(const User& user, const Access& access) const = 0;
};

/// Passes every call on; the base of views that change a few answers.
class RbacView : public Rbac {
 public:
  explicit RbacView(const Rbac& base) : base_(&base) {}

  [[nodiscard]] const Role* role(const ObjectRef& ref) const override { return base_->role(ref); }
  [[nodiscard]] std::vector<const Role*> versions_of(const ObjectRef& role) const override {
    return base_->versions_of(role);
  }
  [[nodiscard]] std::vector<const Binding*> bindings_of(const User& user,
                                                        std::string_view ns) const override {
    return base_->bindings_of(user, ns);
  }
  [[nodiscard]] std::vector<const Binding*> bindings_to(const ObjectRef& role) const override {
    return base_->bindings_to(role);
  }
  [[nodiscard]] std::vector<const Role*> aggregators() const override {
    return base_->aggregators();
  }
  [[nodiscard]] std::vector<const Role*> selected_by(Selector selector) const override {
    return base_->selected_by(selector);
  }
  [[nodiscard]] std::vector<const Binding*> bindings_naming(const Subject& subject) const override {
    return base_->bindings_naming(subject);
  }
  [[nodiscard]] std::vector<const Binding*> bindings_in(std::string_view ns) const override {
    return base_->bindings_in(ns);
  }
  [[nodiscard]] std::vector<const Binding*> bindings_leaving(std::string_view ns) const override {
    return base_->bindings_leaving(ns);
  }
  [[nodiscard]] std::vector<const Role*> roles_aimed_at(const ObjectRef& aim) const override {
    return base_->roles_aimed_at(aim);
  }
  [[nodiscard]] std::vector<std::string_view> namespaces() const override {
    return base_->namespaces();
  }
  [[nodiscard]] std::vector<const Role*> roles_in(std::string_view ns) const override {
    return base_->roles_in(ns);
  }
  [[nodiscard]] bool authorizes(const User& user, const Access& access) const override {
    return base_->authorizes(user, access);
  }

 protected:
  [[nodiscard]] const Rbac& base() const { return *base_; }

 private:
  const Rbac* base_;
};

/// RBAC as it would be if `target` were `version`, or were gone if that is empty.
class RbacWith final : public RbacView {
 public:
  RbacWith(const Rbac& base, const ObjectRef& target, const Object& version)
      : RbacView(base), target_(target), version_(version) {}

  [[nodiscard]] const Object& version() const { return version_; }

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
  [[nodiscard]] std::vector<const Role*> roles_in(std::string_view ns) const override;

 private:
  /// `found` without the target, and with `version` if that exists and `belongs`.
  template <typename T, typename Predicate>
  std::vector<const T*> amended(std::vector<const T*> found, const T* version,
                                const Predicate& belongs) const;

  ObjectRef target_;
  Object version_;
};

/// The namespace of a service account, or of the group of a namespace's accounts; otherwise empty.
std::string_view home_of(const Subject& subject);

/// A binding that applies to a user, and its role, which is null if it does not exist.
struct Holding {
  const Binding* binding;
  const Role* role;
};

std::vector<Holding> holdings(const Rbac& rbac, const User& user, std::string_view ns);

/// What the roles' stored rules grant now. This is what the API server goes by.
Permissions stored_permissions(std::span<const Holding> held);
/// What the roles grant once the aggregation controller has caught up.
Permissions settled_permissions(std::span<const Holding> held, const Rbac& rbac);

/// Whether `held` lets its holder make the request.
bool allows(const Permissions& held, const Access& access);

/// Marks the roles that Kubernetes itself creates and restores.
inline constexpr std::string_view bootstrapping_label = "kubernetes.io/bootstrapping";
/// The label that, set to "true", aggregates a ClusterRole into `view`, `edit` or `admin`.
std::string aggregation_label(std::string_view stock_role);

/// The roles whose rules `role` is sure to have in the end: itself, or the ones without an
/// aggregation rule that it aggregates, however deep.
std::vector<const Role*> sources_of(const Role& role, const Rbac& rbac);
/// The roles that `role`'s rules end up in: itself first, then those that aggregate it.
std::vector<const Role*> roles_reached_by(const Role& role, const Rbac& rbac);

}  // namespace portcullis
