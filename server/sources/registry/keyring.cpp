#include "sources/registry/keyring.hpp"

#include <algorithm>

#include "base/crypto.hpp"
#include "base/error.hpp"
#include "base/json_document.hpp"
#include "portcullis/text.hpp"

namespace portcullis {
namespace {

/// "https://index.docker.io/v1/" becomes "docker.io".
std::string normalise(std::string_view key) {
  for (const std::string_view scheme : {"https://", "http://"}) {
    key.remove_prefix(key.starts_with(scheme) ? scheme.size() : 0);
  }
  std::string_view authority = take_until(key, '/');
  authority.remove_prefix(authority.rfind('@') + 1);
  std::string host = lowercase(authority);
  if (key.starts_with("v1/") || key.starts_with("v2/")) {
    take_until(key, '/');
  }
  if (host == "index.docker.io" || host == "registry-1.docker.io") {
    host = "docker.io";
  }
  return key.empty() ? host : host + "/" + std::string(key);
}

std::pair<std::string_view, std::string_view> split_port(std::string_view host) {
  const std::size_t colon = host.ends_with(']') ? std::string_view::npos : host.rfind(':');
  return {host.substr(0, colon), host.substr(std::min(colon, host.size()))};
}

bool matches(std::string_view entry, const Reference& image) {
  auto [pattern, wanted_port] = split_port(take_until(entry, '/'));
  auto [host, port] = split_port(image.host);
  while (!pattern.empty() && !host.empty()) {
    if (!glob_match(take_until(pattern, '.'), take_until(host, '.'))) {
      return false;
    }
  }
  return pattern.empty() && host.empty() && port == wanted_port &&
         image.repository.starts_with(entry);
}

std::string user_and_password(Json entry) {
  if (const std::string_view auth = entry["auth"].text(); !auth.empty()) {
    return base64_decode(auth).value_or("");
  }
  const std::string_view user = entry["username"].text();
  return user.empty() ? "" : std::string(user).append(":").append(entry["password"].text());
}

}  // namespace

Keyring::Keyring(Json secret) {
  constexpr std::string_view key = ".dockerconfigjson";
  const Json plain = secret["stringData"][key];
  const std::string text =
      plain ? std::string(plain.text()) : base64_decode(secret["data"][key].text()).value_or("");
  if (text.empty()) {
    throw InputError("it has no key .dockerconfigjson");
  }
  const JsonDocument configuration(text);
  for (const auto& [name, entry] : configuration.root()["auths"].members()) {
    if (const std::string pair = user_and_password(entry); pair.find(':') != std::string::npos) {
      credentials_.push_back({normalise(name), base64_encode(pair)});
    }
  }
  std::ranges::stable_sort(credentials_, std::greater(), &Credential::entry);
}

std::vector<Credential> Keyring::credentials_for(const Reference& image) const {
  std::vector<Credential> found;
  std::ranges::copy_if(credentials_, std::back_inserter(found),
                       [&](const Credential& each) { return matches(each.entry, image); });
  return found;
}

std::string Keyring::fingerprint() const {
  Sha256 hash;
  for (const Credential& credential : credentials_) {
    hash.add(quote(credential.entry)).add(credential.basic);
  }
  return hash.hex();
}

}  // namespace portcullis
