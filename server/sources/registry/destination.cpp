#include "sources/registry/destination.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <netdb.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <optional>
#include <vector>

#include "base/handle.hpp"
#include "portcullis/text.hpp"
#include "sources/http/http_client.hpp"

namespace portcullis {
namespace {

/// IPv6, or IPv4 mapped into it.
using Address = std::array<unsigned char, 16>;

std::optional<Address> parse_address(const std::string& text) {
  Address address{};
  const std::string mapped = text.find(':') == std::string::npos ? "::ffff:" + text : text;
  return inet_pton(AF_INET6, mapped.c_str(), address.data()) == 1 ? std::optional(address)
                                                                  : std::nullopt;
}

bool is_within(const Address& address, const char* network, unsigned prefix_bits) {
  const Address prefix = parse_address(network).value_or(Address());
  for (unsigned bit = 0; bit < prefix_bits; ++bit) {
    if (((address.at(bit / 8) ^ prefix.at(bit / 8)) & (0x80U >> (bit % 8))) != 0) {
      return false;
    }
  }
  return true;
}

std::vector<std::string> resolve(std::string host) {
  if (host.starts_with('[')) {
    host = host.substr(1, host.size() - 2);
  }
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* first = nullptr;
  std::vector<std::string> addresses;
  if (getaddrinfo(host.c_str(), nullptr, &hints, &first) == 0) {
    const Handle<addrinfo, freeaddrinfo> owned(first);
    for (const addrinfo* each = first; each != nullptr; each = each->ai_next) {
      std::array<char, NI_MAXHOST> text{};
      getnameinfo(each->ai_addr, each->ai_addrlen, text.data(), text.size(), nullptr, 0,
                  NI_NUMERICHOST);
      addresses.emplace_back(text.data());
    }
  }
  return addresses;
}

bool has_proxy() {
  return std::ranges::any_of(std::array{"https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"},
                             [](const char* name) {
                               const char* const value = secure_getenv(name);
                               return value != nullptr && *value != '\0';
                             });
}

}  // namespace

bool is_local_address(const std::string& address) {
  constexpr unsigned v4 = 96;
  static constexpr auto local = std::to_array<std::pair<const char*, unsigned>>({
      {"0.0.0.0", v4 + 8},
      {"127.0.0.0", v4 + 8},
      {"169.254.0.0", v4 + 16},
      {"100.100.100.200", v4 + 32},  // Alibaba Cloud's metadata service
      {"::", 96},                    // unspecified, loopback and IPv4-compatible
      {"fe80::", 10},
      {"fd00:ec2::", 32},              // AWS's metadata service
      {"fd20:ce::254", 128},           // Google Cloud's
      {"64:ff9b::127.0.0.0", v4 + 8},  // through NAT64
      {"64:ff9b::169.254.0.0", v4 + 16},
  });
  const auto parsed = parse_address(address);
  return !parsed || std::ranges::any_of(local, [&](const auto& network) {
    return is_within(*parsed, network.first, network.second);
  });
}

Destination check_destination(const Url& url, std::span<const std::string> allowed_hosts) {
  const std::string shown = printable(url.authority());
  if (url.scheme != "https") {
    throw NetworkError(fmt::format("refusing to contact {} without TLS", shown));
  }
  // Only an entry that spells the host out opens a local address; a glob just narrows.
  if (std::ranges::any_of(allowed_hosts, [&](const std::string& entry) {
        return entry == url.host || entry == url.authority();
      })) {
    return {};
  }
  if (!allowed_hosts.empty() && !any_glob_match(allowed_hosts, url.host) &&
      !any_glob_match(allowed_hosts, url.authority())) {
    throw NetworkError(fmt::format("{} is not in registries.allowHosts", shown));
  }
  const bool is_ascii = std::ranges::all_of(url.host, [](char c) { return c > ' ' && c <= '~'; });
  std::vector<std::string> addresses = resolve(url.host);
  // Behind a proxy, outside names often resolve only there.
  if (!is_ascii || (addresses.empty() && !has_proxy())) {
    throw NetworkError(fmt::format("the name {} does not resolve", printable(url.host)));
  }
  // curl answers for *.localhost itself, whatever the resolver says.
  if (std::ranges::any_of(addresses, is_local_address) || url.host.ends_with(".localhost") ||
      url.host.ends_with("localhost.")) {
    throw NetworkError(fmt::format(
        "{} is a loopback or link-local address; list it in registries.allowHosts to use it",
        shown));
  }
  if (addresses.empty() || url.host.starts_with('[')) {
    return {.only_by_proxy = addresses.empty()};
  }
  for (std::string& address : addresses) {
    address = address.find(':') == std::string::npos ? address : fmt::format("[{}]", address);
  }
  return {fmt::format("{}:{}", url.authority(), fmt::join(addresses, ","))};
}

}  // namespace portcullis
