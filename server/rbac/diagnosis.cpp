#include "rbac/diagnosis.hpp"

#include <fmt/format.h>

#include <set>

#include "portcullis/discovery.hpp"
#include "portcullis/inventory.hpp"
#include "rbac/advice.hpp"
#include "rbac/missed_role.hpp"
#include "rbac/missed_subject.hpp"

namespace portcullis {
namespace {

constexpr std::size_t most_causes = 8;
/// How many missing permissions are compared with each rule that the user holds.
constexpr std::size_t most_compared = 200;
constexpr std::size_t most_workloads = 500;

std::string short_name(std::string_view name) {
  return lowercase(name.substr(name.find_last_of(":#") + 1));
}

template <typename T>
std::span<const T> entries(const StringMap<std::vector<T>>& index, std::string_view key) {
  const auto* const found = find_in(index, key);
  return found == nullptr ? std::span<const T>() : *found;
}

std::string described(const Subject& subject) {
  const Account account(subject.name);
  return account && !subject.is_group
             ? account.described()
             : fmt::format("{} {}", subject.is_group ? "Group" : "User", printable(subject.name));
}

bool covers(const Rule& held, const Rule& wanted) { return Permissions({&held, 1}).covers(wanted); }

bool serves(const Discovery& discovery, std::string_view group, std::string_view resource) {
  const ApiGroup* const served = discovery.group(group);
  return served != nullptr && find_in(served->resources, take_until(resource, '/')) != nullptr;
}

/// How `held` comes close to `wanted`, which is one verb on one resource.
std::optional<std::string> near_rule(const Rule& held, const Rule& wanted,
                                     const Discovery& discovery) {
  const std::string_view group = wanted.api_groups.front();
  const std::string_view resource = wanted.resources.front();
  const std::string_view verb = wanted.verbs.front();
  if (!contains(held.verbs, verb) && !contains(held.verbs, "*")) {
    return std::nullopt;
  }
  const auto would_cover = [&](Names Rule::* field) {
    Rule corrected = held;
    corrected.*field = wanted.*field;
    return covers(corrected, wanted);
  };
  if (!held.resource_names.empty() && would_cover(&Rule::resource_names)) {
    return fmt::format("has {} on {} only for its resourceNames, and {}", printable(verb),
                       printable(resource),
                       wanted.resource_names.empty()
                           ? fmt::format("a plain {} names no object", printable(verb))
                           : printable(wanted.resource_names.front()) + " is not among them");
  }
  if (contains(held.resources, resource) && would_cover(&Rule::api_groups)) {
    return fmt::format(
        R"(has {} in the API group "{}", but the request was in "{}")", printable(resource),
        printable(fmt::format("{}", fmt::join(held.api_groups, "\" and \""))), printable(group));
  }
  if (!would_cover(&Rule::resources)) {
    return std::nullopt;
  }
  if (const std::string_view parent = resource.substr(0, resource.find('/'));
      contains(held.resources, parent)) {
    return fmt::format("has {} on {}, which does not include the subresource {}", printable(verb),
                       printable(parent), printable(resource));
  }
  // "networkpolicy" is three edits from its plural.
  constexpr std::size_t long_name = 10;
  const auto misspelt = nearest(resource, held.resources, resource.size() < long_name ? 1 : 3);
  if (misspelt && !serves(discovery, group, *misspelt) && discovery.group(group) != nullptr) {
    return fmt::format(R"(has "{}", but the request was for "{}")", printable(*misspelt),
                       printable(resource));
  }
  return std::nullopt;
}

}  // namespace

/// One diagnosis. Each step looks only at what the steps before it have left missing.
class Diagnoser::Search {
 public:
  Search(const Diagnoser& cluster, const User& user, std::string_view ns, Rules missing)
      : cluster_(cluster),
        rbac_(cluster.rbac_),
        user_(user),
        account_(user.name),
        ns_(ns),
        held_(holdings(rbac_, user, ns)),
        diagnosis_{{}, RuleList(missing)} {
    std::ranges::sort(held_, {}, [](const Holding& holding) { return holding.binding->ref(); });
  }

