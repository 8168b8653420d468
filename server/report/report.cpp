#include "report/report.hpp"

#include <fmt/format.h>

#include "report/policy_status.hpp"

namespace portcullis {

std::string ReportEntry::fix() const {
  std::string text;
  for (const Fix& each : decision.finding.fixes) {
    text.append(text.empty() ? "" : "\n").append(to_text(each, ""));
  }
  return text;
}

void Report::add(const Review& review, Verdict verdict, const Manifest* source,
                 std::string_view prefix) {
  ++judged;
  for (Decision& decision : verdict.decisions) {
    if (decision.action == Action::Exempt) {
      ++exempted;
      continue;
    }
    const ObjectRef& object = review.target;
    ReportEntry entry{object.kind, std::string(object.ns), std::string(object.name),
                      std::move(decision)};
    if (source != nullptr) {
      const std::string& field = entry.decision.finding.field;
      entry.file = source->file;
      entry.lines =
          source->locate(fmt::format("{}.{}", prefix, field.empty() ? "metadata.name" : field));
    }
    entries.push_back(std::move(entry));
  }
}

void Report::note_unmet(const Engine& engine, EnumSet<Kind> kinds, EnumSet<Need> met) {
  for (const ActivePolicy& policy : engine.policies()) {
    const auto unmet = unmet_needs(policy, met);
    const bool relevant = std::ranges::any_of(all_kinds(), [&](const KindInfo& each) {
      return kinds.has(each.kind) && policy.definition.kinds.has(each.kind);
    });
    if (policy.mode != Mode::Off && relevant && !unmet.empty()) {
      not_run.push_back({&policy.definition, fmt::to_string(fmt::join(unmet, " and "))});
    }
  }
}

std::size_t Report::denials() const {
  return static_cast<std::size_t>(std::ranges::count_if(entries, &ReportEntry::denies));
}

}  // namespace portcullis
