// A rule for another platform's API does nothing here today, cannot be passed on by an operator
// that does not hold it, and comes alive if somebody installs a CRD under that name.
#include "embedded/platform_rules.hpp"

#include <fmt/format.h>

#include "built_in.hpp"
#include "portcullis/platform.hpp"

namespace portcullis::policies {
namespace {

Fix exemption(const ObjectRef& role) {
  const std::string scope =
      role.ns.empty() ? "" : fmt::format("namespaces: [{}], ", quote(role.ns));
  return {"Or exempt this role in Portcullis's configuration",
          fmt::format("exemptions:\n- {{policy: platform-rules, kinds: [{}], {}names: [{}], "
                      "reason: \"say why\"}}",
                      info(role.kind).name, scope, quote(role.name))};
}

/// `part` is what a rule grants in one group; `alone` if it has no other.
Fix guard(const Rule& part, bool alone) {
  return {fmt::format("Drop {}, or write it only where the group is served; in Helm, guard it with "
                      ".Capabilities.APIVersions.Has and the version that you use",
                      alone ? "the rule" : "that group from the rule"),
          fmt::format("{{{{- if .Capabilities.APIVersions.Has {} }}}}\n{}\n{{{{- end }}}}",
                      quote(std::string(part.api_groups.front()) + "/v1"), to_yaml({&part, 1}))};
}

class PlatformRules final : public Policy {
 public:
  void evaluate(const Review& review, const Facts& facts, Findings& findings) const override {
    const Rules rules = review.object.role->rules;
    for (std::size_t i = 0; i < rules.size(); ++i) {
      const Rule& rule = rules[i];
      const auto report = [&](const Platform& owner, std::string problem, Fix fix,
                              const Rule& part) {
        findings.push_back({.severity = owner.severity,
                            .field = indexed("rules", i),
                            .message = fmt::format("{}, and this cluster ({}) does not serve it",
                                                   problem, facts.platform.title()),
                            .fixes = {std::move(fix), exemption(review.target)},
                            .violation = Violation{{"foreign"}, RuleList({&part, 1})}});
      };
      for (const std::string_view& group : rule.api_groups) {
        if (const Platform* owner = group.empty() ? nullptr : facts.platform.foreign_owner(group)) {
          Rule part = rule;
          part.api_groups = {&group, 1};
          report(*owner, fmt::format("the API group {} belongs to {}", group, owner->title),
                 guard(part, rule.api_groups.size() == 1), part);
        }
      }
      // Beside another group, a name such as "routes" or "images" may well be that group's.
      if (rule.api_groups.size() != 1 || !rule.api_groups.front().empty()) {
        continue;
      }
      for (const std::string_view& resource : rule.resources) {
        const std::string_view parent = resource.substr(0, resource.find('/'));
        if (const Platform* owner = facts.platform.foreign_legacy_owner(parent)) {
          Rule part = rule;
          part.resources = {&resource, 1};
          report(*owner, fmt::format("{} in the core group belongs to {}", parent, owner->title),
                 {fmt::format("Drop {} from the rule", printable(resource))}, part);
        }
      }
    }
  }
};

}  // namespace

PolicyDefinition platform_rules() {
  return {.name = "platform-rules",
          .summary =
              "Denies a rule for an OpenShift API group that this cluster does not serve. "
              "Warns about the same for GKE, EKS and AKS.",
          .kinds = role_kinds,
          .needs = {Need::Platform},
          .defaults = embedded::platform_rules,
          .make = make_policy<PlatformRules>};
}

}  // namespace portcullis::policies
