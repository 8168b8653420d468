#include "keeper/rotation.hpp"

#include <openssl/x509v3.h>

#include "base/crypto.hpp"
#include "base/error.hpp"
#include "keeper/x509.hpp"
#include "portcullis/text.hpp"

namespace portcullis {
namespace {

constexpr std::size_t token_bytes = token_length / 2;

std::vector<Certificate> readable(std::string_view pem) {
  try {
    return read_certificates(pem);
  } catch (const InputError&) {
    return {};
  }
}

/// Whether the step that began at `since` has reached everyone. Its clock runs only while the
/// registrations are current.
bool has_settled(std::string& since, bool registered, const RotationOptions& options,
                 WallTime now) {
  const auto start = parse_time(since);
  if (!registered || !start) {
    since = registered ? format_time(now) : "";
    return false;
  }
  return now >= *start + options.settle;
}

void rotate_certificate(SecretData& secret, const Trust& registered, const RotationOptions& options,
                        WallTime now) {
  // If the Secret was deleted, replicas serve the old certificate until their volumes catch up.
  std::string& bundle = secret.emplace("ca.crt", registered.ca_bundle).first->second;
  const auto issue = [&](const std::string& name) {
    IssuedCertificate issued = issue_certificate(options.dns_name, now, options.lifetime);
    bundle += issued.authority;
    secret[name + ".crt"] = std::move(issued.certificate);
    secret[name + ".key"] = std::move(issued.key);
  };
  const auto drop_next = [&] {
    std::erase_if(secret, [](const auto& e) { return e.first.starts_with("next."); });
  };

  const auto serving = readable(secret["tls.crt"]);
  std::string unexpired;
  for (const Certificate& authority : readable(bundle)) {
    unexpired += expiry_of(*authority) > now ? to_pem(*authority) : "";
  }
  bundle = unexpired;
  if (serving.empty() || bundle.empty() || secret["tls.key"].empty() ||
      expiry_of(*serving[0]) <= now ||
      X509_check_host(serving[0].get(), options.dns_name.c_str(), 0, 0, nullptr) != 1) {
    drop_next();
    issue("tls");
  } else if (secret.contains("next.crt")) {
    if (has_settled(secret["next.since"], registered.ca_bundle == bundle, options, now)) {
      secret["tls.crt"] = secret["next.crt"];
      secret["tls.key"] = secret["next.key"];
      drop_next();
    }
  } else if (expiry_of(*serving[0]) - now < options.lifetime / 3) {
    issue("next");
  }
}

std::string value_of(const SecretData& secret, const std::string& key) {
  return secret.contains(key) ? secret.at(key) : "";
}

bool is_token_old(const SecretData& secret, const RotationOptions& options, WallTime now) {
  const auto issued = parse_time(value_of(secret, "token.issued"));
  return !issued || now >= *issued + options.token_lifetime;
}

bool is_token_due(const SecretData& secret, const RotationOptions& options, WallTime now,
                  Exposure exposure) {
  return is_token_old(secret, options, now) ||
         value_of(secret, "token.generation") != options.token_generation ||
         (exposure == Exposure::None &&
          value_of(secret, "token.exposed") == value_of(secret, "token.active"));
}

/// Replicas accept every line of `token`, and the registrations carry `token.active`.
void rotate_token(SecretData& secret, const Trust& registered, const RotationOptions& options,
                  WallTime now, Exposure exposure) {
  std::string& accepted = secret["token"];
  std::string& active = secret["token.active"];
  // The Secret is from a backup, and running replicas know only the token that has replaced its
  // own.
  const bool is_superseded =
      accepted.find(registered.token) == std::string::npos && is_token_old(secret, options, now);
  if (active.empty() || accepted.find(active) == std::string::npos || is_superseded) {
    secret.erase("token.since");
    active = registered.token.empty() ? random_hex(token_bytes) : registered.token;
    accepted = active + "\n";
    secret["token.generation"] = options.token_generation;
    secret["token.issued"] = registered.token.empty() ? format_time(now) : "";
  }
  if (exposure == Exposure::Ongoing) {
    secret["token.exposed"] = active;
  }
  std::string_view lines = accepted;
  const std::string newest(take_until(lines, '\n'));
  if (lines.empty()) {
    if (is_token_due(secret, options, now, exposure)) {
      accepted = random_hex(token_bytes) + "\n" + accepted;
      secret["token.generation"] = options.token_generation;
      secret["token.issued"] = format_time(now);
      secret.erase("token.exposed");
    }
  } else if (has_settled(secret["token.since"], registered.token == active, options, now)) {
    secret.erase("token.since");
    if (std::exchange(active, newest) == newest) {
      accepted = newest + "\n";
    }
  }
}

}  // namespace

Trust trust_for(const SecretData& secret) {
  return {value_of(secret, "ca.crt"), value_of(secret, "token.active")};
}

SecretData rotate(SecretData secret, const Trust& registered, const RotationOptions& options,
                  WallTime now, Exposure exposure) {
  std::erase_if(secret, [&](const auto& entry) {
    return entry.first.starts_with("token") ? options.without_token : options.dns_name.empty();
  });
  if (!options.dns_name.empty()) {
    rotate_certificate(secret, registered, options, now);
  }
  if (!options.without_token) {
    rotate_token(secret, registered, options, now, exposure);
  }
  return secret;
}

}  // namespace portcullis
