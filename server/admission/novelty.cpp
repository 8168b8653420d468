#include "admission/novelty.hpp"

#include "portcullis/string_map.hpp"

namespace portcullis {
namespace {

/// The old object's violations, by key.
class Baseline {
 public:
  explicit Baseline(const Findings& findings) {
    for (const Finding& finding : findings) {
      const RuleList& extent = finding.violation.extent;
      for (const std::string& key : finding.violation.keys) {
        WorkBudget::spend(sizeof(Rule) * (1 + extent.size()));
        std::vector<Rule>& rules = extents_[key].rules;
        rules.insert(rules.end(), extent.begin(), extent.end());
      }
    }
  }

  bool reaches(const Violation& violation) {
    return !violation.keys.empty() && std::ranges::all_of(violation.keys, [&](const auto& key) {
      const auto found = extents_.find(key);
      if (found == extents_.end()) {
        return false;
      }
      Extent& old = found->second;
      if (std::ranges::equal(old.rules, violation.extent)) {
        return true;
      }
      if (!old.indexed) {
        old.indexed.emplace(old.rules);
      }
      return old.indexed->covers(violation.extent);
    });
  }

 private:
  struct Extent {
    std::vector<Rule> rules;
    std::optional<Permissions> indexed;
  };

  StringMap<Extent, std::string_view> extents_;
};

}  // namespace

void excuse_old_violations(const Policy& policy, const Review& review, const Facts& facts,
                           Findings& findings) {
  const auto has_keys = [](const Finding& finding) { return !finding.violation.keys.empty(); };
  if (review.operation == Operation::Update && std::ranges::any_of(findings, has_keys)) {
    Review as_created = review;
    as_created.operation = Operation::Create;
    as_created.object = std::exchange(as_created.old, {});
    Findings old_findings;
    policy.evaluate(as_created, facts, old_findings);
    Baseline baseline(old_findings);
    for (Finding& finding : findings) {
      finding.is_new = finding.is_new && !baseline.reaches(finding.violation);
    }
  }
  std::erase_if(findings, [](const Finding& finding) {
    return !finding.is_new && finding.severity == Severity::Warn;
  });
  for (Finding& finding : findings) {
    if (!finding.is_new) {
      finding.severity = Severity::Warn;
      finding.message += " (allowed, as it was so before this update)";
    }
  }
}

}  // namespace portcullis
