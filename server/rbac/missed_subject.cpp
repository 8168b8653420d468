#include "rbac/missed_subject.hpp"

#include <fmt/format.h>

#include "portcullis/inventory.hpp"
#include "rbac/advice.hpp"

namespace portcullis {
namespace {

/// Bounds each search among accounts or workloads, so that a bundle's cost follows its size.
constexpr std::size_t most_candidates = 500;

constexpr std::string_view accounts_group = "system:serviceaccounts:";

bool is_namespace_name(std::string_view name) {
  return std::ranges::all_of(
      name, [](char c) { return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '-'; });
}

/// Whether a subject's namespace may be no slip for `meant`. Files often bind an account that
/// something else installs, such as monitoring/prometheus.
bool may_be_real(std::string_view ns, std::string_view meant, const Inventory& inventory) {
  return inventory.namespaces.contains(ns) || (ns != "default" && !is_slip(ns, meant));
}

/// Whether a binding that applies wherever `binding` does gives `user` the same role.
bool has_role_of(const Binding& binding, std::string_view user, const Rbac& rbac) {
  return std::ranges::any_of(rbac.bindings_of({.name = user}, binding.meta.ns),
                             [&](const Binding* held) { return held->role == binding.role; });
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
    const bool may_exist =
        slip == SubjectSlip::Namespace && may_be_real(named.ns, Account(user).ns, inventory);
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

}  // namespace portcullis
