#pragma once

#include <string>
#include <string_view>

#include "portcullis/discovery.hpp"
#include "portcullis/rbac.hpp"

namespace portcullis {

/// One request, as an authorizer sees it.
struct Question {
  /// Reads words such as "get", "deployments.apps/scale" and "web", or "get" and "/metrics". A word
  /// that neither the API nor any role knows throws InputError, with the nearest spelling.
  static Question read(std::string_view verb, std::string_view resource, std::string_view name,
                       std::string_view ns, const Discovery& discovery, const Rbac& rbac);

  /// Whether the role's stored rules allow it.
  [[nodiscard]] bool is_allowed_by(const Role& role) const;

  /// With one term in each list.
  RuleList request;
  /// Empty for a request that is made cluster-wide.
  std::string ns;
};

}  // namespace portcullis
