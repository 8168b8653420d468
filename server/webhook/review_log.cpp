#include "webhook/review_log.hpp"

#include "base/log.hpp"

namespace portcullis {
namespace {

std::string_view to_text(bool value) { return value ? "true" : "false"; }

void log_decision(const Review& review, const Decision& decision) {
  const Finding& finding = decision.finding;
  const bool alarming = decision.action == Action::Deny || decision.would_deny();
  log::write(alarming ? log::Level::Warn : log::Level::Info, "finding",
             {{"action", to_string(decision.action)},
              {"wouldDeny", to_text(decision.would_deny())},
              {"policy", decision.policy->definition.name},
              {"uid", review.uid},
              {"user", review.user->name},
              {"operation", to_string(review.operation)},
              {"dryRun", to_text(review.dry_run)},
              {"object", describe(review.target)},
              {"field", finding.field},
              {"message", finding.privileged_detail.empty()
                              ? finding.message
                              : finding.message + "\n" + finding.privileged_detail}});
}

}  // namespace

void log_verdict(const Review& review, const Verdict& verdict) {
  constexpr int most_lines = 20;
  int lines = 0;
  // Denials first, so that the cap never hides one behind warnings.
  for (const Severity severity : {Severity::Deny, Severity::Warn}) {
    for (const Action action : {Action::Deny, Action::Warn, Action::Audit, Action::Exempt}) {
      for (const Decision& decision : verdict.decisions) {
        if (decision.finding.severity == severity && decision.action == action &&
            lines++ < most_lines) {
          log_decision(review, decision);
        }
      }
    }
  }
  if (verdict.unjudged) {
    log_unjudged(review.uid, describe(review.target), *verdict.unjudged, verdict.allowed());
  }
}

void log_unjudged(std::string_view uid, std::string_view object, const Unjudged& unjudged,
                  bool allowed) {
  log::write(log::Level::Warn, "unjudged",
             {{"cause", to_string(unjudged.cause)},
              {"verdict", allowed ? "allowed" : "denied"},
              {"uid", uid},
              {"object", object},
              {"reason", unjudged.reason}});
}

}  // namespace portcullis
