#pragma once

#include <string>

#include "keeper/rotation.hpp"
#include "sources/kube/api_client.hpp"

namespace portcullis {

struct KeeperOptions {
  std::string ns;
  std::string secret;
  /// The Deployment whose removal takes the Secret with it.
  std::string owner;
  std::string validating_registration;
  /// Empty if there is none.
  std::string preflight_registration;
  RotationOptions rotation;
};

/// Brings the Secret and the registrations one step nearer to what they should be. It writes
/// nothing when they are there already. Throws NetworkError.
void keep_credentials(ApiClient& client, const KeeperOptions& options);

}  // namespace portcullis
