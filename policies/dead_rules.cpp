// The API server accepts any spelling in a rule, and a wrong one shows only as a `forbidden` later.
#include "embedded/dead_rules.hpp"

#include <fmt/format.h>

#include <array>

#include "built_in.hpp"
#include "rbac/resource_names.hpp"
#include "rbac/rule_fields.hpp"
#include "rbac/spelling.hpp"

namespace portcullis::policies {
namespace {

Misspelling unknown_field(std::string_view key, Names fields) {
  const auto meant = nearest(key, fields, 3);
  return {fmt::format("Kubernetes drops the unknown field \"{}\"{}", printable(key),
                      meant == "resourceNames" ? ", so the rule covers every name" : ""),
          meant ? fmt::format("Write {}", *meant) : "Remove it"};
}

using Confidence = Misspelling::Confidence;

/// Turns the misspellings of one role into findings.
class Reporter {
 public:
  Reporter(const ObjectRef& role, Findings& findings) : role_(role), findings_(findings) {}

  [[nodiscard]] bool is_full() const { return findings_.size() >= most_findings; }

  void add(const std::string& field, Misspelling misspelling) {
    if (std::ranges::any_of(findings_, [&](const Finding& earlier) {
          return earlier.field == field && earlier.message == misspelling.problem &&
                 misspelling.confidence != Confidence::Certain;
        })) {
      return;
    }
    for (Edit& edit : misspelling.edits) {
      edit.object = ObjectName(role_);
      edit.field = edit.field.empty() ? field : fmt::format("{}.{}", field, edit.field);
    }
    Finding finding{.severity = Severity::Warn,
                    .field = field,
                    .message = misspelling.problem,
                    .fixes = {{.advice = std::move(misspelling.advice),
                               .edits = std::move(misspelling.edits),
                               .certain = misspelling.confidence == Confidence::Certain}},
                    .violation = Violation{{misspelling.problem}}};
    if (!misspelling.alternative.empty()) {
      finding.fixes.push_back({std::move(misspelling.alternative)});
    }
    if (!join_earlier(finding)) {
      findings_.push_back(std::move(finding));
    }
  }

 private:
  static constexpr std::size_t most_findings = 64;

  /// Resources that one edit to their rule's groups puts right are one finding, so that the edit
  /// is made once.
  bool join_earlier(const Finding& finding) {
    const auto& edits = finding.fixes.front().edits;
    if (edits.empty() || !edits.front().field.starts_with(finding.field + ".apiGroups")) {
      return false;
    }
    for (Finding& earlier : findings_) {
      auto& made = earlier.fixes.front().edits;
      if (!made.empty() && made.front().field == edits.front().field &&
          made.front().text == edits.front().text) {
        const std::string_view message = finding.message;
        earlier.message +=
            fmt::format("{} {}", earlier.violation.keys.size() == 1 ? "; likewise" : ",",
                        message.substr(0, message.find(' ')));
        earlier.violation.keys.push_back(finding.message);
        for (const Edit& respelling : std::span(edits).subspan(1)) {
          earlier.fixes.front().advice += fmt::format(", and write {}", quote(respelling.text));
          made.push_back(respelling);
        }
        return true;
      }
    }
    return false;
  }

