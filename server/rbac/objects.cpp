#include "portcullis/objects.hpp"

#include <array>

#include "portcullis/text.hpp"

namespace portcullis {
namespace {

constexpr std::array<KindInfo, 7> kinds{{
    {Kind::Role, "Role", rbac_group, "v1", "roles", true},
    {Kind::ClusterRole, "ClusterRole", rbac_group, "v1", "clusterroles", false},
    {Kind::RoleBinding, "RoleBinding", rbac_group, "v1", "rolebindings", true},
    {Kind::ClusterRoleBinding, "ClusterRoleBinding", rbac_group, "v1", "clusterrolebindings",
     false},
    {Kind::HostedCluster, "HostedCluster", "hypershift.openshift.io", "v1beta1", "hostedclusters",
     true},
    {Kind::CustomResourceDefinition, "CustomResourceDefinition", "apiextensions.k8s.io", "v1",
     "customresourcedefinitions", false},
    {Kind::Other, "other", "", "", "", false},
}};

bool satisfies(const Requirement& requirement, Labels labels) {
  WorkBudget::spend(2 * (1 + labels.size() + requirement.values.size()));
  const auto value = find_label(labels, requirement.key);
  const bool listed = value && contains(requirement.values, *value);
  switch (requirement.op) {
    case Requirement::Operator::In:
      return listed;
    case Requirement::Operator::NotIn:
      return !listed;
    case Requirement::Operator::Exists:
      return value.has_value();
    case Requirement::Operator::DoesNotExist:
      break;
  }
  return !value;
}

}  // namespace

std::span<const KindInfo> all_kinds() { return kinds; }

const KindInfo& info(Kind kind) { return kinds.at(static_cast<std::size_t>(kind)); }

Kind kind_of(std::string_view group, std::string_view name) {
  const auto* const found = std::ranges::find_if(
      kinds, [&](const KindInfo& kind) { return kind.name == name && kind.group == group; });
  return found == kinds.end() ? Kind::Other : found->kind;
}

std::size_t hash_of(const ObjectRef& object) {
  // Unevenly, so that swapping the two gives another hash.
  return hash_text(object.name) + (3 * hash_text(object.ns));
}

std::string describe(const ObjectRef& object) {
  std::string text(info(object.kind).name);
  text += ' ';
  if (!object.ns.empty()) {
    text.append(printable(object.ns)).append("/");
  }
  return text.append(printable(object.name));
}

std::optional<std::string_view> find_label(Labels labels, std::string_view key) {
  const auto found = std::ranges::find(labels, key, &Label::key);
  return found == labels.end() ? std::nullopt : std::optional(found->value);
}

bool matches(Selector selector, Labels labels) {
  return std::ranges::all_of(selector, [&](const auto& each) { return satisfies(each, labels); });
}

bool same_aggregation(const Role& left, const Role& right) {
  return std::ranges::equal(left.labels, right.labels) &&
         std::ranges::equal(left.aggregates, right.aggregates, std::ranges::equal);
}

bool applies_to(const Binding& binding, const User& user) {
  WorkBudget::spend(binding.subjects.size() * (1 + user.groups.size()));
  return std::ranges::any_of(binding.subjects, [&](const Subject& subject) {
    return subject.is_group ? contains(user.groups, subject.name) : subject.name == user.name;
  });
}

std::string_view service_account_namespace(std::string_view user) {
  if (!user.starts_with(service_account_prefix)) {
    return {};
  }
  user.remove_prefix(service_account_prefix.size());
  return take_until(user, ':');
}

NamedUser::NamedUser(std::string name, std::vector<std::string> groups)
    : name_(std::move(name)), groups_(std::move(groups)) {
  if (const auto ns = service_account_namespace(name_); !ns.empty() && groups_.empty()) {
    groups_ = {"system:serviceaccounts", "system:serviceaccounts:" + std::string(ns)};
  }
  const std::string everyone =
      name_ == "system:anonymous" ? "system:unauthenticated" : "system:authenticated";
  if (std::ranges::find(groups_, everyone) == groups_.end()) {
    groups_.push_back(everyone);
  }
  group_views_.assign(groups_.begin(), groups_.end());
}

}  // namespace portcullis
