#include <fmt/format.h>

#include "command_line/output.hpp"
#include "commands.hpp"
#include "report/bundle.hpp"
#include "report/fixer.hpp"

namespace portcullis::cli {
namespace {

class CheckCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.add("PATH", paths_, "Files, folders, or - for standard input").required();
    flags.add("--render", render_, "Render the Helm charts and kustomize overlays in the folders");
    flags.add("--exclude", exclude_, "Leave these paths out of the folders; may be repeated")
        .takes("GLOB");
    flags.add("--fix", fix_, "Change the files where the fix is certain");
    flags.add_requester(requester_, "Ask whether this user could install them");
    output_.declare(flags, {});
    flags.add_common();
  }

  int run(const CommonOptions& common) override {
    const Selection selection = output_.selection(common.policies);
    const Setup setup(common, Setup::Reach::OnlyIfAsked);
    const auto check_once = [&](const ReadFile& read) {
      return check(setup, {common.default_ns(), render_, exclude_, read}, selection);
    };
    return output_.finish(fix_ ? fix_files(paths_, check_once) : check_once(read_text),
                          setup.configuration->engine);
  }

 private:
  [[nodiscard]] Report check(const Setup& setup, const RepositoryOptions& options,
                             const Selection& selection) const {
    Report report{.selection = selection};
    const auto bundle = std::make_shared<Bundle>(*setup.cluster);
    // `--fix` makes a bundle for each of its rounds.
    if (!fix_) {
      leave_to_exit(bundle);
    }
    report.unread =
        read_repository(paths_, options, [&](const Manifest& manifest) { bundle->add(manifest); });
    if (!bundle->has_objects() && report.unread.errors.empty()) {
      nothing_to_check(report);
    }

    Cluster& cluster = bundle->settle();
    const auto snapshot = cluster.snapshot();
    ImageResolver images(cluster, setup.configuration->registries, {});
    const bool has_user = !requester_.user.empty();
    const NamedUser named(requester_.user, requester_.groups);
    const User user = named.user();
    const Evaluator evaluator{setup.configuration->engine, *snapshot, images,
                              has_user ? setup.cluster->confirmer() : nullptr,
                              &setup.snapshot->rbac};
    bundle->judge(evaluator, has_user ? &user : nullptr, report);
    return report;
  }

  /// As a failed `helm template` leaves its pipe, which must not look like a pass.
  void nothing_to_check(Report& report) const {
    std::string error = fmt::format(
        "{}: nothing to check: there is no whole Kubernetes object, and no review of a kind that "
        "is judged",
        printable(paths_.front() == "-" ? stdin_name : fmt::to_string(fmt::join(paths_, ", "))));
    if (report.unread.not_judged.empty()) {
      throw InputError(error);
    }
    report.unread.errors.push_back(std::move(error));
  }

  std::vector<std::string> paths_;
  std::vector<std::string> exclude_;
  bool render_ = false;
  bool fix_ = false;
  Requester requester_;
  ReportOptions output_;
};

}  // namespace

CommandDefinition check_command() {
  return {.name = "check",
          .summary = "Judge manifests before they reach a cluster",
          .example = "helm template ./chart | portcullis check --platform kubernetes -",
          .command = std::make_unique<CheckCommand>()};
}

}  // namespace portcullis::cli