  Diagnosis run() && {
    check_role_refs();
    check_subjects();
    check_scope();
    check_default_account();
    check_unbound_roles();
    check_held_rules();
    return std::move(diagnosis_);
  }

 private:
  /// The part of what is missing that `role` has, in words; empty if there is none.
  [[nodiscard]] std::string supplied_by(const Role* role) const {
    RuleList common;
    for (const Rule& rule : role == nullptr ? Rules() : role->rules) {
      for (const Rule& missing : diagnosis_.still_missing) {
        intersect(missing, rule, common);
      }
    }
    return describe(compact(common));
  }

  [[nodiscard]] bool is_in_scope(const Binding& binding) const {
    return binding.meta.ns.empty() || binding.meta.ns == ns_;
  }

  void note(MissedGrant cause) {
    if (diagnosis_.causes.size() < most_causes &&
        std::ranges::find(diagnosis_.causes, cause.problem, &MissedGrant::problem) ==
            diagnosis_.causes.end()) {
      diagnosis_.causes.push_back(std::move(cause));
    }
  }

  /// Notes a cause whose advice gives the user `role`, unless that would make an administrator.
  void mend(MissedGrant cause, const Role& role, std::string_view ns) {
    if (is_administrative(role.rules, ns)) {
      cause.advice = "That role is an administrator's, so grant only what is needed instead";
    } else if (diagnosis_.causes.size() < most_causes) {
      diagnosis_.still_missing = Permissions(role.rules).missing(diagnosis_.still_missing);
    }
    note(std::move(cause));
  }

  void check_role_refs() {
    for (const auto& [binding, role] : held_) {
      if (role != nullptr || std::ranges::any_of(binding->subjects, is_crowd)) {
        continue;
      }
      const std::string name = describe(binding->ref());
      const auto cause = [&](const NearMiss& miss) {
        return MissedGrant{fmt::format("{} grants nothing: {}", name, miss.problem),
                           miss.fix.advice + ", in a new binding, since a roleRef cannot change"};
      };
      if (const auto stock = misnamed_stock_role(*binding, rbac_)) {
        note(cause(*stock));
      } else if (const auto meant = role_meant(*binding, rbac_, diagnosis_.still_missing)) {
        if (const std::string supplied = supplied_by(meant->role); !supplied.empty()) {
          MissedGrant found = cause(meant->miss);
          found.problem += ". That role has " + supplied;
          mend(std::move(found), *meant->role, binding->meta.ns);
        }
      } else if (!binding->role.name.starts_with("system:")) {
        note({fmt::format("{} refers to {}, which was not found", name, describe(binding->role)),
              "If that role was meant to grant this, create it"});
      }
    }
  }

  /// Whether the subject is an account in its own right, as in a namespace like the user's.
  [[nodiscard]] bool seems_to_exist(const Account& account) const {
    if (cluster_.inventory_ != nullptr && !cluster_.inventory_->service_accounts.empty()) {
      return cluster_.inventory_->has_account(account.ns, account.name) &&
             !cluster_.inventory_->accounts_without_namespace.contains(account.name);
    }
    return std::ranges::any_of(
               rbac_.bindings_of({.name = account_user(account.ns, account.name)}, account.ns),
               [](const Binding* binding) { return !binding->meta.ns.empty(); }) &&
           account.ns != account_.ns;
  }

