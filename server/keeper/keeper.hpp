#pragma once

#include <optional>
#include <string>
#include <vector>

#include "keeper/rotation.hpp"
#include "sources/kube/api_client.hpp"

namespace portcullis {

class Registration;

struct KeeperOptions {
  std::string ns;
  std::string secret;
  /// The server's Deployment, whose removal takes the Secret with it.
  std::string owner;
  /// The keeper's own, which it patches in a dry run to probe the server.
  std::string service_account;
  std::string validating_registration;
  /// Empty if there is none.
  std::string preflight_registration;
  /// The API paths of objects outside `ns` that should go when it does. The registrations go too.
  std::vector<std::string> dependents;
  RotationOptions rotation;
};

/// Looks after what a chart cannot render: keys, and whatever depends on the server being up.
class Keeper {
 public:
  Keeper(ApiClient& client, KeeperOptions options)
      : client_(&client), options_(std::move(options)) {}

  /// Brings the Secret and the registrations one step nearer to what they should be. It writes
  /// nothing when they are there already. Throws NetworkError.
  void keep();
  /// Makes the namespace the owner of the dependents. Throws NetworkError.
  void adopt_dependents() const;

 private:
  /// Returns what the registrations should carry.
  [[nodiscard]] Trust keep_secret(const Trust& registered, Exposure exposure) const;
  /// Why the API server cannot call the server, if it cannot.
  [[nodiscard]] std::optional<std::string> find_outage(const Registration& registration) const;
  void note_outage(const std::optional<std::string>& outage);

  [[nodiscard]] std::string validating_path() const;
  [[nodiscard]] std::string preflight_path() const;
  [[nodiscard]] std::string namespace_path() const;
  [[nodiscard]] std::string deployment_path() const;

  ApiClient* client_;
  KeeperOptions options_;
  /// Whether the server answered at the last look; empty before the first.
  std::optional<bool> answered_;
};

}  // namespace portcullis
