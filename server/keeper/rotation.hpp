#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <string>

#include "base/time.hpp"

// Renews the serving certificate and the path token so that, at every moment, what the API server
// has been told works with every replica. No I/O: the Secret's content is the only state.
namespace portcullis {

/// In hexadecimal digits.
inline constexpr std::size_t token_length = 48;

struct RotationOptions {
  /// Empty if something else issues the certificate.
  std::string dns_name;
  std::chrono::seconds lifetime = std::chrono::days(365);
  /// How long a change takes to reach every API server and every replica's volume.
  std::chrono::seconds settle = std::chrono::minutes(5);
  bool without_token = false;
  /// How long after one change of token the next one starts.
  std::chrono::seconds token_lifetime = std::chrono::hours(1);
  /// A new value starts a change of token.
  std::string token_generation;
};

/// The Secret's keys and decoded values.
using SecretData = std::map<std::string, std::string>;

/// What a registration tells the API server.
struct Trust {
  std::string ca_bundle;
  std::string token;

  friend bool operator==(const Trust&, const Trust&) = default;
};

/// What the registrations should carry for this Secret.
Trust trust_for(const SecretData& secret);

/// A failed call shows its path to the writer. A token that was registered while calls were failing
/// is replaced once they no longer are.
enum class Exposure : std::uint8_t { None, Ongoing };

/// The Secret's next content. `registered` is what the registrations carry now.
SecretData rotate(SecretData secret, const Trust& registered, const RotationOptions& options,
                  WallTime now, Exposure exposure = Exposure::None);

}  // namespace portcullis
