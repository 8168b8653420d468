#include "rbac/granted_rules.hpp"

#include "portcullis/discovery.hpp"

namespace portcullis {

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

RuleList granted_by(const Binding& binding, const Role& role) {
  return binding.meta.ns.empty() ? RuleList(role.rules) : namespaced_part(role.rules);
}

}  // namespace portcullis
