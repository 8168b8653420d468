#pragma once

#include <cstdio>
#include <memory>
#include <string>
#include <vector>

#include "admission/verdict.hpp"
#include "sources/files/manifests.hpp"

namespace portcullis {

/// A denial or a warning, and where it is.
struct ReportEntry {
  Kind kind;
  std::string ns;
  std::string name;
  Decision decision;
  /// Null for an object in a cluster.
  std::shared_ptr<ManifestFile> file{};
  Lines lines{};

  [[nodiscard]] ObjectRef object() const { return {kind, ns, name}; }
  [[nodiscard]] bool denies() const { return decision.action == Action::Deny; }
  /// Only its policy's mode keeps it from denying.
  [[nodiscard]] bool would_deny() const {
    return !denies() && decision.finding.severity == Severity::Deny;
  }
  /// Every fix, as text.
  [[nodiscard]] std::string fix() const;
};

/// What `check` or `audit` found.
struct Report {
  struct NotRun {
    const PolicyDefinition* policy;
    std::string needs;
  };

  std::vector<ReportEntry> entries;
  std::size_t judged = 0;
  std::size_t passed_over = 0;
  std::size_t exempted = 0;
  std::vector<NotRun> not_run;
  /// Configuration that matches nothing.
  std::vector<std::string> unused;

  /// `source` and `prefix` say where the object's fields are, if it came from a file.
  void add(const Review& review, Verdict verdict, const Manifest* source = nullptr,
           std::string_view prefix = {});
  /// Lists the policies for `kinds` whose preconditions are not among `met`.
  void note_unmet(const Engine& engine, EnumSet<Kind> kinds, EnumSet<Need> met);
  [[nodiscard]] std::size_t denials() const;
};

std::string report_as_text(const Report& report, bool colour);
std::string report_as_json(const Report& report);
std::string report_as_sarif(const Report& report, const Engine& engine);
/// A List of PolicyReports and ClusterPolicyReports.
std::string report_as_policy_reports(const Report& report);

}  // namespace portcullis
