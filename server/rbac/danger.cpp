#include "portcullis/danger.hpp"

#include <fmt/format.h>

#include <array>

#include "portcullis/coverage.hpp"
#include "portcullis/text.hpp"
#include "rbac/rule_words.hpp"

namespace portcullis {
namespace {

constexpr std::string_view rbac = "rbac.authorization.k8s.io";

struct Danger {
  std::string_view phrase;
  RuleList rules;
};

const std::vector<Danger>& dangers() {
  static const std::vector<Danger> table{
      {"reading secrets", rules_from({{"", "secrets", "get list watch"}})},
      {"granting any permission", rules_from({{rbac, "roles clusterroles", "escalate bind"}})},
      {"acting as others", rules_from({{"", "users groups serviceaccounts", "impersonate"},
                                       {"", "serviceaccounts/token", "create"}})},
      {"running commands in pods",
       rules_from({{"", "pods/exec pods/attach nodes/proxy", "get create"}})},
      {"running workloads",
       rules_from({{"", "pods replicationcontrollers", "create"},
                   {"apps", "deployments replicasets statefulsets daemonsets", "create"},
                   {"batch", "jobs cronjobs", "create"}})},
      {"changing RBAC", rules_from({{rbac, "roles clusterroles rolebindings clusterrolebindings",
                                     "create update patch"}})},
      {"changing admission webhooks",
       rules_from({{"admissionregistration.k8s.io",
                    "mutatingwebhookconfigurations validatingwebhookconfigurations",
                    "create update patch delete"}})},
  };
  return table;
}

bool overlap(Rules left, Rules right) {
  RuleList common;
  for (const Rule& a : left) {
    for (const Rule& b : right) {
      intersect(a, b, common);
      if (!common.empty()) {
        return true;
      }
    }
  }
  return false;
}

bool is_on_everything(const Rule& rule) {
  return contains(rule.api_groups, "*") && contains(rule.resources, "*") &&
         rule.resource_names.empty();
}

bool is_everything(const Rule& rule) { return is_on_everything(rule) && contains(rule.verbs, "*"); }

}  // namespace

std::vector<std::string_view> dangers_in(Rules rules) {
  std::vector<std::string_view> phrases;
  for (const Danger& danger : dangers()) {
    if (overlap(rules, danger.rules)) {
      phrases.push_back(danger.phrase);
    }
  }
  return phrases;
}

bool amounts_to_cluster_admin(Rules rules) {
  const auto is_granted = [&](std::string_view verb) {
    return std::ranges::any_of(rules, [&](const Rule& rule) {
      return is_on_everything(rule) && (contains(rule.verbs, "*") || contains(rule.verbs, verb));
    });
  };
  return is_granted("create") && (is_granted("get") || is_granted("list")) &&
         (is_granted("update") || is_granted("patch"));
}

std::string describe_plainly(Rules rules) {
  if (std::ranges::any_of(rules, is_everything)) {
    return "every verb on every resource";
  }
  constexpr std::size_t readable_length = 120;
  std::string in_full = describe(rules);
  const bool hides_resources =
      std::ranges::any_of(rules, [](const Rule& rule) { return contains(rule.resources, "*"); });
  if (in_full.size() <= readable_length && !hides_resources) {
    return in_full;
  }
  const auto phrases = dangers_in(rules);
  if (phrases.empty()) {
    return in_full;
  }
  return fmt::format(
      "permissions for {} ({})", fmt::join(phrases, ", "),
      in_full.size() <= readable_length ? in_full : count_of(rules.size(), "rule") + " in all");
}

}  // namespace portcullis
