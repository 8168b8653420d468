// An organisation's own rules, judged by effect: wildcards, bindings and aggregation all count.
#include <fmt/format.h>

#include "built_in.hpp"
#include "rbac/grants.hpp"
#include "rbac/spelling.hpp"

namespace portcullis::policies {
namespace {

struct Prohibition {
  explicit Prohibition(const Settings& settings)
      : name(printable(settings.require("name").text())),
        location(settings.location()),
        namespaces(settings["namespaces"].texts()),
        cluster_wide(settings["clusterWide"].boolean(true)),
        advice(printable(trim(settings["message"].text("Remove that grant")), longest_advice)),
        severity(settings["severity"].severity(Severity::Deny)) {
    for (const Settings& grant : settings.require("grants").items()) {
      grants.add(grant.rule());
    }
  }

  /// What it forbids of `role`, if that is granted in `ns`.
  [[nodiscard]] Portion forbidden(const Role& role, const Rbac& rbac, std::string_view ns) const {
    return granted(role, rbac, ns, grants);
  }

  /// Whether a grant made in `ns`, or cluster-wide if that is empty, falls under it.
  [[nodiscard]] bool reaches(std::string_view ns) const {
    return ns.empty() ? cluster_wide : namespaces.empty() || any_glob_match(namespaces, ns);
  }

  [[nodiscard]] Finding finding(Portion found, std::string_view how,
                                std::vector<std::string> keys) const {
    std::string message = fmt::format("{} forbids {}{}", name, describe(found.rules), how);
    return {.severity = severity,
            .field = std::move(found.field),
            .message = std::move(message),
            .fixes = {{advice}},
            .violation = Violation{std::move(keys), std::move(found.rules)}};
  }

  static constexpr std::size_t longest_advice = 1024;

  std::string name;
  std::string location;
  std::vector<std::string> namespaces;
  bool cluster_wide;
  std::string advice;
  Severity severity;
  RuleList grants;
};

void check_binding(const Prohibition& rule, const Binding& binding, const Rbac& rbac,
                   Findings& findings) {
  if (!rule.reaches(binding.meta.ns) || binding.subjects.empty()) {
    return;
  }
  const Role* const role = rbac.role(binding.role);
  if (Portion found = role == nullptr ? Portion() : rule.forbidden(*role, rbac, binding.meta.ns)) {
    found.field = "roleRef";
    findings.push_back(rule.finding(
        std::move(found),
        fmt::format(", which {} would grant{}", describe(binding.role), in_scope(binding.meta.ns)),
        subject_keys(rule.name, binding.subjects)));
  }
}

void check_role(const Prohibition& rule, const Role& role, const Rbac& rbac, Findings& findings) {
  const std::string_view ns = role.meta.ns;
  Portion found = ns.empty() || rule.reaches(ns) ? rule.forbidden(role, rbac, ns) : Portion();
  if (!found) {
    return;
  }
  if (!ns.empty()) {
    findings.push_back(rule.finding(std::move(found), in_scope(ns), {rule.name}));
    return;
  }
  // Unless it is forbidden everywhere, a ClusterRole offends only where it is bound.
  const bool everywhere = rule.namespaces.empty() && rule.cluster_wide;
  std::vector<std::string> keys;
  if (everywhere) {
    keys.push_back(rule.name);
  }
  const auto reached = roles_reached_by(role, rbac);
  Portion in_namespaces = rule.forbidden(role, rbac, "any");
  const Binding* example = nullptr;
  for (const Role* each : reached) {
    const auto bindings = bindings_where(rbac, *each, [&](const Binding& binding) {
      return rule.reaches(binding.meta.ns) && !binding.subjects.empty() &&
             (binding.meta.ns.empty() || in_namespaces);
    });
    if (!bindings.empty()) {
      keys.push_back(fmt::format("{}/{}", rule.name, each->meta.name));
      if (example == nullptr || bindings.front()->meta.ns < example->meta.ns) {
        example = bindings.front();
      }
    }
  }
  if (everywhere) {
    findings.push_back(rule.finding(std::move(found), "", std::move(keys)));
  } else if (example != nullptr) {
    rbac.rely_on(example->ref());
    rely_on_aggregation(rbac, reached);
    findings.push_back(
        rule.finding(std::move(example->meta.ns.empty() ? found : in_namespaces),
                     fmt::format(", which {} would grant{}", describe(example->ref()),
                                 in_scope(example->meta.ns)),
                     std::move(keys)));
  }
}

class ForbiddenGrants final : public Policy {
 public:
  explicit ForbiddenGrants(const Settings& settings) {
    for (const Settings& rule : settings["rules"].items()) {
      prohibitions_.emplace_back(rule);
    }
  }

  void evaluate(const Review& review, const Facts& facts, Findings& findings) const override {
    for (const Prohibition& rule : prohibitions_) {
      if (review.object.binding != nullptr) {
        check_binding(rule, *review.object.binding, facts.rbac, findings);
      } else {
        check_role(rule, *review.object.role, facts.rbac, findings);
      }
    }
  }

  /// A misspelt grant forbids nothing.
  [[nodiscard]] std::vector<std::string> unused_settings(const Facts& facts) const override {
    std::vector<std::string> lines;
    for (const Prohibition& rule : prohibitions_) {
      for (const auto& [index, misspelling] : find_misspellings(rule.grants, facts, false)) {
        lines.push_back(fmt::format("{}: in {}, {}. {}", rule.location, rule.name,
                                    misspelling.problem, misspelling.advice));
      }
    }
    return lines;
  }

 private:
  std::vector<Prohibition> prohibitions_;
};

}  // namespace

PolicyDefinition forbidden_grants() {
  return {.name = "forbidden-grants",
          .summary =
              "Denies, or warns about, the grants that the administrator's own rules forbid. "
              "There are none by default.",
          .kinds = rbac_kinds,
          .make = make_policy<ForbiddenGrants>};
}

}  // namespace portcullis::policies
