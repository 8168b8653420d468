#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "portcullis/string_map.hpp"
#include "rbac/near_miss.hpp"
#include "rbac/store.hpp"

namespace portcullis {

/// Why a grant that exists does not apply.
struct MissedGrant {
  std::string problem;
  /// Empty if only a new rule will help.
  std::string advice{};
};

struct Diagnosis {
  std::vector<MissedGrant> causes;
  /// What the user would still lack after taking the advice that is beyond doubt.
  RuleList still_missing;
};

/// Finds the grants that narrowly miss users. It indexes every binding once, so it is for commands
/// and not for reviews.
class Diagnoser {
 public:
  /// `inventory` may be null. Every argument must outlive this.
  Diagnoser(const RbacStore& rbac, const Discovery& discovery, const Inventory* inventory);

  /// `user` was refused for want of `missing` in `ns`.
  [[nodiscard]] Diagnosis diagnose(const User& user, std::string_view ns, Rules missing) const;

 private:
  class Search;

  /// One subject of one binding.
  struct Mention {
    const Binding* binding;
    std::size_t index;

    [[nodiscard]] const Subject& subject() const { return binding->subjects[index]; }
  };

  const RbacStore& rbac_;
  const Discovery& discovery_;
  const Inventory* inventory_;
  /// By the lower-case end of the subject's name, after any ":" or "#".
  StringMap<std::vector<Mention>> by_short_name_;
  StringMap<std::vector<Mention>> by_account_namespace_;
  /// By their namespace.
  StringMap<std::vector<const Role*>> unbound_roles_;
};

}  // namespace portcullis
