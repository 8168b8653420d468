// The API server accepts any spelling in a rule, and a wrong one shows only as a `forbidden` later.
#include "embedded/dead_rules.hpp"

#include <fmt/format.h>

#include <array>

#include "built_in.hpp"
#include "rbac/spelling.hpp"

namespace portcullis::policies {
namespace {

Misspelling unknown_field(std::string_view key, Names fields) {
  const auto meant = nearest(key, fields, 3);
  return {fmt::format("Kubernetes drops the unknown field \"{}\"{}", printable(key),
                      meant == "resourceNames" ? ", so the rule covers every name" : ""),
          meant ? fmt::format("Write {}", *meant) : "Remove it"};
}

void report(std::string field, Misspelling misspelling, Findings& findings) {
  if (std::ranges::none_of(findings, [&](const Finding& earlier) {
        return earlier.message == misspelling.problem && earlier.field == field;
      })) {
    findings.push_back({.severity = Severity::Warn,
                        .field = std::move(field),
                        .message = misspelling.problem,
                        .fixes = {{std::move(misspelling.advice)}},
                        .violation = Violation{{misspelling.problem}}});
  }
}

/// A slip here leaves a role with no rules, or a selector that picks every ClusterRole.
void check_outline(Json role, Findings& findings) {
  static constexpr auto role_fields = std::to_array<std::string_view>(
      {"apiVersion", "kind", "metadata", "rules", "aggregationRule"});
  static constexpr auto selector_fields =
      std::to_array<std::string_view>({"matchLabels", "matchExpressions"});
  const auto check = [&](Json object, Names fields, const std::string& path) {
    for (const auto& [key, value] : object.members()) {
      if (constexpr std::size_t most = 64;
          findings.size() < most && !contains(fields, key) && nearest(key, fields, 3)) {
        report(path + printable(key), unknown_field(key, fields), findings);
      }
    }
  };
  check(role, role_fields, "");
  constexpr std::string_view list = "aggregationRule.clusterRoleSelectors";
  const auto selectors = role.at(list).items();
  for (std::size_t i = 0; i < selectors.size(); ++i) {
    check(selectors[i], selector_fields, indexed(list, i) + ".");
  }
  if (const std::string_view version = role["apiVersion"].text();
      version.ends_with("/v1beta1") || version.ends_with("/v1alpha1")) {
    report("apiVersion",
           {"this version was removed in Kubernetes 1.22", fmt::format("Write {}/v1", rbac_group)},
           findings);
  }
}

class DeadRules final : public Policy {
 public:
  void evaluate(const Review& review, const Facts& facts, Findings& findings) const override {
    static constexpr auto rule_fields = std::to_array<std::string_view>(
        {"apiGroups", "resources", "resourceNames", "nonResourceURLs", "verbs"});
    const Role& role = *review.object.role;
    // What an API server sends, it has decoded already.
    if (!review.authorized) {
      check_outline(review.object.json, findings);
    }
    for (const UnknownField& field : role.unknown_fields) {
      report(indexed("rules", field.rule), unknown_field(field.key, rule_fields), findings);
    }
    for (auto& [rule, misspelling] : find_misspellings(role.rules, facts, !role.meta.ns.empty())) {
      report(indexed("rules", rule), std::move(misspelling), findings);
    }
  }
};

}  // namespace

PolicyDefinition dead_rules() {
  return {.name = "dead-rules",
          .summary = "Warns about a rule that can never match, with the spelling that would.",
          .kinds = role_kinds,
          .defaults = embedded::dead_rules,
          .make = make_policy<DeadRules>};
}

}  // namespace portcullis::policies
