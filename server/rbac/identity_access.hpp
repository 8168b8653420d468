#pragma once

#include <optional>
#include <vector>

#include "rbac/reach.hpp"

namespace portcullis {

/// Someone that an identity can become, or a role that it can give itself.
struct Reached {
  Target target;
  Route route;
  /// The target's bindings that the identity does not have already.
  std::vector<const Binding*> bindings{};
};

/// All that one identity can do. It refers to the Reach that it came from.
struct IdentityAccess {
  static IdentityAccess of(const Subject& subject, Names groups, Reach& reach);

  Subject subject;
  /// Its own and its groups', cluster-wide ones first.
  std::vector<const Binding*> bindings{};
  /// Nearest first. Where it is certain to reach cluster-admin, that is all that is listed.
  std::vector<Reached> reached{};
};

}  // namespace portcullis
