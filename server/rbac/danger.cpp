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
      {"acting as others",
       rules_from({{"", "users groups serviceaccounts", "impersonate"},
                   {"", "serviceaccounts/token", "create"},
                   {"authentication.k8s.io", "users groups serviceaccounts nodes",
                    constrained_impersonation_verbs}})},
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

/// No group or resource can have this name, so only a wildcard grants it.
constexpr std::string_view unnameable = "(any)";

bool is_on(const Rule& rule, std::string_view word) {
  return contains(rule.api_groups, word) && contains(rule.resources, word) &&
         rule.resource_names.empty();
}

bool reads_creates_and_changes(Rules rules, std::string_view word) {
  const auto is_granted = [&](std::string_view verb) {
    return std::ranges::any_of(rules, [&](const Rule& rule) {
      return is_on(rule, word) && (contains(rule.verbs, "*") || contains(rule.verbs, verb));
    });
  };
  return is_granted("create") && (is_granted("get") || is_granted("list")) &&
         (is_granted("update") || is_granted("patch"));
}

bool is_everything(const Rule& rule) { return is_on(rule, "*") && contains(rule.verbs, "*"); }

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

bool amounts_to_cluster_admin(Rules rules) { return reads_creates_and_changes(rules, "*"); }

std::vector<Grant> cluster_admin_grants(const Change& change, GrantQuery query) {
  // Asking for what only wildcards grant spares copying every rule of an ordinary role.
  static const RuleList wildcards_only = rules_from({{unnameable, unnameable, "*"}});
  query.rules = wildcards_only;
  auto grants = change.grants(query);
  std::erase_if(grants, [](const Grant& grant) {
    return !reads_creates_and_changes(grant.rules, unnameable);
  });
  for (Grant& grant : grants) {
    grant.rules = RuleList(full_authority().first(1));
  }
  return grants;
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
    return in_full.size() <= 2 * readable_length || rules.size() == 1
               ? in_full
               : fmt::format("{}; and {}", describe(rules.first(1)),
                             count_of(rules.size() - 1, "more rule"));
  }
  return fmt::format(
      "permissions for {} ({})", fmt::join(phrases, ", "),
      in_full.size() <= readable_length ? in_full : count_of(rules.size(), "rule") + " in all");
}

}  // namespace portcullis