  void check_subject(const Mention& mention) {
    const Binding& binding = *mention.binding;
    const Account named(mention.subject().name);
    // A workload is often given an account of its own while its bindings still name `default`.
    const bool left_behind = named.name == "default" && named.ns == account_.ns &&
                             account_.name != "default" && !mention.subject().is_group;
    const SubjectSlip slip =
        left_behind ? SubjectSlip::Name : slip_between(mention.subject(), user_);
    const Role* const role =
        slip == SubjectSlip::None || !is_in_scope(binding) ? nullptr : rbac_.role(binding.role);
    const std::string supplied = supplied_by(role);
    if (supplied.empty()) {
      return;
    }
    MissedGrant cause{
        fmt::format("{} has {}, but {} gives it to {}, not to {}", describe(binding.role), supplied,
                    describe(binding.ref()), described(mention.subject()),
                    described(Subject{.name = user_.name})),
        correct_subject(binding, mention.index, slip, user_.name).advice + " in that binding"};
    if (left_behind &&
        (cluster_.inventory_ == nullptr || !replaces_default(account_, *cluster_.inventory_))) {
      if (!is_administrative(role->rules, binding.meta.ns)) {
        note({std::move(cause.problem),
              "If that binding was meant for the caller, correct its subject and add nothing"});
      }
    } else if (left_behind || slip == SubjectSlip::Kind || !named || !seems_to_exist(named)) {
      mend(std::move(cause), *role, binding.meta.ns);
    } else if (named.name != "default") {
      note(
          {std::move(cause.problem), "If the caller was meant to be that account, run it as that"});
    }
  }

  void check_subjects() {
    for (const Mention& mention : entries(cluster_.by_short_name_, short_name(user_.name))) {
      check_subject(mention);
    }
    for (const Mention& mention : entries(cluster_.by_account_namespace_, account_.ns)) {
      check_subject(mention);
    }
    for (const std::string_view group : user_.groups) {
      for (const Mention& mention : entries(cluster_.by_short_name_, short_name(group))) {
        if (mention.subject() == Subject{.name = group} && is_in_scope(*mention.binding) &&
            !supplied_by(rbac_.role(mention.binding->role)).empty()) {
          note({fmt::format("{} names {}, but that is a group", describe(mention.binding->ref()),
                            described(mention.subject())),
                "If the whole group should have its role, write kind: Group"});
        }
      }
    }
  }

  void check_scope() {
    for (const Mention& mention : entries(cluster_.by_short_name_, short_name(user_.name))) {
      const Binding& binding = *mention.binding;
      if (is_in_scope(binding) || mention.subject() != Subject{.name = user_.name}) {
        continue;
      }
      const Role* const role = rbac_.role(binding.role);
      const std::string supplied = supplied_by(role);
      if (supplied.empty()) {
        continue;
      }
      const std::string there = printable(binding.meta.ns);
      MissedGrant cause{
          fmt::format("{} has {}, but {} grants it only in namespace {}", describe(binding.role),
                      supplied, describe(binding.ref()), there),
          fmt::format("If the client needs only namespace {}, limit it to that", there)};
      const bool is_own = role->meta.ns.empty() && !find_label(role->labels, bootstrapping_label);
      if (ns_.empty() && is_own && rbac_.bindings_to(role->ref()).size() == 1) {
        cause.advice += fmt::format(
            ". Otherwise replace that binding with a ClusterRoleBinding, which applies all of {} "
            "in every namespace",
            describe(binding.role));
        mend(std::move(cause), *role, "");
      } else {
        note(std::move(cause));
        return;
      }
    }
  }

  /// The workload that runs as `default` and that `account` seems to have been made for.
  [[nodiscard]] const Inventory::Workload* workload_for(const Account& account) const {
    const Inventory* const inventory = cluster_.inventory_;
    if (inventory == nullptr || inventory->is_in_use(account.ns, account.name)) {
      return nullptr;
    }
    const auto workloads = inventory->running_as_default(account.ns, most_workloads);
    const auto found = std::ranges::find_if(workloads, [&](const auto* workload) {
      return workloads.size() == 1 || is_near_name(workload->name, account.name);
    });
    return found == workloads.end() ? nullptr : *found;
  }

