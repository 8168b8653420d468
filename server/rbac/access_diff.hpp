#pragma once

#include <vector>

#include "rbac/access_map.hpp"

namespace portcullis {

/// What one subject can do in one scope that it could not, and the reverse.
struct AccessChange {
  Subject subject;
  /// Empty for cluster-wide.
  std::string_view ns;
  RuleList gained{};
  RuleList lost{};
  /// Of what is gained, such as "reading secrets".
  std::vector<std::string_view> dangers{};
  /// Roles that it is newly bound to, or no longer, whose rules are not known.
  std::vector<ObjectRef> unknown_gained{};
  std::vector<ObjectRef> unknown_lost{};
};

/// How access differs between two states of RBAC, which must outlive this.
class AccessDiff {
 public:
  AccessDiff(const Rbac& before, const Rbac& after);

  [[nodiscard]] const Rbac& after() const { return after_; }
  /// Dangerous gains first.
  [[nodiscard]] const std::vector<AccessChange>& changes() const { return changes_; }
  [[nodiscard]] const std::vector<Answer>& new_administrators() const { return promoted_; }
  [[nodiscard]] const std::vector<Answer>& former_administrators() const { return demoted_; }
  [[nodiscard]] bool empty() const {
    return changes_.empty() && promoted_.empty() && demoted_.empty();
  }

 private:
  const Rbac& after_;
  AccessMap old_map_;
  AccessMap new_map_;
  std::vector<AccessChange> changes_;
  std::vector<Answer> promoted_;
  std::vector<Answer> demoted_;
};

}  // namespace portcullis
