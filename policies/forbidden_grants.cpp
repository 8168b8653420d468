// An organisation's own rules, judged by effect: wildcards, bindings and aggregation all count.
#include <fmt/format.h>

#include "built_in.hpp"
#include "rbac/shortfall.hpp"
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

  /// Whether a grant made in `ns`, or cluster-wide if that is empty, falls under it.
  [[nodiscard]] bool reaches(std::string_view ns) const {
    return ns.empty() ? cluster_wide : namespaces.empty() || any_glob_match(namespaces, ns);
  }

  /// A role offends by itself if every binding that it could have falls under the rule.
  [[nodiscard]] bool forbids_wherever_bound(const ObjectRef& role) const {
    return role.ns.empty() ? namespaces.empty() && cluster_wide : reaches(role.ns);
  }

  [[nodiscard]] Finding finding(const Grant& grant, std::string_view how) const {
    return finding_about(grant, severity,
                         fmt::format("{} forbids {}{}", name, describe(grant.rules), how),
                         {{advice}});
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

void check(const Prohibition& rule, const Review& review, const Change& change,
           Findings& findings) {
  const ObjectRef& target = review.target;
  const GrantQuery query{.rules = rule.grants,
                         .selects = [&](const Binding& binding,
                                        const Subject&) { return rule.reaches(binding.meta.ns); },
                         .most = 1};
  const auto own = rule.forbids_wherever_bound(target)
                       ? change.contribution(target, target.ns, query)
                       : std::nullopt;
  const auto bound = own && own->is_new ? std::vector<Grant>() : change.grants(query);
  if (own && (bound.empty() || !bound.front().is_new)) {
    findings.push_back(rule.finding(*own, target.ns.empty() ? "" : in_scope(target.ns)));
  } else if (!bound.empty()) {
    const Grant& grant = bound.front();
    const ObjectRef other = is_binding(target.kind) ? grant.binding->role : grant.binding->ref();
    findings.push_back(rule.finding(
        grant, fmt::format(", which {} would grant{}", describe(other), in_scope(grant.ns))));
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
      check(rule, review, facts.change, findings);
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
