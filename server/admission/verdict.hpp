#pragma once

#include <algorithm>
#include <cstdint>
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
};

/// Refers to the Engine that gave it.
struct Verdict {
  std::vector<Decision> decisions;
  /// Policies that threw or ran out of budget.
  unsigned failures = 0;
  /// Policies whose denials became warnings because the API server did not confirm them in time.
  unsigned unconfirmed = 0;

  [[nodiscard]] bool allowed() const {
    return std::ranges::find(decisions, Action::Deny, &Decision::action) == decisions.end();
  }
};

/// "[policy] field: message".
std::string headline(const Decision& decision);
/// The rules that the fix adds, as YAML, and then its own snippet.
std::string snippet_of(const Fix& fix);
/// The advice and then the snippet, each line after `indent`.
std::string to_text(const Fix& fix, std::string_view indent);

/// The AdmissionReview that answers `request`, in its own version.
std::string render_response(Json request, const Verdict& verdict);

}  // namespace portcullis
