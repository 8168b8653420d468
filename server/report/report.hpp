#pragma once

#include <set>
#include <string>
#include <vector>

#include "admission/verdict.hpp"
#include "report/write.hpp"
#include "sources/files/repository.hpp"

namespace portcullis {

/// A finding, and where it is.
struct ReportEntry {
  ObjectName object;
  Decision decision;
  /// These two have no file for an object in a cluster.
  Origin origin{};
  Location location{};

  [[nodiscard]] std::string_view policy() const { return decision.policy->definition.name; }
  [[nodiscard]] bool denies() const { return decision.action == Action::Deny; }
  [[nodiscard]] bool is_exempt() const { return decision.action == Action::Exempt; }
  [[nodiscard]] bool would_deny() const { return decision.would_deny(); }
  /// "deny", "warn" or "exempt".
  [[nodiscard]] std::string_view action() const;
  /// What follows the message if it would deny or is exempt, in brackets; otherwise empty.
  [[nodiscard]] std::string qualifier() const;
  /// The finding's detail and every fix, as text.
  [[nodiscard]] std::string fix() const;
  /// The fix that may be applied unseen; null if there is none.
  [[nodiscard]] const Fix* certain_fix() const;

  void place(const Origin& where);
};

/// Which findings a report keeps.
struct Selection {
  /// Empty for every policy.
  std::set<std::string, std::less<>> policies{};
  bool exempt = false;

  [[nodiscard]] bool has(const ActivePolicy& policy) const {
    return policies.empty() || policies.contains(policy.definition.name);
  }
};

/// How many findings there are of each sort.
struct Tally {
  void add(const ReportEntry& entry);

  std::size_t denials = 0;
  /// These include the would-be denials.
  std::size_t warnings = 0;
  std::size_t would_deny = 0;
};

/// What `check` or `audit` found.
struct Report {
  struct NotRun {
    const PolicyDefinition* policy;
    std::string needs;
  };

  Selection selection{};
  std::vector<ReportEntry> entries{};
  std::size_t judged = 0;
  /// Objects of kinds that no policy reads.
  std::size_t passed_over = 0;
  std::size_t exempted = 0;
  std::vector<NotRun> not_run{};
  /// Configuration that matches nothing.
  std::vector<std::string> unused{};
  Unread unread{};
  /// What `--fix` changed, and the certain fixes that it left alone.
  std::vector<FileNote> fixed{};
  std::vector<FileNote> not_fixed{};

  /// `origin` is null for an object in a cluster.
  void add(const Review& review, Verdict verdict, const Origin* origin = nullptr);
  /// Lists the policies for `kinds` whose preconditions are not among `met`.
  void note_unmet(const Engine& engine, EnumSet<Kind> kinds, EnumSet<Need> met);
  [[nodiscard]] Tally tally() const;
};

/// Whether the policy is about access that is too wide, and not about RBAC that fails to work.
bool is_security_policy(std::string_view name);

struct TextStyle {
  bool colour = false;
  /// Show every finding in full, however many there are.
  bool verbose = false;
};

void write_text(const Report& report, TextStyle style, const Write& write);
void write_json(const Report& report, const Write& write);
void write_sarif(const Report& report, const Engine& engine, const Write& write);
/// A List of PolicyReports and ClusterPolicyReports.
void write_policy_reports(const Report& report, const Write& write);
/// Configuration that exempts each object from the policies that found something in it.
void write_exemptions(const Report& report, const Write& write);

}  // namespace portcullis
