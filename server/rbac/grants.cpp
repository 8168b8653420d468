#include "rbac/grants.hpp"

#include <fmt/format.h>

#include "rbac/spelling.hpp"

namespace portcullis {
namespace {

/// The part of `rules` that a grant in one namespace can give at all.
RuleList namespaced_part(Rules rules) {
  RuleList part;
  for (const Rule& rule : rules) {
    for (const std::string_view& group : rule.api_groups) {
      std::vector<std::string_view> resources(rule.resources.begin(), rule.resources.end());
      std::erase_if(resources, [&](auto name) { return is_beyond_namespaces(group, name); });
      if (!resources.empty()) {
        part.add(Rule{{&group, 1}, resources, rule.resource_names, {}, rule.verbs});
      }
    }
  }
  return part;
}

}  // namespace

Rules escalate_on_cluster_roles() {
  static constexpr std::string_view resource = "clusterroles";
  static constexpr std::string_view verb = "escalate";
  static constexpr Rule rule{
      .api_groups = {&rbac_group, 1}, .resources = {&resource, 1}, .verbs = {&verb, 1}};
  return {&rule, 1};
}

Portion shortfall(const Permissions& held, Rules wanted) {
  Portion missing;
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    held.subtract_from(wanted[i], missing.rules);
    if (missing && missing.field.empty()) {
      missing.field = indexed("rules", i);
    }
  }
  missing.rules = compact(missing.rules);
  return missing;
}

Portion granted(const Role& role, const Rbac& rbac, std::string_view ns, Rules patterns,
                const Permissions& except) {
  Portion found;
  const auto add = [&](const Rule& rule) {
    RuleList common;
    for (const Rule& pattern : patterns) {
      intersect(rule, pattern, common);
    }
    if (!ns.empty() && !common.empty()) {
      common = namespaced_part(common);
    }
    for (const Rule& part : common) {
      except.subtract_from(part, found.rules);
    }
  };
  for (std::size_t i = 0; i < role.rules.size(); ++i) {
    add(role.rules[i]);
    if (found && found.field.empty()) {
      found.field = indexed("rules", i);
    }
  }
  if (!role.aggregates.empty()) {
    for (const Role* source : sources_of(role, rbac)) {
      std::ranges::for_each(source->rules, add);
    }
    found.field = found.field.empty() ? "aggregationRule" : found.field;
  }
  found.rules = compact(found.rules);
  return found;
}

void rely_on_aggregation(const Rbac& rbac, std::span<const Role* const> reached) {
  for (const Role* aggregator : reached.subspan(1)) {
    rbac.rely_on(aggregator->ref());
  }
}

std::vector<std::string> subject_keys(std::string_view scope, std::span<const Subject> subjects) {
  std::vector<std::string> keys;
  for (const Subject& subject : subjects) {
    keys.push_back(fmt::format("{}/{}/{}", scope, subject.is_group, subject.name));
  }
  return keys;
}

Fix add_rules_to(std::string_view destination, Rules rules) {
  return {fmt::format("Add {} to {}", rules.size() == 1 ? "this rule" : "these rules", destination),
          to_yaml(rules)};
}

std::string in_scope(std::string_view ns) {
  return ns.empty() ? " cluster-wide" : " in namespace " + printable(ns);
}

}  // namespace portcullis
