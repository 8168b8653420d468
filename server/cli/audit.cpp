#include "report/audit.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <map>
#include <set>

#include "admission/decode.hpp"
#include "command_line/output.hpp"
#include "command_line/progress.hpp"
#include "commands.hpp"

namespace portcullis::cli {
namespace {

/// Gives each finding its place in the files of `--state`. A pipe cannot be read a second time.
void place_in_files(const CommonOptions& common, Report& report) {
  std::multimap<ObjectRef, ReportEntry*> entries;
  for (ReportEntry& entry : report.entries) {
    entries.emplace(entry.object.ref(), &entry);
  }
  std::vector<std::string> paths = common.state;
  std::erase_if(paths, [](const std::string& path) {
    return path == "-" || std::filesystem::is_other(path);
  });
  read_manifests(paths, common.default_ns(), [&](const Manifest& manifest) {
    if (manifest.kind != Kind::Other) {
      const auto [first, last] = entries.equal_range(identify(manifest.json, manifest.fallback()));
      std::for_each(first, last, [&](const auto& each) { each.second->place(manifest.origin); });
    }
  });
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

int audit(const CommonOptions& common, const ReportOptions& output) {
  Report report{.selection = output.selection(common.policies)};
  Setup setup(common, Setup::Reach::Always);
  leave_to_exit(setup.snapshot);
  const Evaluator evaluator = setup.evaluator();
  std::set<const Exemption*> used;
  std::optional<Progress> progress(std::in_place);
  portcullis::audit(
      evaluator, *setup.cluster,
      [&](const Review& review, Verdict verdict, std::size_t done, std::size_t total) {
        if (progress->is_due()) {
          progress->show(fmt::format("Judging {} of {}", done, total));
        }
        for (const ActivePolicy& policy : evaluator.engine.policies()) {
          for (const Exemption& exemption : policy.exemptions) {
            if (!exemption.built_in && policy.definition.kinds.has(review.target.kind) &&
                exemption.selects(review)) {
              used.insert(&exemption);
            }
          }
        }
        if (common.ns.empty() || review.target.ns == common.ns) {
          report.add(review, std::move(verdict));
        }
        return true;
      });
  progress.reset();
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
  std::erase_if(report.unused, [&](std::string_view line) {
    const auto& wanted = report.selection.policies;
    return !wanted.empty() && !wanted.contains(line.substr(1, line.find(']') - 1));
  });
  if (output.format() == "sarif" && !report.entries.empty()) {
    place_in_files(common, report);
  }
  return output.finish(report, evaluator.engine);
}

class AuditCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    output_.declare(flags, {"policyreport"});
    flags.add_common();
  }

  int run(const CommonOptions& common) override { return audit(common, output_); }

 private:
  ReportOptions output_;
};

}  // namespace

CommandDefinition audit_command() {
  return {.name = "audit",
          .summary = "Judge everything that is in a cluster",
          .example = "portcullis audit --kubeconfig ~/.kube/config",
          .command = std::make_unique<AuditCommand>()};
}

}  // namespace portcullis::cli
