#include "rbac/advice.hpp"

#include <fmt/format.h>

#include <optional>

#include "portcullis/platform.hpp"
#include "rbac/spelling.hpp"

namespace portcullis {
namespace {

/// Past this many permissions, the rest of an enormous role is taken to exist.
constexpr std::size_t most_examined = 4000;
/// The reasons that one fix spells out.
constexpr std::size_t most_reasons = 8;

bool names(Names terms, std::string_view word) {
  return contains(terms, "*") || contains(terms, word);
}

bool is_administrative(const Rule& rule, std::string_view ns) {
  const auto grants = [&](std::string_view verb, std::string_view group, std::string_view resource,
                          std::string_view name = "") {
    return names(rule.verbs, verb) && names(rule.api_groups, group) &&
           names(rule.resources, resource) &&
           (rule.resource_names.empty() || contains(rule.resource_names, name));
  };
  if (grants("create", "*", "*") || grants("update", "*", "*") || grants("patch", "*", "*")) {
    return true;
  }
  return ns.empty() &&
         (grants("escalate", rbac_group, "clusterroles") ||
          grants("bind", rbac_group, "clusterroles", "cluster-admin") ||
          grants("impersonate", "", "groups", "system:masters") ||
          grants("impersonate", "", "users") || grants("impersonate", "", "serviceaccounts"));
}

/// Why one verb on one resource would do nothing.
std::optional<std::string> why_needless(const Rule& permission, std::string_view ns,
                                        const Facts& facts) {
  const std::string_view group = permission.api_groups.front();
  std::string_view resource = permission.resources.front();
  const Platform* const owner = group.empty()
                                    ? facts.platform.foreign_legacy_owner(take_until(resource, '/'))
                                    : facts.platform.foreign_owner(group);
  if (owner != nullptr && facts.platform.known()) {
    return fmt::format("that API belongs to {}, and this cluster does not serve it", owner->title);
  }
  auto misspellings = find_misspellings({&permission, 1}, facts, !ns.empty());
  if (misspellings.empty()) {
    return std::nullopt;
  }
  return std::move(misspellings.front().second.problem);
}

class Sorter {
 public:
  Sorter(std::string_view ns, const Facts& facts) : ns_(ns), facts_(facts) {}

  void add(const Rule& rule) {
    if (rule.resources.empty() || rule.api_groups.empty()) {
      (ns_.empty() ? triage_.to_grant : dropped_for("URLs can be granted only cluster-wide"))
          .add(rule);
      return;
    }
    const std::size_t count = rule.api_groups.size() * rule.resources.size() * rule.verbs.size();
    if (count > most_examined - examined_) {
      add_whole(rule);
      return;
    }
    examined_ += count;
    std::vector<std::pair<Rule, std::optional<std::string>>> permissions;
    permissions.reserve(count);
    for (const std::string_view& group : rule.api_groups) {
      for (const std::string_view& resource : rule.resources) {
        for (const std::string_view& verb : rule.verbs) {
          const Rule permission{{&group, 1}, {&resource, 1}, rule.resource_names, {}, {&verb, 1}};
          permissions.emplace_back(permission, why_needless(permission, ns_, facts_));
        }
      }
    }
    // A rule that stays whole reads as its author wrote it.
    if (!is_administrative(rule, ns_) && std::ranges::none_of(permissions, [](const auto& each) {
          return each.second.has_value();
        })) {
      add_whole(rule);
      return;
    }
    for (const auto& [permission, reason] : permissions) {
      if (reason) {
        dropped_for(*reason).add(permission);
      } else {
        add_whole(permission);
      }
    }
  }

  Triage finish() && {
    for (Needless& needless : triage_.to_drop) {
      needless.rules = compact(needless.rules);
    }
    triage_.administrative = compact(triage_.administrative);
    triage_.to_grant = compact(triage_.to_grant);
    return std::move(triage_);
  }

 private:
  void add_whole(const Rule& rule) {
    (is_administrative(rule, ns_) ? triage_.administrative : triage_.to_grant).add(rule);
  }

  RuleList& dropped_for(const std::string& reason) {
    const auto known = std::ranges::find(triage_.to_drop, reason, &Needless::reason);
    return known != triage_.to_drop.end()
               ? known->rules
               : triage_.to_drop.emplace_back(Needless{{}, reason}).rules;
  }

  std::string_view ns_;
  const Facts& facts_;
  Triage triage_;
  std::size_t examined_ = 0;
};

}  // namespace

bool is_administrative(Rules rules, std::string_view ns) {
  return std::ranges::any_of(rules, [&](const Rule& rule) { return is_administrative(rule, ns); });
}

Triage triage(Rules missing, std::string_view ns, const Facts& facts) {
  Sorter sorter(ns, facts);
  for (const Rule& rule : missing) {
    sorter.add(rule);
  }
  return std::move(sorter).finish();
}

Fix advise(const Triage& triage, const ObjectRef& role, Fix grant) {
  return advise(triage, describe(role), std::move(grant));
}

Fix advise(const Triage& triage, std::string_view asker, Fix grant) {
  std::vector<std::string> lines;
  if (!triage.administrative.empty()) {
    lines.push_back(fmt::format(
        "Replace {} in {} with what is really needed, or have an administrator write it: whoever "
        "holds that is an administrator",
        describe(triage.administrative), asker));
  }
  const std::size_t shown = std::min(triage.to_drop.size(), most_reasons);
  for (const Needless& needless : std::span(triage.to_drop).first(shown)) {
    lines.push_back(
        fmt::format("Drop {} from {}: {}", describe(needless.rules), asker, needless.reason));
  }
  if (shown < triage.to_drop.size()) {
    lines.push_back(fmt::format("Drop {} for similar reasons",
                                count_of(triage.to_drop.size() - shown, "more rule")));
  }
  Fix fix = triage.to_grant.empty() || !triage.administrative.empty() ? Fix() : std::move(grant);
  if (!fix.advice.empty()) {
    lines.push_back(std::move(fix.advice));
  }
  fix.advice = fmt::to_string(fmt::join(lines, "\n"));
  return fix;
}

}  // namespace portcullis
