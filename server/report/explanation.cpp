#include "report/explanation.hpp"

#include <fmt/format.h>

#include "admission/verdict.hpp"
#include "portcullis/platform.hpp"
#include "rbac/advice.hpp"
#include "rbac/diagnosis.hpp"
#include "rbac/shortfall.hpp"

namespace portcullis {
namespace {

/// `sentence` has been made printable.
std::string comment(std::string_view sentence) { return fmt::format("# {}.\n", sentence); }

std::string as_yaml(Fix fix) {
  const std::string advice = to_text({std::exchange(fix.advice, "")}, "# ");
  return fmt::format("{}\n{}\n", advice, to_text(fix, ""));
}

std::string quote_lines(const ErrorSummary::Lines& lines) {
  constexpr std::size_t longest_quotation = 400;
  std::string text = fmt::format(
      "# {} spoke of a refusal that was not understood. Quotas and admission refuse in the same "
      "words as RBAC, so read {}:\n",
      count_of(lines.count, "line"), lines.count == 1 ? "it" : "them");
  for (const std::string& line : lines.first) {
    text += fmt::format("#   {}\n", printable(line, longest_quotation));
  }
  return text;
}

/// The one account that the log or the files show, which then made any call that names nobody.
std::string only_caller(const ErrorSummary& summary, const Inventory* inventory) {
  std::set<std::string> callers;
  for (const auto& [who, gap] : summary.gaps) {
    callers.insert(who.first);
  }
  callers.erase("");
  if (callers.empty() && inventory != nullptr && inventory->service_accounts.size() == 1) {
    const auto& [ns, name] = *inventory->service_accounts.begin();
    return account_user(ns, name);
  }
  return callers.size() == 1 ? *callers.begin() : "";
}

/// Whether any of `rules` has resourceNames, and none would make an administrator without them.
bool may_drop_names(Rules rules, std::string_view ns) {
  bool any = false;
  for (Rule rule : rules) {
    any = !std::exchange(rule.resource_names, {}).empty() || any;
    if (is_administrative({&rule, 1}, ns)) {
      return false;
    }
  }
  return any;
}

class Explainer {
 public:
  Explainer(const Snapshot& snapshot, const Facts& facts, const Delegations& delegations)
      : snapshot_(snapshot),
        facts_(facts),
        delegations_(delegations),
        diagnoser_(snapshot.rbac, facts.discovery, facts.inventory) {}

  /// Everything but the heading. `name` is empty if the caller is unknown.
  [[nodiscard]] std::string explain(const std::string& name, const std::string& ns,
                                    const Gap& gap) const {
    std::string text = remarks(name, gap);
    const NamedUser named(name, gap.groups);
    const User user = named.user();
    const bool knows_grants = snapshot_.has_rbac && !name.empty();
    RuleList missing = compact(gap.missing);
    if (knows_grants) {
      const RuleList lacking =
          stored_permissions(holdings(snapshot_.rbac, user, ns)).missing(missing);
      if (lacking.empty()) {
        return text + comment(fmt::format("It holds {} by now", describe(missing)));
      }
      Diagnosis diagnosis = diagnoser_.diagnose(user, ns, lacking);
      for (const MissedGrant& cause : diagnosis.causes) {
        text += comment("Cause: " + cause.problem) +
                (cause.advice.empty() ? "" : comment(cause.advice));
      }
      missing = std::move(diagnosis.still_missing);
      if (missing.empty()) {
        return text + comment("No new rule is needed");
      }
    }
    for (const std::string& note : gap.notes) {
      text += comment(note);
    }
    const RuleList wanted = worth_granting(missing, ns, gap.old_format, text);
    if (wanted.empty()) {
      return text;
    }
    if (Account(name).name == "default") {
      text += comment(
          "Every pod that names no account runs as default, so first give this one its own");
    }
    if (may_drop_names(wanted, ns)) {
      text += comment("Leave resourceNames out if it has to reach other objects too");
    }
    if (!knows_grants) {
      return text +
             as_yaml(add_rules_to(ns.empty() ? "a ClusterRole that a ClusterRoleBinding gives it"
                                             : "a role that is bound to it there",
                                  wanted));
    }
    const Chain chain = delegations_.trace(snapshot_.rbac, user, ns, wanted);
    return is_short(chain) ? text + as_yaml(repair(chain)) : text;
  }

