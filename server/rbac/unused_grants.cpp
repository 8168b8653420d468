#include "rbac/unused_grants.hpp"

#include "rbac/rule_fields.hpp"

namespace portcullis {
namespace {

using Account = Activity::Account;

/// Admission plugins ask the authorizer for these, and log nothing.
bool leaves_no_event(const Rule& permission) {
  static constexpr auto verbs =
      std::to_array<std::string_view>({"use", "approve", "sign", "attest"});
  return contains(verbs, permission.verbs.front()) ||
         (!permission.resources.empty() && permission.resources.front().ends_with("/finalizers"));
}

bool has_wildcard(const Rule& permission) {
  return std::ranges::any_of(rule_fields, [&](const RuleField& field) {
    return std::ranges::any_of(permission.*field.names, [](std::string_view term) {
      return term.find('*') != std::string_view::npos;
    });
  });
}

/// Calls `visit` with a rule for each verb on each resource or URL of `rule`.
void for_each_permission(const Rule& rule, const std::function<void(const Rule&)>& visit) {
  for (const std::string_view& verb : rule.verbs) {
    for (const std::string_view& url : rule.non_resource_urls) {
      visit({.non_resource_urls = {&url, 1}, .verbs = {&verb, 1}});
    }
    for (const std::string_view& group : rule.api_groups) {
      for (const std::string_view& resource : rule.resources) {
        visit({{&group, 1}, {&resource, 1}, rule.resource_names, {}, {&verb, 1}});
      }
    }
  }
}

/// What one account used, or has to hold in order to grant it.
class Needed {
 public:
  Needed(const Activity& activity, const Account& account, const RbacStore& cluster,
         const Delegations& delegations) {
    for (const Activity::Use& use : activity.uses(account)) {
      add(use.place.ns, {&use.rule, 1});
    }
    const auto add_role = [&](std::string_view ns, const ObjectRef& ref) {
      if (const Role* const role = cluster.role(ref)) {
        add(ns, role->rules);
      }
      // Whoever lacks a role's rules writes or binds it by these.
      static constexpr auto verbs = std::to_array<std::string_view>({"escalate", "bind"});
      const Rule exemption{{&rbac_group, 1}, {&info(ref.kind).resource, 1}, {}, {}, verbs};
      add(ns, {&exemption, 1});
    };
    for (const ObjectRef& role : account.roles) {
      add_role(role.ns, role);
    }
    for (const auto& [binding, place] : account.bound) {
      add_role(place.ns, binding.second);
    }
    // A link tells of roles that were written before the log began.
    for (const Link& link : delegations.links()) {
      for (const Role* role : link.roles(cluster, account.user)) {
        add_role(role->meta.ns, role->ref());
      }
    }
  }

  /// What a binding in `ns` can have served.
  [[nodiscard]] Rules within(std::string_view ns) const {
    const auto found = by_scope_.find(ns);
    return found == by_scope_.end() ? Rules() : Rules(found->second.rules);
  }

 private:
  struct Scope {
    RuleList rules;
    std::set<std::string> listed;
  };

  void add(std::string_view ns, Rules rules) {
    for (const Rule& rule : rules) {
      for (Scope* scope : {&by_scope_[ns], &by_scope_[""]}) {
        if (scope->listed.insert(to_yaml({&rule, 1})).second) {
          scope->rules.add(rule);
        }
      }
    }
  }

  std::map<std::string_view, Scope> by_scope_;
};

UnusedGrant compare(std::string_view user, const Binding& binding, Rules granted, Rules needed) {
  UnusedGrant unused{user, &binding};
  const Permissions all_needed(needed);
  for (const Rule& rule : granted) {
    for_each_permission(rule, [&](const Rule& permission) {
      if (leaves_no_event(permission) || all_needed.covers(permission)) {
        return;
      }
      RuleList part;
      for (std::size_t i = 0; i < needed.size() && part.empty(); ++i) {
        intersect(permission, needed[i], part);
      }
      if (part.empty()) {
        unused.rules.add(permission);
      } else if (has_wildcard(permission)) {
        unused.wildcards.add(permission);
      }
    });
  }
  unused.rules = compact(unused.rules);
  unused.wildcards = compact(unused.wildcards);
  return unused;
}

/// The bindings of every namespace by subject, without those for crowds.
class OwnBindings {
 public:
  explicit OwnBindings(const RbacStore& cluster) {
    for (const Kind kind : {Kind::ClusterRoleBinding, Kind::RoleBinding}) {
      for (const StoredObject& object : cluster.list(kind)) {
        for (const Subject& subject : object.binding->subjects) {
          if (!is_crowd(subject)) {
            (subject.is_group ? by_group_ : by_user_)[subject.name].emplace(object.ref(),
                                                                            object.binding.get());
          }
        }
      }
    }
  }

  using Sorted = std::map<ObjectRef, const Binding*>;

  [[nodiscard]] Sorted of(const Account& account) const {
    Sorted found;
    const auto add = [&](const Sorted* bindings) {
      if (bindings != nullptr) {
        found.insert(bindings->begin(), bindings->end());
      }
    };
    add(find_in(by_user_, account.user));
    const NamedUser user(std::string(account.user), {account.groups.begin(), account.groups.end()});
    for (const std::string_view group : user.user().groups) {
      add(find_in(by_group_, group));
    }
    return found;
  }

 private:
  StringMap<Sorted, std::string_view> by_user_;
  StringMap<Sorted, std::string_view> by_group_;
};

}  // namespace

std::vector<UnusedGrant> find_unused_grants(const Activity& activity, const RbacStore& cluster,
                                            const Delegations& delegations) {
  const OwnBindings bindings(cluster);
  std::vector<UnusedGrant> found;
  for (const Account* account : activity.accounts()) {
    const Needed needed(activity, *account, cluster, delegations);
    for (const auto& [ref, binding] : bindings.of(*account)) {
      const Role* const role = cluster.role(binding->role);
      UnusedGrant unused = compare(account->user, *binding, role == nullptr ? Rules() : role->rules,
                                   needed.within(ref.ns));
      if (!unused.rules.empty() || !unused.wildcards.empty()) {
        found.push_back(std::move(unused));
      }
    }
  }
  return found;
}

}  // namespace portcullis
