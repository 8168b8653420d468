#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "portcullis/rule.hpp"

namespace portcullis {

/// One of the API server's `forbidden` or `attempting to grant` errors.
struct ApiError {
  std::string user;
  /// Only an escalation error lists them.
  std::vector<std::string> groups;
  /// Empty for the cluster scope.
  std::string ns;
  /// An escalation error about a Role or RoleBinding does not say in which namespace.
  bool ns_unstated = false;
  RuleList missing;
};

/// Picks the errors out of kubectl's output, klog or JSON logs, however escaped or wrapped.
std::vector<ApiError> find_api_errors(std::string_view log);

}  // namespace portcullis
