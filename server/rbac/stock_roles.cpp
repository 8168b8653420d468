#include "rbac/stock_roles.hpp"

#include <array>

#include "rbac/rule_words.hpp"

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

struct StockRole {
  std::string name;
  std::string aggregated_into;
  std::string selected_label;
  RuleList rules;
  std::vector<Label> labels{{bootstrapping_label, "rbac-defaults"}};
  Requirement requirement;
  Selector selector{&requirement, 1};
  Role role;
};

/// An empty `into` or `from` is no level.
std::shared_ptr<const Role> make_role(std::string name, Rules rules, std::string_view into,
                                      std::string_view from) {
  static constexpr std::string_view yes = "true";
  const auto stock = std::make_shared<StockRole>();
  stock->name = std::move(name);
  stock->rules.add(rules);
  if (!into.empty()) {
    stock->aggregated_into = aggregation_label(into);
    stock->labels.push_back({stock->aggregated_into, yes});
  }
  Role& role = stock->role;
  if (!from.empty()) {
    stock->selected_label = aggregation_label(from);
    stock->requirement = {.key = stock->selected_label, .values = {&yes, 1}};
    role.aggregates = {&stock->selector, 1};
  }
  role.meta.name = stock->name;
  role.rules = stock->rules;
  role.labels = stock->labels;
  role.assumed = true;
  return {stock, &role};
}

RuleList own_rules(std::string_view level) {
  RuleList rules;
  for (const StockRule& stock : stock_rules) {
    if (stock.level == level) {
      RuleWords{stock.group, stock.resources, stock.verbs}.add_to(rules);
    }
  }
  return rules;
}

}  // namespace

std::vector<std::shared_ptr<const Role>> missing_stock_roles(const Rbac& rbac) {
  const auto is_missing = [&](std::string_view name) {
    const Role* const role = rbac.role({Kind::ClusterRole, "", name});
    return role == nullptr || role->assumed;
  };
  std::vector<std::shared_ptr<const Role>> roles;
  if (is_missing("cluster-admin")) {
    roles.push_back(make_role("cluster-admin", full_authority(), "", ""));
  }
  for (const auto* level = levels.begin(); level != levels.end(); ++level) {
    if (!is_missing(*level)) {
      continue;
    }
    roles.push_back(
        make_role(std::string(*level), {}, level + 1 == levels.end() ? "" : level[1], *level));
    if (std::string source = std::string("system:aggregate-to-").append(*level);
        is_missing(source)) {
      roles.push_back(make_role(std::move(source), own_rules(*level), *level, ""));
    }
  }
  return roles;
}

}  // namespace portcullis
