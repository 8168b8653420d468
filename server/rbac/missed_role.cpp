#include "rbac/missed_role.hpp"

#include <fmt/format.h>

#include <array>

#include "rbac/advice.hpp"

namespace portcullis {
namespace {

constexpr std::string_view authentication_reader = "extension-apiserver-authentication-reader";

/// The ClusterRoles of Kubernetes' own that people bind.
constexpr auto stock_cluster_roles = std::to_array<std::string_view>(
    {"cluster-admin", "admin", "edit", "view", "system:auth-delegator", "system:basic-user",
     "system:discovery", "system:kube-scheduler", "system:kubelet-api-admin", "system:monitoring",
     "system:node-bootstrapper", "system:node-proxier", "system:persistent-volume-provisioner",
     "system:public-info-viewer", "system:service-account-issuer-discovery",
     "system:volume-scheduler"});

/// Whether the cluster may well have it, though no file does.
bool is_platforms_role(const ObjectRef& role) {
  static constexpr auto prefixes = std::to_array<std::string_view>(
      {"system:", "eks:", "gce:", "aks-", "kubeadm:", "cluster-monitoring-", "registry-"});
  static constexpr auto openshifts = std::to_array<std::string_view>(
      {"basic-user", "cluster-debugger", "cluster-reader", "cluster-status", "monitoring-edit",
       "monitoring-rules-edit", "monitoring-rules-view", "self-access-reviewer", "self-provisioner",
       "storage-admin", "sudoer"});
  if (role.kind == Kind::Role) {
    return role.ns == "kube-system" &&
           (role.name == authentication_reader || role.name.starts_with("system:"));
  }
  return contains(openshifts, role.name) ||
         std::ranges::any_of(prefixes, [&](auto prefix) { return role.name.starts_with(prefix); });
}

/// Whether `binding` plainly meant the role `name`, which is near its roleRef. A prefix may be a
/// release's, which the binding then has too, or may make another role: "secret-reader" is no
/// spelling of "reader".
bool is_plainly_meant(std::string_view name, const Binding& binding) {
  std::string_view longer = stem_of(name);
  std::string_view shorter = stem_of(binding.role.name);
  if (longer.size() < shorter.size()) {
    std::swap(longer, shorter);
  }
  return !is_prefixed(longer, shorter) ||
         binding.meta.name.starts_with(longer.substr(0, longer.size() - shorter.size()));
}

Fix correct_role(const Binding& binding, const ObjectRef& meant, bool certain) {
  const bool by_kind = meant.kind != binding.role.kind;
  const std::string_view field = by_kind ? "roleRef.kind" : "roleRef.name";
  const std::string_view value = by_kind ? info(meant.kind).name : meant.name;
  Fix fix{.advice = fmt::format("Set {} to {}", field, quote(value)),
          .certain = certain && meant.name != "cluster-admin"};
  fix.edits.push_back(Edit::replace(binding.ref(), std::string(field), std::string(value)));
  return fix;
}

NearMiss role_miss(const Binding& binding, std::string_view near, Fix fix) {
  return {"roleRef", fmt::format("{} does not exist, but {}", describe(binding.role), near),
          std::move(fix)};
}

RoleMeant unbound_role(const Binding& binding, const Role& role, bool certain) {
  const std::string near = fmt::format("{} does, and nothing binds it", describe(role.ref()));
  Fix fix;
  if (role.meta.ns.empty() || role.meta.ns == binding.meta.ns) {
    fix = correct_role(binding, role.ref(),
                       certain && is_plainly_meant(role.meta.name, binding) &&
                           !is_administrative(role.rules, binding.meta.ns));
  } else if (binding.meta.ns.empty()) {
    fix.advice = fmt::format("Make this a RoleBinding to that Role, in namespace {}",
                             printable(role.meta.ns));
  } else {
    fix.advice = "Put the RoleBinding and its Role in the same namespace";
  }
  return {&role, role_miss(binding, near, std::move(fix))};
}

/// The roles of the same name that a binding would find if its kind or namespace were another.
std::vector<const Role*> namesakes(const Binding& binding, const Rbac& rbac) {
  std::vector roles{rbac.role({Kind::ClusterRole, "", binding.role.name}),
                    rbac.role({Kind::Role, binding.meta.ns, binding.role.name})};
  for (const Subject& subject : binding.subjects) {
    if (const Account account(subject.name); account) {
      roles.push_back(rbac.role({Kind::Role, account.ns, binding.role.name}));
    }
  }
  std::erase(roles, nullptr);
  return roles;
}

bool grants_any(const Role& role, Rules wanted) {
  const Permissions granted(role.rules);
  return std::ranges::any_of(wanted, [&](const Rule& rule) { return granted.covers(rule); });
}

}  // namespace

bool is_unbound(const Role& role, const Rbac& rbac) {
  const auto aggregated = [](const Label& label) {
    return label.key.find("aggregate") != std::string_view::npos;
  };
  return !role.assumed && !find_label(role.labels, bootstrapping_label) &&
         std::ranges::none_of(role.labels, aggregated) && rbac.bindings_to(role.ref()).empty();
}

std::optional<NearMiss> misnamed_stock_role(const Binding& binding, const Rbac& rbac) {
  const ObjectRef& role = binding.role;
  if (rbac.role(role) != nullptr) {
    return std::nullopt;
  }
  if (role.name == authentication_reader && role.ns != "kube-system") {
    return role_miss(binding, "Kubernetes has a Role of that name in kube-system",
                     {"Make this a RoleBinding to that Role, in namespace kube-system"});
  }
  for (const std::string_view stock : stock_cluster_roles) {
    // "viewer" and "admins" may well be roles of their own.
    const bool near = role.kind == Kind::Role
                          ? role.name == stock
                          : role.name != stock && nearest(role.name, {&stock, 1}) &&
                                (letters_of(role.name) == letters_of(stock) ||
                                 (stock.starts_with("system:") && is_typo(role.name, stock)));
    if (near) {
      const ObjectRef meant{Kind::ClusterRole, "", stock};
      // A Role called "admin" may be in a file that was not given.
      return role_miss(
          binding, fmt::format("{} is one of Kubernetes' own", describe(meant)),
          correct_role(binding, meant, role.kind != Kind::Role || stock.starts_with("system:")));
    }
  }
  return std::nullopt;
}

std::optional<RoleMeant> role_meant(const Binding& binding, const Rbac& rbac, Rules wanted) {
  for (const Role* role : namesakes(binding, rbac)) {
    if (is_unbound(*role, rbac)) {
      return unbound_role(binding, *role, true);
    }
    if (grants_any(*role, wanted) && (role->meta.ns.empty() || role->meta.ns == binding.meta.ns)) {
      return RoleMeant{role, role_miss(binding, describe(role->ref()) + " does",
                                       correct_role(binding, role->ref(), false))};
    }
  }
  if (is_platforms_role(binding.role)) {
    return std::nullopt;
  }
  std::vector<const Role*> alike;
  std::vector<const Role*> fitting;
  for (const Role* role : rbac.roles_in(binding.role.ns)) {
    const bool is_alike = is_near_name(role->meta.name, binding.role.name);
    const bool fits =
        wanted.empty() ? role->meta.name == binding.meta.name : grants_any(*role, wanted);
    if ((is_alike || fits) && is_unbound(*role, rbac)) {
      (is_alike ? alike : fitting).push_back(role);
    }
  }
  if (!alike.empty()) {
    return unbound_role(binding, **std::ranges::min_element(alike, {}, &Role::ref),
                        alike.size() == 1);
  }
  return fitting.size() == 1 ? std::optional(unbound_role(binding, *fitting.front(), false))
                             : std::nullopt;
}

}  // namespace portcullis
