// A rule for another platform's API does nothing here today, cannot be passed on by an operator
// that does not hold it, and comes alive if somebody installs a CRD under that name.
#include "embedded/platform_rules.hpp"

#include <fmt/format.h>

#include "built_in.hpp"
#include "portcullis/platform.hpp"
#include "rbac/misspelling.hpp"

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

/// One group of a rule, or one resource that a platform once kept in the core group.
struct ForeignPart {
  const Platform* owner;
  std::size_t rule_index;
  RuleTerm term;
  Rule rule;

  [[nodiscard]] bool is_group() const { return term.list == "apiGroups"; }
};

std::vector<ForeignPart> foreign_parts(Rules rules, const ClusterPlatform& platform) {
  std::vector<ForeignPart> parts;
  for (std::size_t i = 0; i < rules.size(); ++i) {
    const Rule& rule = rules[i];
    for (std::size_t g = 0; g < rule.api_groups.size(); ++g) {
      const std::string_view group = rule.api_groups[g];
      if (const Platform* owner = group.empty() ? nullptr : platform.foreign_owner(group)) {
        parts.push_back({owner, i, {"apiGroups", rule.api_groups, g}, rule});
        parts.back().rule.api_groups = rule.api_groups.subspan(g, 1);
      }
    }
    // Beside another group, a name such as "routes" or "images" may well be that group's.
    if (rule.api_groups.size() != 1 || !rule.api_groups.front().empty()) {
      continue;
    }
    for (std::size_t r = 0; r < rule.resources.size(); ++r) {
      std::string_view resource = rule.resources[r];
      if (const Platform* owner = platform.foreign_legacy_owner(take_until(resource, '/'))) {
        parts.push_back({owner, i, {"resources", rule.resources, r}, rule});
        parts.back().rule.resources = rule.resources.subspan(r, 1);
      }
    }
  }
  return parts;
}

/// Each once, in order, and no more than a reader will take in.
class ShortList {
 public:
  void add(std::string item) {
    if (std::ranges::find(items_, item) != items_.end()) {
      return;
    }
    is_cut_ = items_.size() == most;
    if (!is_cut_) {
      items_.push_back(std::move(item));
    }
  }

  [[nodiscard]] std::size_t size() const { return items_.size(); }
  [[nodiscard]] std::string text(std::string_view separator = ", ") const {
    return fmt::format("{}{}", fmt::join(items_, separator), is_cut_ ? " and more" : "");
  }

 private:
  static constexpr std::size_t most = 12;

  std::vector<std::string> items_;
  bool is_cut_ = false;
};

std::string describe_parts(std::span<const ForeignPart> parts, const ClusterPlatform& platform) {
  ShortList names;
  ShortList owners;
  ShortList fields;
  for (const ForeignPart& part : parts) {
    names.add(printable(part.term.text()) + (part.is_group() ? "" : " in the core group"));
    owners.add(part.owner->title);
    fields.add(indexed("rules", part.rule_index));
  }
  const bool is_one = names.size() == 1;
  const std::string_view noun = is_one ? "the API group " : "the API groups ";
  return fmt::format("{}{} {} to {}, and this cluster ({}) does not serve {}{}",
                     std::ranges::all_of(parts, &ForeignPart::is_group) ? noun : "", names.text(),
                     is_one ? "belongs" : "belong", owners.text(" and "), platform.title(),
                     is_one ? "it" : "them",
                     fields.size() == 1 ? "" : fmt::format(" (in {})", fields.text()));
}

/// From the last, so that no removal moves the next one's field.
std::vector<Edit> removals(std::span<const ForeignPart> parts, const ObjectRef& role) {
  std::vector<Edit> edits;
  for (std::size_t end = parts.size(); end > 0;) {
    const ForeignPart& last = parts[end - 1];
    const std::string field = indexed("rules", last.rule_index);
    const std::size_t entries = last.term.entries.size();
    const bool is_whole = end >= entries && parts[end - entries].rule_index == last.rule_index;
    edits.push_back(Edit::remove(
        role,
        is_whole ? field : fmt::format("{}.{}", field, indexed(last.term.list, last.term.index))));
    end -= is_whole ? entries : 1;
  }
  return edits;
}

/// The rules, each under the Helm condition that its group is served.
std::string guarded(std::span<const ForeignPart> parts) {
  constexpr std::size_t most_shown = 8;
  std::vector<std::string> blocks;
  for (const ForeignPart& part : parts) {
    if (part.is_group() && blocks.size() < most_shown) {
      blocks.push_back(
          fmt::format("{{{{- if .Capabilities.APIVersions.Has {} }}}}\n{}\n{{{{- end }}}}",
                      quote(std::string(part.term.text()) + "/v1"), to_yaml({&part.rule, 1})));
    }
  }
  return fmt::to_string(fmt::join(blocks, "\n"));
}

Fix drop(std::span<const ForeignPart> parts, const Review& review) {
  Fix fix{.edits = removals(parts, review.target)};
  const bool is_one = fix.edits.size() == 1;
  if (std::ranges::all_of(
          fix.edits, [](const Edit& edit) { return edit.field.find('.') == std::string::npos; })) {
    fix.advice = is_one ? "Drop the rule" : "Drop those rules";
  } else {
    fix.advice = is_one ? fmt::format("Drop {} from the rule", printable(parts[0].term.text()))
                        : "Drop those entries";
  }
  if (std::ranges::any_of(parts, &ForeignPart::is_group)) {
    fix.advice += fmt::format(
        ", or write {0} only where the group is served; in Helm, guard {0} with "
        ".Capabilities.APIVersions.Has and the version that you use",
        is_one ? "it" : "them");
    // An audit has no manifest to paste into.
    fix.snippet = review.object.json ? guarded(parts) : "";
  }
  return fix;
}

class PlatformRules final : public Policy {
 public:
  void evaluate(const Review& review, const Facts& facts, Findings& findings) const override {
    const auto parts = foreign_parts(review.object.role->rules, facts.platform);
    if (parts.empty()) {
      return;
    }
    const Severity severity = std::ranges::max(parts, {}, [](const auto& part) {
                                return part.owner->severity;
                              }).owner->severity;
    // Only what denies decides whether a denial is new.
    RuleList extent;
    for (const ForeignPart& part : parts) {
      if (part.owner->severity == severity) {
        extent.add(part.rule);
      }
    }
    Finding& finding =
        findings.emplace_back(Finding{.severity = severity,
                                      .field = indexed("rules", parts.front().rule_index),
                                      .message = describe_parts(parts, facts.platform),
                                      .fixes = {drop(parts, review)},
                                      .violation = Violation{{"foreign"}, std::move(extent)}});
    // A report would repeat this for every role, and has its own way to write exemptions.
    if (review.authorized) {
      finding.fixes.push_back(exemption(review.target));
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
