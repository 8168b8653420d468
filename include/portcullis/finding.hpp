#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "portcullis/rule.hpp"

namespace portcullis {

enum class Severity : std::uint8_t { Warn, Deny };

struct Fix {
  /// What to do, such as "Add this rule to Role team-a/deployer".
  std::string advice{};
  /// Text to paste. Warnings, which are one line, leave it out.
  std::string snippet{};
};

/// What a finding is about, apart from its wording and position. On UPDATE the engine compares it
/// with the old object's findings: it is old if, under each key, they already reach its extent.
/// A violation without keys is always new.
struct Violation {
  std::vector<std::string> keys{};
  RuleList extent{};
};

/// One step from a role up to whoever writes it.
struct ChainLink {
  std::string grantor{};
  /// The grantor's own role; empty if it has none.
  std::string role{};
  /// What the grantor lacks; empty if this link is sound.
  std::string missing{};
};

/// Pass users' text through `printable` or `quote` on its way in.
struct Finding {
  Severity severity = Severity::Deny;
  /// Such as "rules[2]"; empty for the object as a whole.
  std::string field{};
  /// One line, such as "this cluster does not serve route.openshift.io".
  std::string message{};
  /// The best first; any others are alternatives.
  std::vector<Fix> fixes{};
  Violation violation{};
  /// Nearest grantor first.
  std::vector<ChainLink> chain{};
  /// The HTTP status with which the API server itself refuses this write; 0 if it does not.
  int api_server_status = 0;
};

using Findings = std::vector<Finding>;

/// "rules[2]".
std::string indexed(std::string_view field, std::size_t index);

}  // namespace portcullis
