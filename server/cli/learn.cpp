#include <fmt/format.h>

#include "base/error.hpp"
#include "commands.hpp"
#include "rbac/shortfall.hpp"
#include "report/learned.hpp"

namespace portcullis::cli {
namespace {

/// An account that the log never shows has used nothing.
void add_bound_users(const RbacStore& cluster, const UserSelection& users, Activity& activity) {
  for (const Kind kind : {Kind::ClusterRoleBinding, Kind::RoleBinding}) {
    for (const StoredObject& object : cluster.list(kind)) {
      for (const Subject& subject : object.binding->subjects) {
        if (!subject.is_group && users.has(subject.name)) {
          activity.account(subject.name);
        }
      }
    }
  }
}

/// On standard error for whoever runs the command, and in the output for whoever reviews it.
std::string warn_of(const std::vector<std::string>& gaps) {
  std::string comments;
  for (const std::string& gap : gaps) {
    fmt::print(stderr, "warning: {}\n", gap);
    comments += "# Incomplete: " + gap + "\n";
  }
  return comments;
}

/// Whoever pipes the roles to kubectl never sees the comments in them.
void warn_of_refusals(std::span<const LearnedNeeds> needs) {
  for (const LearnedNeeds& each : needs) {
    if (!each.refused.empty()) {
      fmt::print(stderr, "warning: these roles give {} what it was refused{}: {}\n",
                 printable(each.subject), in_scope(each.ns), describe(each.refused));
    }
  }
}

class LearnCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.add("LOG", logs_, "Audit logs, gzipped or not, or - for standard input").required();
    flags
        .add("--user", users_,
             "Learn only from these users; may be repeated. By default, from all but Kubernetes' "
             "own components")
        .takes("GLOB");
    flags.add_format(format_, {"config", "rbac", "unused"});
    flags.add_common();
  }

  int run(const CommonOptions& common) override {
    const Setup setup(common,
                      format_ == "unused" ? Setup::Reach::Always : Setup::Reach::OnlyIfAsked);
    const RbacStore& cluster = setup.snapshot->rbac;
    const UserSelection users(users_);
    Activity activity;
    const LogSummary summary = read_logs(users, activity);
    activity.complete(cluster);

    std::vector<std::string> gaps;
    if (format_ != "config") {
      gaps = describe_unseen(activity);
    }
    if (!summary.has_reads) {
      gaps.emplace_back("The log has no get or list, so reads were probably not logged.");
    }
    print_parts([&](const Write& write) {
      write(warn_of(gaps));
      if (format_ == "config") {
        write_configuration(learn_links(activity), learn_needs(activity, Sharing::AmongAlike),
                            write);
      } else if (format_ == "rbac") {
        const std::vector<LearnedNeeds> needs = learn_needs(activity, Sharing::None);
        warn_of_refusals(needs);
        write_roles(needs, write);
      } else {
        add_bound_users(cluster, users, activity);
        write_unused(find_unused_grants(activity, cluster, setup.configuration->delegations),
                     summary, write);
      }
    });
    return nothing_denied;
  }

 private:
  LogSummary read_logs(const UserSelection& users, Activity& activity) const {
    ActivityReader reader(users, activity);
    for (const std::string& log : logs_) {
      reader.read(log);
    }
    const LogSummary& summary = reader.summary();
    const std::size_t accounts = activity.accounts().size();
    if (accounts == 0 && format_ != "unused") {
      throw InputError(fmt::format(
          "the log has {}, but none from {}", count_of(summary.events, "event"),
          users.is_default()
              ? "anyone other than Kubernetes' own components and system:masters; see --user"
              : "a user that --user matches"));
    }
    fmt::print(stderr, "Read {}, learned from {}, and skipped {}.\n",
               count_of(summary.events, "event"), count_of(accounts, "account"),
               count_of(summary.skipped, "line"));
    return summary;
  }

  std::vector<std::string> logs_;
  std::vector<std::string> users_;
  std::string format_;
};

}  // namespace

CommandDefinition learn_command() {
  return {
      .name = "learn",
      .summary = "Write links, contracts or least-privilege roles from audit logs",
      .example = "portcullis learn audit.log --user 'system:serviceaccount:shop:*' > learned.yaml",
      .command = std::make_unique<LearnCommand>()};
}

}  // namespace portcullis::cli
