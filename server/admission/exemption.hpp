#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/time.hpp"
#include "portcullis/policy.hpp"

namespace portcullis {

/// Excuses some writes from one policy. Each list that is given must match.
struct Exemption {
  explicit Exemption(const Settings& settings);

  /// Whether it selects the write, expired or not.
  [[nodiscard]] bool selects(const Review& review) const;
  /// Whether it excuses this finding about a write that it selects.
  [[nodiscard]] bool covers(const Finding& finding) const {
    return rule.empty() || rule == finding.rule;
  }
  [[nodiscard]] bool has_expired() const { return expires && wall_now() >= *expires; }
  [[nodiscard]] bool depends_on_requester() const { return !users.empty() || !groups.empty(); }

  std::vector<Kind> kinds;
  std::vector<std::string> namespaces;
  std::vector<std::string> names;
  std::vector<std::string> users;
  std::vector<std::string> groups;
  /// The one configured rule that it waives; empty for the whole policy.
  std::string rule;
  std::string reason;
  std::optional<WallTime> expires;
  std::string location;
  bool built_in;
};

}  // namespace portcullis
