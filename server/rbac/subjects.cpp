#include "portcullis/subjects.hpp"

#include <array>
#include <string>

namespace portcullis {
namespace {

constexpr auto crowds = std::to_array<std::pair<Subject, std::string_view>>({
    {anonymous_user, "anonymous users"},
    {unauthenticated_group, "anonymous users"},
    {authenticated_group, "everyone authenticated"},
    {openshift_logins_group, "everyone who logs in to OpenShift"},
    {service_accounts_group, "all service accounts"},
});

/// Whether `holds` for `subject`, or for a group that Kubernetes puts it in.
template <typename Predicate>
bool holds_for_itself_or_a_group(const Subject& subject, const Predicate& holds) {
  if (is_anonymous(subject)) {
    return holds(anonymous_user) || holds(unauthenticated_group);
  }
  if (holds(subject) || holds(authenticated_group)) {
    return true;
  }
  if (subject.is_group) {
    return subject.name.starts_with(namespace_group_prefix) && holds(service_accounts_group);
  }
  const std::string_view ns = service_account_namespace(subject.name);
  return !ns.empty() && (holds(service_accounts_group) ||
                         holds(Subject{true, std::string(namespace_group_prefix).append(ns)}));
}

auto key(const Subject& subject) { return std::pair(subject.is_group, subject.name); }

}  // namespace

std::string_view crowd(const Subject& subject) {
  const auto* const found =
      std::ranges::find(crowds, subject, &std::pair<Subject, std::string_view>::first);
  return found == crowds.end() ? "" : found->second;
}

bool includes(const Subject& whole, const Subject& member) {
  return holds_for_itself_or_a_group(member, [&](const Subject& each) { return each == whole; });
}

SubjectSet::SubjectSet(std::span<const Subject> subjects)
    : sorted_(subjects.begin(), subjects.end()) {
  constexpr std::uint64_t steps_per_subject = 32;
  WorkBudget::spend(steps_per_subject * sorted_.size());
  std::ranges::sort(sorted_, {}, key);
}

bool SubjectSet::includes(const Subject& subject) const {
  return holds_for_itself_or_a_group(subject, [this](const Subject& each) {
    return std::ranges::binary_search(sorted_, key(each), {}, key);
  });
}

}  // namespace portcullis
