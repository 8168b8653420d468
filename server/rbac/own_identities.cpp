#include "rbac/own_identities.hpp"

#include <array>

#include "portcullis/platform.hpp"
#include "portcullis/text.hpp"

namespace portcullis {
namespace {

constexpr std::string_view kube_system = "system:serviceaccount:kube-system:";

/// The controllers that create pods or write roles. They are listed one by one, since whoever
/// installs something in kube-system chooses its account's name.
constexpr auto controllers = std::to_array<std::string_view>({
    "clusterrole-aggregation-controller",
    "cronjob-controller",
    "daemon-set-controller",
    "deployment-controller",
    "job-controller",
    "persistent-volume-binder",
    "replicaset-controller",
    "replication-controller",
    "statefulset-controller",
});

struct Identity {
  /// A platform's title; empty for all.
  std::string_view platform;
  /// Its name is a pattern.
  Subject subject;
};

constexpr auto identities = std::to_array<Identity>({
    {"", {true, "system:masters"}},
    {"", {true, "kubeadm:cluster-admins"}},
    {"", {false, "system:kube-controller-manager"}},
    // OpenShift lets nobody request a project with such a name.
    {"OpenShift", {false, "system:serviceaccount:openshift-*"}},
    {"OpenShift", {false, "system:admin"}},
    {"OpenShift", {false, "system:master"}},
    {"OpenShift", {true, "system:cluster-admins"}},
    {"EKS", {false, "eks:*"}},
    {"k3s or RKE2", {false, "system:serviceaccount:kube-system:helm-*"}},
});

}  // namespace

bool is_own_identity(const Subject& subject, const ClusterPlatform& platform) {
  if (!subject.is_group && (platform.is_reconciler(subject.name) ||
                            (subject.name.starts_with(kube_system) &&
                             contains(controllers, subject.name.substr(kube_system.size()))))) {
    return true;
  }
  return std::ranges::any_of(identities, [&](const Identity& each) {
    return each.subject.is_group == subject.is_group &&
           glob_match(each.subject.name, subject.name) &&
           platform.title().find(each.platform) != std::string::npos;
  });
}

}  // namespace portcullis
