#include "rbac/near_miss.hpp"

#include <fmt/format.h>

#include <array>
#include <cctype>

#include "portcullis/discovery.hpp"
#include "portcullis/inventory.hpp"
#include "rbac/advice.hpp"
#include "rbac/misspelling.hpp"

namespace portcullis {
namespace {

/// Bounds each search among accounts or workloads, so that a bundle's cost follows its size.
constexpr std::size_t most_candidates = 500;

constexpr std::string_view accounts_group = "system:serviceaccounts:";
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

std::string letters_of(std::string_view name) {
  std::string letters = lowercase(name);
  std::erase_if(letters, [](unsigned char c) { return std::ispunct(c) != 0; });
  return letters;
}

/// One letter wrong or two swapped in a word, and not in a number or the "a" of "team-a".
bool is_typo(std::string_view left, std::string_view right) {
  constexpr std::size_t shortest_word = 5;
  if (!is_slip_for(left, right)) {
    return false;
  }
  const auto at = static_cast<std::size_t>(std::ranges::mismatch(left, right).in1 - left.begin());
  const auto word_at = [&](std::string_view name) {
    const std::size_t start = at == 0 ? 0 : name.find_last_of("-:.", at - 1) + 1;
    return name.substr(start, name.find_first_of("-:.", at) - start);
  };
  const std::string_view longer = word_at(left.size() > right.size() ? left : right);
  return longer.size() >= shortest_word &&
         longer.find_first_of("0123456789") == std::string_view::npos;
}

bool is_slip(std::string_view left, std::string_view right) {
  return letters_of(left) == letters_of(right) || is_typo(left, right);
}

/// Without a last word that says only what kind of object it is.
std::string_view stem_of(std::string_view name) {
  for (const std::string_view suffix : {"-cluster-role", "-clusterrole", "-role",
                                        "-service-account", "-serviceaccount", "-account", "-sa"}) {
    if (name.ends_with(suffix)) {
      return name.substr(0, name.size() - suffix.size());
    }
  }
  return name;
}

bool is_prefixed(std::string_view longer, std::string_view name) {
  return longer.size() > name.size() && longer.ends_with(name) &&
         longer[longer.size() - name.size() - 1] == '-';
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

bool is_namespace_name(std::string_view name) {
  return std::ranges::all_of(
      name, [](char c) { return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '-'; });
}

/// Whether a binding that applies wherever `binding` does gives `user` the same role.
bool has_role_of(const Binding& binding, std::string_view user, const Rbac& rbac) {
  return std::ranges::any_of(rbac.bindings_of({.name = user}, binding.meta.ns),
                             [&](const Binding* held) { return held->role == binding.role; });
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

/// Those of `verbs` that no RoleBinding grants on `resource`. One does reach its own namespace,
/// and verbs such as `use` and `bind`.
std::vector<std::string_view> cluster_wide_verbs(const ApiGroup* group, std::string_view resource,
                                                 Names verbs) {
  const std::string_view parent = take_until(resource, '/');
  const ApiResource* const known = group == nullptr ? nullptr : find_in(group->resources, parent);
  std::vector<std::string_view> found;
  if (known == nullptr || known->namespaced) {
    return found;
  }
  for (const std::string_view verb :
       {"get", "list", "watch", "create", "update", "patch", "delete"}) {
    const bool on_collection = verb == "list" || verb == "watch" || verb == "create";
    if ((contains(verbs, verb) || contains(verbs, "*")) &&
        (on_collection || parent != "namespaces")) {
      found.push_back(verb);
    }
  }
  return found;
}

/// For a subject that is a `default` account: the one account that runs in its place with no role.
std::optional<NearMiss> default_left_behind(const Binding& binding, std::size_t index,
                                            const Rbac& rbac, const Inventory& inventory) {
  const Account named(binding.subjects[index].name);
  std::vector<std::string> candidates;
  for (const std::string_view name : inventory.accounts_in(named.ns, most_candidates)) {
    std::string user = account_user(named.ns, name);
    if (replaces_default(Account(user), inventory) &&
        rbac.bindings_of({.name = user}, named.ns).empty()) {
      candidates.push_back(std::move(user));
    }
  }
  if (candidates.size() != 1) {
    return std::nullopt;
  }
  return NearMiss{
      indexed("subjects", index),
      fmt::format("nothing in these files runs as {}, and {}, which is in use, has no role",
                  named.described(), Account(candidates.front()).described()),
      correct_subject(binding, index, SubjectSlip::Name, candidates.front())};
}

}  // namespace

Account::Account(std::string_view user) : ns(service_account_namespace(user)) {
  if (!ns.empty()) {
    name = user.substr(std::min(user.size(), service_account_prefix.size() + ns.size() + 1));
  }
}

std::string Account::described() const {
  return fmt::format("ServiceAccount {}/{}", printable(ns), printable(name));
}

std::string account_user(std::string_view ns, std::string_view name) {
  return fmt::format("{}{}:{}", service_account_prefix, ns, name);
}

bool is_near_name(std::string_view left, std::string_view right) {
  left = stem_of(left);
  right = stem_of(right);
  return is_prefixed(left, right) || is_prefixed(right, left) || is_slip(left, right);
}

bool is_unbound(const Role& role, const Rbac& rbac) {
  const auto aggregated = [](const Label& label) {
    return label.key.find("aggregate") != std::string_view::npos;
  };
  return !role.assumed && !find_label(role.labels, bootstrapping_label) &&
         std::ranges::none_of(role.labels, aggregated) && rbac.bindings_to(role.ref()).empty();
}

SubjectSlip slip_between(const Subject& subject, const User& user) {
  const Account named(subject.name);
  const Account meant(user.name);
  if (subject.is_group) {
    return subject.name == user.name ? SubjectSlip::Kind : SubjectSlip::None;
  }
  if (subject.name == user.name) {
    return SubjectSlip::None;
  }
  if (named && meant) {
    if (named.name == meant.name) {
      return SubjectSlip::Namespace;
    }
    return named.ns == meant.ns && is_near_name(named.name, meant.name) ? SubjectSlip::Name
                                                                        : SubjectSlip::None;
  }
  if (meant || named) {
    const bool alike = meant ? subject.name == meant.name : named.name == user.name;
    return alike ? SubjectSlip::Kind : SubjectSlip::None;
  }
  // An identity provider's prefix, as in "oidc:ann" or "https://issuer#ann", is part of the name.
  const bool alike = lowercase(subject.name) == lowercase(user.name) ||
                     subject.name == user.name.substr(user.name.find_last_of(":#") + 1);
  return alike ? SubjectSlip::Name : SubjectSlip::None;
}

Fix correct_subject(const Binding& binding, std::size_t index, SubjectSlip slip,
                    std::string_view user) {
  const std::string subject = indexed("subjects", index);
  const Account account(user);
  if (slip == SubjectSlip::Kind) {
    return {account ? fmt::format("Write {} as {{kind: ServiceAccount, namespace: {}, name: {}}}",
                                  subject, quote(account.ns), quote(account.name))
                    : fmt::format("Write {} as {{kind: User, name: {}}}", subject, quote(user))};
  }
  std::string field = subject + (slip == SubjectSlip::Namespace ? ".namespace" : ".name");
  const std::string_view name = account ? account.name : user;
  const std::string_view value = slip == SubjectSlip::Namespace ? account.ns : name;
  Fix fix{fmt::format("Set {} to {}", field, quote(value))};
  fix.edits.push_back(Edit::replace(binding.ref(), std::move(field), std::string(value)));
  return fix;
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

std::optional<NearMiss> impossible_subject(const Binding& binding, std::size_t index) {
  const Subject& subject = binding.subjects[index];
  if (!subject.name.starts_with("system:")) {
    return std::nullopt;
  }
  const auto miss = [&](std::string problem, Fix fix) {
    return NearMiss{indexed("subjects", index), std::move(problem), std::move(fix)};
  };
  const Account account(subject.name);
  if (account && subject.is_group) {
    return miss(fmt::format("no group is called {}: that is the user name of {}",
                            printable(subject.name), account.described()),
                correct_subject(binding, index, SubjectSlip::Kind, subject.name));
  }
  if (account && !is_namespace_name(account.ns)) {
    return miss(fmt::format("no namespace can be called \"{}\"", printable(account.ns)),
                {fmt::format("Write the namespace of the account {} in its place",
                             printable(account.name))});
  }
  if (!subject.name.starts_with(accounts_group)) {
    return std::nullopt;
  }
  const std::string name = printable(subject.name);
  const std::string_view rest = subject.name.substr(accounts_group.size());
  if (rest.find(':') != std::string_view::npos) {
    const std::string user = fmt::format("{}{}", service_account_prefix, rest);
    return miss(fmt::format("nobody is called {}, but {} is {}", name, Account(user).described(),
                            printable(user)),
                correct_subject(binding, index, SubjectSlip::Kind, user));
  }
  if (!subject.is_group) {
    return miss(fmt::format("no user is called {}: that is a group", name),
                {"Name the one ServiceAccount that needs the role, or write kind: Group for all "
                 "in that namespace"});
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

bool replaces_default(const Account& account, const Inventory& inventory) {
  return inventory.is_in_use(account.ns, account.name) &&
         !inventory.is_in_use(account.ns, "default");
}

std::optional<NearMiss> account_meant(const Binding& binding, std::size_t index, const Rbac& rbac,
                                      const Inventory& inventory) {
  const Subject& subject = binding.subjects[index];
  const Account named(subject.name);
  const std::string_view name = named ? named.name : subject.name;
  // Every namespace has a `default`, and an account with no namespace goes wherever it is applied.
  if (subject.is_group || (named && inventory.has_account(named.ns, name)) ||
      inventory.accounts_without_namespace.contains(name) || name == "default") {
    return std::nullopt;
  }
  std::vector<std::pair<std::string, SubjectSlip>> candidates;
  const auto consider = [&](std::string_view ns, std::string_view account) {
    std::string user = account_user(ns, account);
    const SubjectSlip slip = slip_between(subject, {.name = user});
    if (slip != SubjectSlip::None && !has_role_of(binding, user, rbac)) {
      candidates.emplace_back(std::move(user), slip);
    }
  };
  for (const std::string_view ns : inventory.namespaces_with_account(name, most_candidates)) {
    // A person and an account may share a name, unless the account is left with nothing.
    if (named || rbac.bindings_of({.name = account_user(ns, name)}, ns).empty()) {
      consider(ns, name);
    }
  }
  for (const std::string_view account : inventory.accounts_in(named.ns, most_candidates)) {
    consider(named.ns, account);
  }
  const std::string field = indexed("subjects", index);
  if (!candidates.empty()) {
    const auto& [user, slip] = candidates.front();
    Fix fix = correct_subject(binding, index, slip, user);
    const Role* const role = rbac.role(binding.role);
    // A namespace that the files declare was no slip, and may get its account from elsewhere.
    const bool may_exist =
        slip == SubjectSlip::Namespace && inventory.namespaces.contains(named.ns);
    fix.certain = candidates.size() == 1 && !fix.edits.empty() && !may_exist &&
                  (role == nullptr || !is_administrative(role->rules, binding.meta.ns));
    return NearMiss{field,
                    fmt::format("it names {}, but these files declare {}",
                                named ? named.described() : "User " + printable(name),
                                Account(user).described()),
                    std::move(fix)};
  }
  if (!named || inventory.namespaces.contains(named.ns)) {
    return std::nullopt;
  }
  std::vector<std::string_view> namespaces{"default", "kube-system"};
  for (auto ns = inventory.namespaces.begin();
       ns != inventory.namespaces.end() && namespaces.size() < most_candidates; ++ns) {
    namespaces.emplace_back(*ns);
  }
  const auto meant = std::ranges::find_if(
      namespaces, [&](std::string_view ns) { return ns != named.ns && is_slip(ns, named.ns); });
  if (meant == namespaces.end()) {
    return std::nullopt;
  }
  return NearMiss{
      field,
      fmt::format("it names {}, but the namespace is called {}", named.described(),
                  printable(*meant)),
      correct_subject(binding, index, SubjectSlip::Namespace, account_user(*meant, name))};
}

std::optional<NearMiss> workload_meant(const Binding& binding, std::size_t index, const Rbac& rbac,
                                       const Inventory& inventory) {
  const Subject& subject = binding.subjects[index];
  const Account account(subject.name);
  if (account.name == "default") {
    return default_left_behind(binding, index, rbac, inventory);
  }
  if (!account || !inventory.has_account(account.ns, account.name) ||
      inventory.is_in_use(account.ns, account.name)) {
    return std::nullopt;
  }
  // Of the account's bindings, the first speaks for all.
  if (std::ranges::any_of(rbac.bindings_of({.name = subject.name}, account.ns),
                          [&](const Binding* other) { return other->ref() < binding.ref(); })) {
    return std::nullopt;
  }
  for (const Inventory::Workload* workload :
       inventory.running_as_default(account.ns, most_candidates)) {
    if (is_near_name(workload->name, account.name) ||
        (inventory.workloads.size() == 1 && inventory.service_accounts.size() == 1)) {
      return NearMiss{indexed("subjects", index),
                      fmt::format("nothing runs as {}, and {} runs as default", account.described(),
                                  workload->described()),
                      Fix{fmt::format("Set serviceAccountName: {} in the pod spec of {}",
                                      quote(account.name), workload->described())}};
    }
  }
  return std::nullopt;
}

RuleList beyond_namespaces(Rules rules, const Discovery& discovery) {
  RuleList beyond;
  for (const Rule& rule : rules) {
    if (!rule.non_resource_urls.empty()) {
      beyond.add(rule);
    }
    for (const std::string_view& group : rule.api_groups) {
      for (const std::string_view& resource : rule.resources) {
        const auto verbs = cluster_wide_verbs(discovery.group(group), resource, rule.verbs);
        if (!verbs.empty()) {
          beyond.add(Rule{{&group, 1}, {&resource, 1}, rule.resource_names, {}, verbs});
        }
      }
    }
  }
  return compact(beyond);
}

}  // namespace portcullis
