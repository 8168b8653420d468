#include "sources/logs/user_selection.hpp"

#include <array>

#include "portcullis/objects.hpp"
#include "portcullis/text.hpp"

namespace portcullis {
namespace {

/// Add-ons live in kube-system too, so Kubernetes' own accounts there are known only by name.
constexpr auto component_accounts =
    std::to_array<std::string_view>({"attachdetach-controller",
                                     "bootstrap-signer",
                                     "certificate-controller",
                                     "cloud-controller-manager",
                                     "cloud-node-controller",
                                     "cloud-provider",
                                     "clusterrole-aggregation-controller",
                                     "coredns",
                                     "cronjob-controller",
                                     "daemon-set-controller",
                                     "deployment-controller",
                                     "disruption-controller",
                                     "endpoint-controller",
                                     "endpointslice-controller",
                                     "endpointslicemirroring-controller",
                                     "ephemeral-volume-controller",
                                     "expand-controller",
                                     "generic-garbage-collector",
                                     "horizontal-pod-autoscaler",
                                     "job-controller",
                                     "konnectivity-agent",
                                     "kube-controller-manager",
                                     "kube-dns",
                                     "kube-proxy",
                                     "kube-scheduler",
                                     "leader-election-controller",
                                     "legacy-service-account-token-cleaner",
                                     "namespace-controller",
                                     "node-controller",
                                     "persistent-volume-binder",
                                     "pod-garbage-collector",
                                     "pv-protection-controller",
                                     "pvc-protection-controller",
                                     "replicaset-controller",
                                     "replication-controller",
                                     "resource-claim-controller",
                                     "resourcequota-controller",
                                     "root-ca-cert-publisher",
                                     "route-controller",
                                     "selinux-warning-controller",
                                     "service-account-controller",
                                     "service-cidrs-controller",
                                     "service-controller",
                                     "statefulset-controller",
                                     "token-cleaner",
                                     "ttl-after-finished-controller",
                                     "ttl-controller",
                                     "validatingadmissionpolicy-status-controller",
                                     "volumeattributesclass-protection-controller"});
static_assert(std::ranges::is_sorted(component_accounts));

bool is_component(std::string_view user) {
  const std::string_view ns = service_account_namespace(user);
  if (ns.empty()) {
    return user.starts_with("system:") || user.starts_with("eks:");
  }
  return ns == "kube-system" &&
         std::ranges::binary_search(component_accounts, user.substr(user.rfind(':') + 1));
}

}  // namespace

bool UserSelection::has(std::string_view user) const {
  return !user.empty() && (is_default() ? !is_component(user) : any_glob_match(globs_, user));
}

}  // namespace portcullis
