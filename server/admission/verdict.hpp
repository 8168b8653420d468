#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "admission/engine.hpp"

namespace portcullis {

/// What becomes of a finding, once modes and exemptions have had their say.
enum class Action : std::uint8_t { Deny, Warn, Audit, Exempt };
std::string_view to_string(Action action);

struct Decision {
  const ActivePolicy* policy = nullptr;
  Action action = Action::Deny;
  Finding finding{};
  const Exemption* exemption = nullptr;

  /// Only its policy's mode keeps it from denying.
  [[nodiscard]] bool would_deny() const {
    return (action == Action::Warn || action == Action::Audit) &&
           finding.severity == Severity::Deny && !finding.transient;
  }
};

/// Why a review could not be judged in full.
enum class Cause : std::uint8_t {
  /// A policy threw, or ran out of its work budget.
  Failed,
  /// An image did not come from its registry.
  TimedOut,
  /// The API server did not answer for what a denial rests on.
  Unconfirmed,
  /// It is forbidden together with a write that may or may not have been stored.
  Conflict,
  /// The cache has not caught up with the cluster.
  NotReady,
  /// There was no room for it.
  Overloaded,
};
std::string_view to_string(Cause cause);

struct Unjudged {
  Cause cause;
  std::string reason;
  /// It is refused, for the client to retry, whatever the decisions are.
  bool refuses = false;
};

/// Refers to the Engine that gave it.
struct Verdict {
  std::vector<Decision> decisions{};
  std::optional<Unjudged> unjudged{};
  bool requester_may_see_detail = false;

  [[nodiscard]] bool allowed() const {
    return !(unjudged && unjudged->refuses) &&
           std::ranges::find(decisions, Action::Deny, &Decision::action) == decisions.end();
  }
};

/// "[policy] field: message".
std::string headline(const Decision& decision);
/// The rules that the fix adds, as YAML, and then its own snippet.
std::string snippet_of(const Fix& fix);
/// The advice and then the snippet, each line after `indent`.
std::string to_text(const Fix& fix, std::string_view indent);

}  // namespace portcullis