  ObjectRef role_;
  Findings& findings_;
};

/// A slip here leaves a role with no rules, or a selector that picks every ClusterRole.
void check_outline(Json role, Reporter& reporter) {
  static constexpr auto role_fields = std::to_array<std::string_view>(
      {"apiVersion", "kind", "metadata", "rules", "aggregationRule"});
  static constexpr auto selector_fields =
      std::to_array<std::string_view>({"matchLabels", "matchExpressions"});
  const auto check = [&](Json object, Names fields, const std::string& path) {
    for (const auto& [key, value] : object.members()) {
      if (!reporter.is_full() && !contains(fields, key) && nearest(key, fields, 3)) {
        reporter.add(path + printable(key), unknown_field(key, fields));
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
    const std::string current = fmt::format("{}/v1", rbac_group);
    reporter.add("apiVersion", {"this version was removed in Kubernetes 1.22",
                                "Write " + current,
                                {Edit::replace({}, "", current)},
                                Confidence::Certain});
  }
}

const ApiResource* built_in_resource(const Rule& rule, std::string_view name) {
  return rule.api_groups.size() == 1
             ? find_resource(Discovery::built_in().group(rule.api_groups.front()), name)
             : nullptr;
}

/// A POST has no name yet. Server-side apply does have one, but it also takes `patch`.
std::optional<Misspelling> check_named_create(const Rule& rule, const Role& role) {
  static constexpr std::array<std::string_view, 1> create{"create"};
  if (rule.resource_names.empty() || !contains(rule.verbs, "create") ||
      contains(rule.verbs, "patch")) {
    return std::nullopt;
  }
  Permissions held;
  held.add(role.index());
  for (const std::string_view& resource : rule.resources) {
    const Rule unnamed{.api_groups = rule.api_groups, .resources = {&resource, 1}, .verbs = create};
    if (built_in_resource(rule, resource) != nullptr && !held.covers(unnamed)) {
      return Misspelling{
          fmt::format("resourceNames keeps this rule from matching a plain create (POST) of {}, "
                      "which has no name when it is authorized",
                      resource),
          "Create the object beforehand and drop the verb, or give create a separate rule without "
          "resourceNames"};
    }
  }
  return std::nullopt;
}

/// Surplus verbs are common and mostly harmless. Creating or deleting a status is not: no stock
/// role but cluster-admin holds that, so it stops a namespace's administrator from installing a
/// Role. A ClusterRole takes a cluster's administrator anyway.
std::optional<Misspelling> check_status_verbs(const Rule& rule, const Role& role) {
  if (role.meta.ns.empty()) {
    return std::nullopt;
  }
  constexpr std::size_t most_verbs = 16;
  for (const std::string_view resource : rule.resources) {
    if (!resource.ends_with("/status") || rule.verbs.size() > most_verbs) {
      continue;
    }
    const ApiResource* const parent =
        built_in_resource(rule, resource.substr(0, resource.find('/')));
    if (parent == nullptr) {
      continue;
    }
    const RequestVerbs served = parent->verbs_of("status");
    RequestVerbs asked;
    for (const std::string_view verb : rule.verbs) {
      asked |= request_verb(verb);
    }
    if ((asked & served).any() &&
        (asked & (request_verb("create") | request_verb("delete"))).any()) {
      return Misspelling{
          fmt::format("{} has only {}, yet whoever installs this role must hold {} on it too",
                      resource, fmt::join(names_of(served), ", "),
                      fmt::join(names_of(asked & ~served), ", ")),
          fmt::format("Drop those verbs: give {} a rule of its own with {}", resource,
                      fmt::join(names_of(asked & served), ", "))};
    }
  }
  return std::nullopt;
}

class DeadRules final : public Policy {
 public:
  void evaluate(const Review& review, const Facts& facts, Findings& findings) const override {
    const Role& role = *review.object.role;
    Reporter reporter(review.target, findings);
    // What an API server sends, it has decoded already.
    if (!review.authorized) {
      check_outline(review.object.json, reporter);
    }
    for (const UnknownField& field : role.unknown_fields) {
      reporter.add(indexed("rules", field.rule), unknown_field(field.key, rule_keys));
    }
    for (auto& [rule, misspelling] : find_misspellings(role.rules, facts, !role.meta.ns.empty())) {
      // With a misspelt resourceNames, the rule would come alive wider than it was meant.
      if (std::ranges::find(role.unknown_fields, rule, &UnknownField::rule) !=
          role.unknown_fields.end()) {
        misspelling.confidence = Confidence::Mistake;
      }
      reporter.add(indexed("rules", rule), std::move(misspelling));
    }
    for (std::size_t i = 0; i < role.rules.size() && !reporter.is_full(); ++i) {
      if (auto idle = check_named_create(role.rules[i], role)) {
        reporter.add(indexed("rules", i), *std::move(idle));
      }
      if (auto idle = check_status_verbs(role.rules[i], role)) {
        reporter.add(indexed("rules", i), *std::move(idle));
      }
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
