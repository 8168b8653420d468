#include "report/report.hpp"

#include <fmt/format.h>

#include <array>

#include "report/policy_status.hpp"

namespace portcullis {

std::string_view ReportEntry::action() const {
  return to_string(decision.action == Action::Audit ? Action::Warn : decision.action);
}

std::string ReportEntry::qualifier() const {
  if (decision.exemption != nullptr) {
    return fmt::format(" (exempt: {})", decision.exemption->reason);
  }
  return would_deny() ? " (enforce mode would deny this)" : "";
}

std::string ReportEntry::fix() const {
  std::string text = to_text(Fix{decision.finding.privileged_detail}, "");
  for (const Fix& each : decision.finding.fixes) {
    text.append(text.empty() ? "" : "\n").append(to_text(each, ""));
  }
  return text;
}

const Fix* ReportEntry::certain_fix() const {
  const auto& fixes = decision.finding.fixes;
  const auto found = std::ranges::find_if(
      fixes, [](const Fix& each) { return each.certain && !each.edits.empty(); });
  return found == fixes.end() || is_exempt() ? nullptr : &*found;
}

void ReportEntry::place(const Origin& where) {
  const std::string& field = decision.finding.field;
  origin = where;
  location = where.locate(field.empty() ? "metadata.name" : field);
}

void Tally::add(const ReportEntry& entry) {
  if (entry.denies()) {
    ++denials;
  } else if (!entry.is_exempt()) {
    ++warnings;
    would_deny += entry.would_deny() ? 1U : 0U;
  }
}

void Report::add(const Review& review, Verdict verdict, const Origin* origin) {
  ++judged;
  for (Decision& decision : verdict.decisions) {
    if (!selection.has(*decision.policy)) {
      continue;
    }
    const bool exempt = decision.action == Action::Exempt;
    exempted += exempt ? 1U : 0U;
    if (exempt && !selection.exempt) {
      continue;
    }
    entries.push_back({ObjectName(review.target), std::move(decision)});
    if (origin != nullptr) {
      entries.back().place(*origin);
    }
  }
}

void Report::note_unmet(const Engine& engine, EnumSet<Kind> kinds, EnumSet<Need> met) {
  for (const ActivePolicy& policy : engine.policies()) {
    const auto unmet = unmet_needs(policy, met);
    const bool relevant = std::ranges::any_of(all_kinds(), [&](const KindInfo& each) {
      return kinds.has(each.kind) && policy.definition.kinds.has(each.kind);
    });
    if (policy.mode != Mode::Off && selection.has(policy) && relevant && !unmet.empty()) {
      not_run.push_back({&policy.definition, fmt::to_string(fmt::join(unmet, " and "))});
    }
  }
}

Tally Report::tally() const {
  Tally total;
  for (const ReportEntry& entry : entries) {
    total.add(entry);
  }
  return total;
}

bool is_security_policy(std::string_view name) {
  static constexpr auto names = std::to_array<std::string_view>(
      {"rbac-reach", "rbac-exposure", "forbidden-grants", "rbac-escalation"});
  return contains(names, name);
}

}  // namespace portcullis