 private:
  /// What the errors themselves say.
  [[nodiscard]] std::string remarks(std::string_view user, const Gap& gap) const {
    std::string text;
    if (user == "system:anonymous") {
      text += comment("These calls had no credentials. Give them some, unless anyone may do this");
    }
    if (gap.ns_guessed) {
      text +=
          comment("An escalation error does not state its namespace; pass -n if it was another");
    }
    for (const std::string& role : gap.roles_not_found) {
      text +=
          comment(fmt::format("Cause: the API server says that a binding of this user refers to "
                              "{}, which does not exist",
                              role));
    }
    if (!gap.roles_not_found.empty() && !snapshot_.has_rbac) {
      text += comment(
          "If that role was meant to grant this, create it or correct the roleRef, and add "
          "nothing");
    }
    return text;
  }

  /// Appends to `text` why the rest is not.
  [[nodiscard]] RuleList worth_granting(Rules missing, std::string_view ns, bool old_cluster,
                                        std::string& text) const {
    Triage sorted = triage(missing, ns, facts_);
    for (const Needless& needless : sorted.to_drop) {
      // What a cluster of that age served is not known.
      if (old_cluster && needless.reason.find("removed in Kubernetes") != std::string::npos) {
        sorted.to_grant.add(needless.rules);
        continue;
      }
      text += comment(fmt::format("Do not add {}: {}", describe(needless.rules), needless.reason));
      text += comment("Remove or correct the rule or call that asks for it instead");
    }
    if (!sorted.administrative.empty()) {
      text += comment(fmt::format("Do not add {}: whoever holds that is an administrator",
                                  describe(sorted.administrative)));
      text +=
          comment("Narrow the role or call that asks for it, or leave that to an administrator");
      return {};
    }
    for (const Rule& rule : sorted.to_grant) {
      for (const std::string_view& group : rule.api_groups) {
        if (const Platform* const owner = facts_.platform.foreign_owner(group)) {
          Rule part = rule;
          part.api_groups = {&group, 1};
          text +=
              comment(fmt::format("Unless this cluster is {} (see --platform), remove the rule or "
                                  "call that asks for {}",
                                  owner->title, describe({&part, 1})));
        }
      }
    }
    return compact(sorted.to_grant);
  }

  const Snapshot& snapshot_;
  const Facts& facts_;
  const Delegations& delegations_;
  Diagnoser diagnoser_;
};

/// Some clients print a refused URL on one line, and the API server's error on another.
bool is_told_again(const Gap& nameless, const std::string& ns, const std::string& caller,
                   const ErrorSummary& summary) {
  const auto named = summary.gaps.find({caller, ns});
  return !caller.empty() && named != summary.gaps.end() &&
         Permissions(named->second.missing).covers(nameless.missing);
}

}  // namespace

void write_explanation(const ErrorSummary& summary, const Snapshot& snapshot, const Facts& facts,
                       const Delegations& delegations, const Write& write) {
  std::string_view separator;
  const auto document = [&](const std::string& text) {
    write(std::string(std::exchange(separator, "---\n")) + text);
  };
  const Explainer explainer(snapshot, facts, delegations);
  const std::string caller = only_caller(summary, facts.inventory);
  for (const auto& [who, gap] : summary.gaps) {
    const auto& [named, ns] = who;
    if (named.empty() && is_told_again(gap, ns, caller, summary)) {
      continue;
    }
    const std::string& user = named.empty() ? caller : named;
    std::string text =
        fmt::format("# {}{}: {}\n", user.empty() ? "An unnamed caller" : printable(user),
                    in_scope(ns), count_of(gap.errors, "error"));
    if (named.empty()) {
      text += comment(user.empty()
                          ? "The log does not name the caller; pass --as to have its roles examined"
                          : "The log does not name the caller; pass --as if it was another");
    }
    document(text + explainer.explain(user, ns, gap));
  }
  // These have no rules, so they need no document of their own.
  for (const auto& [note, count] : summary.others) {
    write(comment(fmt::format("{}: {}", count_of(count, "error"), note)));
  }
  const bool found = !summary.gaps.empty() || !summary.others.empty();
  if (summary.not_understood.count != 0) {
    write(quote_lines(summary.not_understood));
  } else if (!found) {
    write(summary.mentions.count != 0
              ? quote_lines(summary.mentions)
              : "# No \"forbidden\" or \"attempting to grant\" error was found.\n");
  }
  if (summary.left_out != 0) {
    write(
        comment(fmt::format("{} came after the limit on distinct errors. Mend these and run it "
                            "again, or filter the log",
                            count_of(summary.left_out, "more error"))));
  }
}

}  // namespace portcullis