  void check_default_account() {
    if (account_.name != "default") {
      return;
    }
    std::set<std::string_view> holders;
    std::string supplied;
    for (const Mention& mention : entries(cluster_.by_account_namespace_, account_.ns)) {
      const Role* const role =
          is_in_scope(*mention.binding) ? rbac_.role(mention.binding->role) : nullptr;
      const std::string part = supplied_by(role);
      if (part.empty() || is_administrative(role->rules, mention.binding->meta.ns)) {
        continue;
      }
      const Account holder(mention.subject().name);
      if (const auto* const workload = workload_for(holder)) {
        mend({fmt::format("{} runs as the default account, but {} has {}", workload->described(),
                          holder.described(), part),
              fmt::format("Set serviceAccountName: {} in its pod spec", quote(holder.name))},
             *role, mention.binding->meta.ns);
      } else {
        holders.insert(mention.subject().name);
        supplied = part;
      }
    }
    if (holders.size() == 1 && !diagnosis_.still_missing.empty()) {
      const Account holder(*holders.begin());
      note({fmt::format("The caller is the default account, but {} has {}", holder.described(),
                        supplied),
            fmt::format(
                "If that account was made for it, set serviceAccountName: {} in its pod spec",
                quote(holder.name))});
    }
  }

  void check_unbound_roles() {
    for (const std::string_view scope : {std::string_view(), ns_}) {
      for (const Role* role : entries(cluster_.unbound_roles_, scope)) {
        const std::string supplied =
            account_ && is_near_name(role->meta.name, account_.name) ? supplied_by(role) : "";
        if (!supplied.empty()) {
          mend({fmt::format("{} has {}, but nothing binds it", describe(role->ref()), supplied),
                fmt::format("Bind it to {} with a {}", account_.described(),
                            ns_.empty() ? "ClusterRoleBinding"
                                        : "RoleBinding in namespace " + printable(ns_))},
               *role, ns_);
        }
      }
    }
  }

  void compare_with_held_rules(const Rule& wanted) {
    for (const auto& [binding, role] : held_) {
      if (role == nullptr || find_label(role->labels, bootstrapping_label)) {
        continue;
      }
      for (std::size_t i = 0; i < role->rules.size(); ++i) {
        if (const auto near = near_rule(role->rules[i], wanted, cluster_.discovery_)) {
          note({fmt::format("{} of {} {}", indexed("rules", i), describe(role->ref()), *near)});
          return;
        }
      }
    }
  }

  void check_held_rules() {
    std::size_t compared = 0;
    for (const Rule& rule : diagnosis_.still_missing) {
      for (const std::string_view& group : rule.api_groups) {
        for (const std::string_view& resource : rule.resources) {
          for (const std::string_view& verb : rule.verbs) {
            if (++compared > most_compared) {
              return;
            }
            compare_with_held_rules(
                {{&group, 1}, {&resource, 1}, rule.resource_names, {}, {&verb, 1}});
          }
        }
      }
    }
  }

  const Diagnoser& cluster_;
  const RbacStore& rbac_;
  const User& user_;
  Account account_;
  std::string_view ns_;
  std::vector<Holding> held_;
  Diagnosis diagnosis_;
};

Diagnoser::Diagnoser(const RbacStore& rbac, const Discovery& discovery, const Inventory* inventory)
    : rbac_(rbac), discovery_(discovery), inventory_(inventory) {
  for (const Kind kind :
       {Kind::ClusterRole, Kind::Role, Kind::ClusterRoleBinding, Kind::RoleBinding}) {
    auto objects = rbac.list(kind);
    std::ranges::sort(objects, {}, &StoredObject::ref);
    for (const auto& [role, binding] : objects) {
      if (role && is_unbound(*role, rbac)) {
        unbound_roles_[std::string(role->meta.ns)].push_back(role.get());
      }
      for (std::size_t i = 0; binding && i < binding->subjects.size(); ++i) {
        const Subject& subject = binding->subjects[i];
        by_short_name_[short_name(subject.name)].push_back({binding.get(), i});
        if (const Account account(subject.name); account && !subject.is_group) {
          by_account_namespace_[std::string(account.ns)].push_back({binding.get(), i});
        }
      }
    }
  }
}

Diagnosis Diagnoser::diagnose(const User& user, std::string_view ns, Rules missing) const {
  return Search(*this, user, ns, missing).run();
}

}  // namespace portcullis
