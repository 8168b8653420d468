#include "rbac/stock_roles.hpp"

#include <array>

#include "portcullis/text.hpp"

namespace portcullis {
namespace {

/// Each includes the one before it.
constexpr auto levels = std::to_array<std::string_view>({"view", "edit", "admin"});

struct StockRule {
  std::string_view level;
  std::string_view verbs;
  std::string_view group;
  std::string_view resources;
};

constexpr std::string_view read = "get list watch";
constexpr std::string_view write = "create update patch delete deletecollection";

/// As of Kubernetes 1.34, less the removed extensions group.
constexpr auto stock_rules = std::to_array<StockRule>({
    {"view", read, "",
     "bindings configmaps endpoints events limitranges namespaces namespaces/status "
     "persistentvolumeclaims persistentvolumeclaims/status pods pods/log pods/status "
     "replicationcontrollers replicationcontrollers/scale replicationcontrollers/status "
     "resourcequotas resourcequotas/status serviceaccounts services services/status"},
    {"view", read, "apps",
     "controllerrevisions daemonsets daemonsets/status deployments deployments/scale "
     "deployments/status replicasets replicasets/scale replicasets/status statefulsets "
     "statefulsets/scale statefulsets/status"},
    {"view", read, "autoscaling", "horizontalpodautoscalers horizontalpodautoscalers/status"},
    {"view", read, "batch", "cronjobs cronjobs/status jobs jobs/status"},
    {"view", read, "discovery.k8s.io", "endpointslices"},
    {"view", read, "networking.k8s.io", "ingresses ingresses/status networkpolicies"},
    {"view", read, "policy", "poddisruptionbudgets poddisruptionbudgets/status"},
    {"view", read, "resource.k8s.io",
     "resourceclaims resourceclaims/status resourceclaimtemplates"},
    {"edit", read, "", "pods/attach pods/exec pods/portforward pods/proxy secrets services/proxy"},
    {"edit", write, "",
     "configmaps events persistentvolumeclaims pods pods/attach pods/exec pods/portforward "
     "pods/proxy replicationcontrollers replicationcontrollers/scale secrets serviceaccounts "
     "services services/proxy"},
    {"edit", "create", "", "pods/eviction serviceaccounts/token"},
    {"edit", "impersonate", "", "serviceaccounts"},
    {"edit", write, "apps",
     "daemonsets deployments deployments/rollback deployments/scale replicasets replicasets/scale "
     "statefulsets statefulsets/scale"},
    {"edit", write, "autoscaling", "horizontalpodautoscalers"},
    {"edit", write, "batch", "cronjobs jobs"},
    {"edit", read, "coordination.k8s.io", "leases"},
    {"edit", write, "coordination.k8s.io", "leases"},
    {"edit", write, "networking.k8s.io", "ingresses networkpolicies"},
    {"edit", write, "policy", "poddisruptionbudgets"},
    {"edit", write, "resource.k8s.io", "resourceclaims resourceclaimtemplates"},
    {"admin", "create", "authorization.k8s.io", "localsubjectaccessreviews"},
    {"admin", read, rbac_group, "rolebindings roles"},
    {"admin", write, rbac_group, "rolebindings roles"},
});

std::vector<std::string_view> words_of(std::string_view text) {
  std::vector<std::string_view> words;
  while (!text.empty()) {
    words.push_back(take_until(text, ' '));
  }
  return words;
}

void add_own_rules(std::string_view level, RuleList& rules) {
  for (const StockRule& stock : stock_rules) {
    if (stock.level == level) {
      const auto resources = words_of(stock.resources);
      const auto verbs = words_of(stock.verbs);
      rules.add(Rule{.api_groups = {&stock.group, 1}, .resources = resources, .verbs = verbs});
    }
  }
}

void add_aggregated_rules(std::string_view level, const Rbac& rbac, RuleList& rules) {
  static constexpr std::string_view yes = "true";
  const std::string key = aggregation_label(level);
  const Requirement labelled{.key = key, .values = {&yes, 1}};
  const Selector selector{&labelled, 1};
  const Role aggregator{.aggregates = {&selector, 1}};
  for (const Role* source : sources_of(aggregator, rbac)) {
    rules.add(source->rules);
  }
}

std::shared_ptr<const Role> make_role(std::string_view name, Rules rules) {
  static constexpr Label bootstrapped{bootstrapping_label, "rbac-defaults"};
  struct Owner {
    RuleList rules;
    Role role;
  };
  const auto owner = std::make_shared<Owner>();
  owner->rules.add(rules);
  owner->role.meta.name = name;
  owner->role.rules = owner->rules;
  owner->role.labels = {&bootstrapped, 1};
  return {owner, &owner->role};
}

}  // namespace

std::vector<std::shared_ptr<const Role>> stock_roles(const Rbac& rbac) {
  std::vector roles{make_role("cluster-admin", full_authority())};
  RuleList rules;
  for (const std::string_view level : levels) {
    add_own_rules(level, rules);
    add_aggregated_rules(level, rbac, rules);
    roles.push_back(make_role(level, rules));
  }
  return roles;
}

}  // namespace portcullis
