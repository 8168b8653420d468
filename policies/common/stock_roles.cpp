#include "common/stock_roles.hpp"

#include <array>

#include "common/grants.hpp"
#include "portcullis/text.hpp"

namespace portcullis::policies {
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

class StockRoles {
 public:
  StockRoles() {
    for (const StockRule& stock : stock_rules) {
      const auto resources = words_of(stock.resources);
      const auto verbs = words_of(stock.verbs);
      rules_.add(Rule{.api_groups = {&stock.group, 1}, .resources = resources, .verbs = verbs});
    }
    Rules rest = rules_;
    for (const std::string_view level : levels) {
      rest = rest.subspan(
          static_cast<std::size_t>(std::ranges::count(stock_rules, level, &StockRule::level)));
      roles_.push_back({.meta = {.name = level}, .rules = {rules_.begin(), rest.data()}});
    }
    roles_.push_back({.meta = {.name = "cluster-admin"}, .rules = full_authority()});
  }

  [[nodiscard]] const Role* find(const ObjectRef& ref) const {
    const auto found = std::ranges::find(roles_, ref, &Role::ref);
    return found == roles_.end() ? nullptr : &*found;
  }

 private:
  RuleList rules_;
  std::vector<Role> roles_;
};

}  // namespace

const Role* bound_role(const Binding& binding, const Rbac& rbac) {
  if (const Role* const role = rbac.role(binding.role)) {
    return role;
  }
  static const StockRoles stock;
  return stock.find(binding.role);
}

}  // namespace portcullis::policies
