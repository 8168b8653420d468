#include "report/audit.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <set>

#include "command_line/output.hpp"
#include "commands.hpp"

namespace portcullis::cli {
namespace {

void show_progress(std::string_view text) {
  if (static const bool on_terminal = isatty(STDERR_FILENO) == 1; on_terminal) {
    fmt::print(stderr, "\r{:40}\r", text);
  }
}

/// An audit has no requester, so it cannot tell whether an exemption that names one is needed.
void note_idle_exemptions(const Engine& engine, const std::set<const Exemption*>& used,
                          Report& report) {
  for (const ActivePolicy& policy : engine.policies()) {
    for (const Exemption& exemption : policy.exemptions) {
      const bool idle = !used.contains(&exemption) && !exemption.depends_on_requester();
      if (!exemption.built_in && (exemption.has_expired() || idle)) {
        report.unused.push_back(fmt::format(
            "[{}] {}: the exemption \"{}\" {}", policy.definition.name, exemption.location,
            exemption.reason, exemption.has_expired() ? "has expired" : "matches nothing"));
      }
    }
  }
}

int audit(const CommonOptions& common, const std::string& format) {
  show_progress("Reading the cluster");
  Setup setup(common, Setup::Reach::Always);
  // Left for the exit to reclaim: freeing a large cluster object by object takes a fifth of the
  // run.
  [[maybe_unused]] static const auto* volatile const never_freed = new auto(setup.snapshot);
  const Evaluator evaluator = setup.evaluator();
  Report report;
  std::set<const Exemption*> used;
  portcullis::audit(
      evaluator, *setup.cluster,
      [&](const Review& review, Verdict verdict, std::size_t done, std::size_t total) {
        if (constexpr std::size_t step = 1000; done % step == 1) {
          show_progress(fmt::format("Judging {} of {}", done, total));
        }
        for (const ActivePolicy& policy : evaluator.engine.policies()) {
          for (const Exemption& exemption : policy.exemptions) {
            if (!exemption.built_in && policy.definition.kinds.has(review.target.kind) &&
                exemption.selects(review)) {
              used.insert(&exemption);
            }
          }
        }
        report.add(review, std::move(verdict));
        return true;
      });
  show_progress("");
  std::ranges::stable_sort(report.entries, {}, &ReportEntry::object);

  EnumSet<Kind> kinds = rbac_kinds;
  kinds.add(Kind::HostedCluster);
  report.note_unmet(evaluator.engine, kinds, evaluator.met_needs(false));
  for (Report::NotRun& each : report.not_run) {
    if (each.policy->needs.has(Need::Requester)) {
      each.needs = "a requester, and an audit has none";
    }
  }
  report.unused = evaluator.unused_settings();
  note_idle_exemptions(evaluator.engine, used, report);
  return finish(report, evaluator.engine, format);
}

class AuditCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.add_format(format_, {"text", "json", "sarif", "policyreport"});
    flags.add_common();
  }

  int run(const CommonOptions& common) override { return audit(common, format_); }

 private:
  std::string format_;
};

}  // namespace

CommandDefinition audit_command() {
  return {.name = "audit",
          .summary = "Judge everything that is in a cluster",
          .example = "portcullis audit --kubeconfig ~/.kube/config",
          .command = std::make_unique<AuditCommand>()};
}

}  // namespace portcullis::cli
