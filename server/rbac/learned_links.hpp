#pragma once

#include <set>
#include <string>

#include "rbac/activity.hpp"

namespace portcullis {

/// A link of `rbac-delegation`, as its configuration spells it.
struct LearnedLink {
  std::string grantor;
  Kind kind;
  std::string ns;
  std::string name;

  friend auto operator<=>(const LearnedLink&, const LearnedLink&) = default;
};

/// Who writes which roles. A name or namespace becomes a glob only if the pattern was seen twice.
std::set<LearnedLink> learn_links(const Activity& activity);

}  // namespace portcullis
