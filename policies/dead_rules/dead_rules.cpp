// The API server accepts any spelling in a rule, and a wrong one shows only as a `forbidden` later.
#include <fmt/format.h>

#include <array>

#include "built_in.hpp"
#include "dead_rules/spelling.hpp"
#include "embedded/stock_roles.hpp"

namespace portcullis::policies {
namespace {

/// Enough to act on, and a bound on the search for better spellings.
constexpr std::size_t most_findings = 100;

Slip unknown_field(std::string_view key) {
  static constexpr auto fields = std::to_array<std::string_view>(
      {"apiGroups", "resources", "resourceNames", "nonResourceURLs", "verbs"});
  const auto meant = nearest(key, fields, 3);
  return {fmt::format("Kubernetes drops the unknown field \"{}\"{}", printable(key),
                      meant == "resourceNames" ? ", so the rule covers every name" : ""),
          meant ? fmt::format("Write {}", *meant) : "Remove it"};
}

std::optional<Slip> check_shape(const Rule& rule) {
  const auto lacks = [](std::string_view field) {
    return Slip{fmt::format("the rule has no {}, so it matches nothing", field),
                fmt::format("Add {}", field)};
  };
  if (rule.verbs.empty()) {
    return lacks("verbs");
  }
  if (rule.non_resource_urls.empty() && (rule.api_groups.empty() || rule.resources.empty())) {
    return lacks(rule.api_groups.empty() ? "apiGroups" : "resources");
  }
  if (rule.resource_names.size() == 1 && rule.resource_names.front() == "*") {
    return Slip{"* in resourceNames is a literal name, not a wildcard",
                "Leave resourceNames out to cover every name"};
  }
  return std::nullopt;
}

class DeadRules final : public Policy {
 public:
  void evaluate(const Review& review, const Facts& facts, Findings& findings) const override {
    const Role& role = *review.object.role;
    const auto report = [&](std::size_t rule, std::optional<Slip> slip) {
      if (!slip || std::ranges::any_of(findings, [&](const Finding& earlier) {
            return earlier.message == slip->problem && earlier.field == indexed("rules", rule);
          })) {
        return;
      }
      findings.push_back({.severity = Severity::Warn,
                          .field = indexed("rules", rule),
                          .message = slip->problem,
                          .fixes = {{std::move(slip->advice)}},
                          .violation = Violation{{slip->problem}}});
    };
    for (const UnknownField& field : role.unknown_fields) {
      report(field.rule, unknown_field(field.key));
    }
    for (std::size_t i = 0; i < role.rules.size() && findings.size() < most_findings; ++i) {
      const Rule& rule = role.rules[i];
      const RuleSpelling spelling(rule, facts, !role.meta.ns.empty());
      const auto check_each = [&](Names terms, const auto& check) {
        for (std::size_t t = 0; t < terms.size() && findings.size() < most_findings; ++t) {
          if (auto slip = check(terms[t])) {
            report(i, std::move(slip));
          }
        }
      };
      report(i, check_shape(rule));
      check_each(rule.api_groups, [&](auto group) { return spelling.check_group(group); });
      if (spelling.is_judgeable()) {
        check_each(rule.resources, [&](auto name) { return spelling.check_resource(name); });
        check_each(rule.verbs, [&](auto verb) { return spelling.check_verb(verb); });
      }
    }
  }
};

}  // namespace

PolicyDefinition dead_rules() {
  return {.name = "dead-rules",
          .summary = "Warns about a rule that can never match, with the spelling that would.",
          .kinds = role_kinds,
          .defaults = embedded::stock_roles,
          .make = make_policy<DeadRules>};
}

}  // namespace portcullis::policies
