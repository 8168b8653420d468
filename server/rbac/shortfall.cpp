#include "rbac/shortfall.hpp"

#include <fmt/format.h>

namespace portcullis {

Rules escalate_on_cluster_roles() {
  static constexpr std::string_view resource = "clusterroles";
  static constexpr std::string_view verb = "escalate";
  static constexpr Rule rule{
      .api_groups = {&rbac_group, 1}, .resources = {&resource, 1}, .verbs = {&verb, 1}};
  return {&rule, 1};
}

Shortfall shortfall(const Permissions& held, Rules wanted) {
  Shortfall missing;
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    held.subtract_from(wanted[i], missing.rules);
    if (missing && missing.field.empty()) {
      missing.field = indexed("rules", i);
    }
  }
  missing.rules = compact(missing.rules);
  return missing;
}

Fix add_rules_to(std::string_view destination, Rules rules, const ObjectRef& role) {
  Fix fix{
      fmt::format("Add {} to {}", rules.size() == 1 ? "this rule" : "these rules", destination)};
  fix.edits.push_back(Edit::add_rules(role, rules));
  return fix;
}

std::string in_scope(std::string_view ns) {
  return ns.empty() ? " cluster-wide" : " in namespace " + printable(ns);
}

}  // namespace portcullis
