#include "rbac/learned_needs.hpp"

#include "rbac/name_patterns.hpp"

namespace portcullis {
namespace {

using Account = Activity::Account;
using Reason = Activity::Reason;
using Use = Activity::Use;

using UseKey = std::pair<Reason, std::string_view>;

/// Uses of any places, with one entry for each reason and rule.
struct Uses {
  void add(const Use& use) {
    const auto [entry, is_new] = by_key.try_emplace({use.reason, use.rule_key}, use);
    // Names that differ from one place to the next will differ again.
    if (!is_new && entry->second.names != use.names) {
      entry->second.names.clear();
    }
  }

  void add(const Uses& others) {
    for (const auto& [key, use] : others.by_key) {
      add(use);
    }
  }

  [[nodiscard]] RuleList rules(Reason reason) const {
    RuleList found;
    for (const auto& [key, use] : by_key) {
      if (use.reason == reason) {
        Rule rule = use.rule;
        rule.resource_names = use.names.empty() ? rule.resource_names : use.names;
        found.add(rule);
      }
    }
    return found;
  }

  std::map<UseKey, Use> by_key;
};

/// One account's uses, by namespace or glob.
using Scopes = std::map<std::string, Uses, std::less<>>;

/// An account that finds or makes objects of a kind deals with whichever exist, so the names that
/// it asked for are chance. Leader election is the exception: it always makes the same Lease.
void forget_chance_names(std::vector<Use>& uses) {
  const auto kind_of = [](const Rule& rule) {
    const std::string_view resource = rule.resources.front();
    return std::pair(rule.api_groups.front(), resource.substr(0, resource.find('/')));
  };
  std::set<std::pair<std::string_view, std::string_view>> open{{"", "pods"}, {"", "nodes"}};
  for (const Use& use : uses) {
    if (use.reason != Reason::Granted && use.names.empty() && !use.rule.resources.empty() &&
        !(contains(use.rule.resources, "leases") && contains(use.rule.verbs, "create"))) {
      open.insert(kind_of(use.rule));
    }
  }
  for (Use& use : uses) {
    if (!use.names.empty() && open.contains(kind_of(use.rule))) {
      use.names.clear();
    }
  }
}

/// Files the uses of one rule, each of another place, under the scope that they call for.
void add_to_scopes(std::span<const Use* const> uses, std::string_view home, Sharing sharing,
                   Scopes& scopes) {
  bool cluster_wide = false;
  std::set<std::string_view> bound_in;
  std::set<std::string_view> elsewhere;
  for (const Use* use : uses) {
    cluster_wide = cluster_wide || use->place.ns.empty();
    if (use->place.ns != home) {
      (use->place.by_role_binding ? bound_in : elsewhere).insert(use->place.ns);
    }
  }
  cluster_wide = cluster_wide || elsewhere.size() > 1;
  if (sharing == Sharing::None) {
    bound_in.clear();
  }
  const std::set<std::string> globs =
      name_patterns(bound_in, [&](std::string_view glob) { return glob_match(glob, home); });
  const NameIndex index(bound_in);
  std::map<std::string_view, std::string_view> glob_of;
  for (const std::string& glob : globs) {
    for (const std::string_view ns : index.candidates(glob)) {
      if (glob_match(glob, ns)) {
        glob_of.emplace(ns, glob);
      }
    }
  }
  for (const Use* use : uses) {
    const std::string_view ns = cluster_wide ? "" : use->place.ns;
    scopes[std::string(glob_of.contains(ns) ? glob_of.at(ns) : ns)].add(*use);
  }
}

Scopes scopes_of(const Activity& activity, const Account& account, Sharing sharing) {
  std::vector<Use> uses = activity.uses(account);
  forget_chance_names(uses);
  std::map<UseKey, std::vector<const Use*>> by_rule;
  for (const Use& use : uses) {
    by_rule[{use.reason, use.rule_key}].push_back(&use);
  }
  Scopes scopes;
  for (const auto& [key, alike] : by_rule) {
    add_to_scopes(alike, service_account_namespace(account.user), sharing, scopes);
  }
  return scopes;
}

std::set<std::string_view> rule_keys(const Activity& activity, const Account& account) {
  std::set<std::string_view> keys;
  for (const Use& use : activity.uses(account)) {
    keys.insert(use.rule_key);
  }
  return keys;
}

/// What the busiest of some accounts does, and what a quarter of them do.
std::set<std::string_view> usual_rule_keys(const Activity& activity,
                                           std::span<const Account* const> accounts) {
  std::set<std::string_view> usual;
  std::map<std::string_view, std::size_t> counts;
  for (const Account* account : accounts) {
    std::set<std::string_view> keys = rule_keys(activity, *account);
    for (const std::string_view key : keys) {
      ++counts[key];
    }
    if (keys.size() > usual.size()) {
      usual = std::move(keys);
    }
  }
  for (const auto& [key, count] : counts) {
    if (count > 1 && 4 * count >= accounts.size()) {
      usual.insert(key);
    }
  }
  return usual;
}

/// Of service accounts that share a name, those that run the same program, and so do little that
/// is unusual among them. A name alone proves nothing, as many are called "controller-manager".
std::set<const Account*> replicas_among(const Activity& activity,
                                        std::span<const Account* const> namesakes) {
  const std::set<std::string_view> usual = usual_rule_keys(activity, namesakes);
  std::set<const Account*> replicas;
  for (const Account* account : namesakes) {
    const auto keys = rule_keys(activity, *account);
    const auto shared = std::ranges::count_if(keys, [&](auto key) { return usual.contains(key); });
    if (4 * shared >= 3 * std::ssize(keys)) {
      replicas.insert(account);
    }
  }
  return replicas.size() > 1 ? replicas : std::set<const Account*>();
}

std::set<const Account*> find_replicas(const Activity& activity) {
  std::map<std::string, std::vector<const Account*>> namesakes;
  for (const Account* account : activity.accounts()) {
    // Every namespace has a "default", which runs anything.
    if (const std::string name = in_any_namespace(account->user);
        !name.empty() && !name.ends_with(":default")) {
      namesakes[name].push_back(account);
    }
  }
  std::set<const Account*> replicas;
  for (const auto& [name, accounts] : namesakes) {
    replicas.merge(replicas_among(activity, accounts));
  }
  return replicas;
}

/// Sets the rules of `needs`, less what `cluster_wide` has for as good a reason.
void set_rules(LearnedNeeds& needs, const Uses& uses, const Uses* cluster_wide) {
  RuleList covered;
  const auto remaining = [&](Reason reason) {
    if (cluster_wide != nullptr && cluster_wide != &uses) {
      covered.add(cluster_wide->rules(reason));
    }
    RuleList rules = Permissions(covered).missing(uses.rules(reason));
    covered.add(rules);
    return rules;
  };
  needs.used = remaining(Reason::Used);
  needs.refused = remaining(Reason::Refused);
  needs.granted = remaining(Reason::Granted);
}

}  // namespace

std::vector<LearnedNeeds> learn_needs(const Activity& activity, Sharing sharing) {
  const std::set<const Account*> replicas =
      sharing == Sharing::None ? std::set<const Account*>() : find_replicas(activity);
  std::vector<LearnedNeeds> learned;
  std::map<std::string, Uses> replicated;
  for (const Account* account : activity.accounts()) {
    const Scopes scopes = scopes_of(activity, *account, sharing);
    const Uses* const cluster_wide = scopes.contains("") ? &scopes.at("") : nullptr;
    for (const auto& [ns, uses] : scopes) {
      if (replicas.contains(account) && ns == service_account_namespace(account->user)) {
        replicated[in_any_namespace(account->user)].add(uses);
      } else {
        learned.push_back({std::string(account->user), ns, account->groups});
        set_rules(learned.back(), uses, cluster_wide);
      }
    }
  }
  for (const auto& [subject, uses] : replicated) {
    learned.push_back({subject, "*"});
    set_rules(learned.back(), uses, nullptr);
  }
  std::erase_if(learned, [](const LearnedNeeds& needs) {
    return needs.used.empty() && needs.refused.empty() && needs.granted.empty();
  });
  std::ranges::sort(learned, {},
                    [](const auto& needs) { return std::tie(needs.subject, needs.ns); });
  return learned;
}

}  // namespace portcullis
