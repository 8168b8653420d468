#include <fmt/format.h>

#include <map>

#include "admission/verdict.hpp"
#include "commands.hpp"
#include "rbac/shortfall.hpp"
#include "sources/logs/api_errors.hpp"

namespace portcullis::cli {
namespace {

/// All that one user lacks in one scope.
struct Gap {
  std::size_t errors = 0;
  std::vector<std::string> groups;
  bool ns_guessed = false;
  RuleList missing;
};

using Gaps = std::map<std::pair<std::string, std::string>, Gap>;

void add_errors(std::string_view log, const CommonOptions& common, Gaps& gaps) {
  for (ApiError& error : find_api_errors(log)) {
    if (error.ns_unstated) {
      const std::string_view home = service_account_namespace(error.user);
      error.ns = common.ns.empty() && !home.empty() ? std::string(home) : common.default_ns();
    }
    Gap& gap = gaps[{error.user, error.ns}];
    ++gap.errors;
    gap.ns_guessed = gap.ns_guessed || (error.ns_unstated && common.ns.empty());
    gap.missing.add(error.missing);
    if (!error.groups.empty()) {
      gap.groups = std::move(error.groups);
    }
  }
}

/// Comments and rules, so that the whole can be pasted under `rules:`.
std::string as_yaml(const Fix& fix) {
  const std::string rules = to_text({.snippet = snippet_of(fix)}, "");
  return to_text({fix.advice}, "# ") + "\n" + rules + (rules.empty() ? "" : "\n");
}

class Explanation {
 public:
  explicit Explanation(const Setup& setup)
      : snapshot_(*setup.snapshot),
        delegations_(setup.configuration->delegations),
        platform_(setup.configuration->engine.platforms(), *snapshot_.discovery, snapshot_.live) {}

  [[nodiscard]] std::string of(const std::string& user, const std::string& ns,
                               const Gap& gap) const {
    std::string text =
        fmt::format("# {}{}: {}\n", printable(user), in_scope(ns), count_of(gap.errors, "error"));
    if (user == "system:anonymous") {
      text += "# These calls had no credentials. Give them some, unless anyone may do this.\n";
    }
    if (gap.ns_guessed) {
      text += "# An escalation error does not state its namespace; pass -n if it was another.\n";
    }
    RuleList wanted;
    for (Rule rule : compact(gap.missing)) {
      std::vector<std::string_view> groups;
      for (const std::string_view& group : Names(rule.api_groups)) {
        rule.api_groups = {&group, 1};
        const Platform* const owner = platform_.foreign_owner(group);
        text += owner == nullptr ? "" : foreign(rule, *owner);
        if (owner == nullptr || !platform_.known()) {
          groups.push_back(group);
        }
      }
      rule.api_groups = groups;
      if (!groups.empty() || !rule.non_resource_urls.empty()) {
        wanted.add(rule);
      }
    }
    if (std::ranges::any_of(wanted,
                            [](const Rule& rule) { return !rule.resource_names.empty(); })) {
      text += "# Leave resourceNames out if it has to reach other objects too.\n";
    }
    return wanted.empty() ? text
                          : text + as_yaml(repair(NamedUser(user, gap.groups).user(), ns, wanted));
  }

 private:
  [[nodiscard]] std::string foreign(const Rule& rule, const Platform& owner) const {
    const std::string what = describe({&rule, 1});
    if (!platform_.known()) {
      return fmt::format(
          "# Unless this cluster is {} (see --platform), remove the rule or call that asks for "
          "{}.\n",
          owner.title, what);
    }
    return fmt::format(
        "# Do not add {}: that API belongs to {}, and this cluster does not serve it.\n"
        "# Remove the rule or call that asks for it instead.\n",
        what, owner.title);
  }

  [[nodiscard]] Fix repair(const User& user, const std::string& ns, const RuleList& wanted) const {
    if (!snapshot_.has_rbac) {
      return add_rules_to(ns.empty() ? "a ClusterRole that a ClusterRoleBinding gives it"
                                     : "a role that is bound to it there",
                          wanted);
    }
    const Chain chain = delegations_.trace(snapshot_.rbac, user, ns, wanted);
    if (!is_short(chain)) {
      return {fmt::format("It holds {} by now", describe(wanted))};
    }
    return portcullis::repair(chain);
  }

  const Snapshot& snapshot_;
  const Delegations& delegations_;
  ClusterPlatform platform_;
};

int explain(const CommonOptions& common, const std::vector<std::string>& logs) {
  const Setup setup(common, Setup::Reach::OnlyIfAsked);
  Gaps gaps;
  for (const std::string& log : logs) {
    add_errors(read_text(log).text, common, gaps);
  }
  if (gaps.empty()) {
    print("# No \"forbidden\" or \"attempting to grant\" error was found.\n");
  }
  const Explanation explanation(setup);
  std::string_view separator;
  for (const auto& [who, gap] : gaps) {
    print(std::string(std::exchange(separator, "---\n")) +
          explanation.of(who.first, who.second, gap));
  }
  return nothing_denied;
}

class ExplainCommand final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.add("LOG", logs_, "Files, or - for standard input (the default)");
    flags.add_common();
  }

  int run(const CommonOptions& common) override { return explain(common, logs_); }

 private:
  std::vector<std::string> logs_{"-"};
};

}  // namespace

CommandDefinition explain_command() {
  return {.name = "explain",
          .summary = "Turn forbidden errors in logs into the rules to add",
          .example = "kubectl logs deploy/my-operator | portcullis explain",
          .command = std::make_unique<ExplainCommand>()};
}

}  // namespace portcullis::cli
