#include "rbac/missed_scope.hpp"

#include "portcullis/coverage.hpp"
#include "portcullis/text.hpp"

namespace portcullis {
namespace {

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

}  // namespace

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
