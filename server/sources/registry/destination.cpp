#include "sources/registry/destination.hpp"

#include <fmt/format.h>
#include <netdb.h>

#include <algorithm>
#include <array>
#include <boost/asio/ip/address.hpp>
#include <boost/asio/ip/network_v4.hpp>
#include <boost/asio/ip/network_v6.hpp>
#include <cstdlib>
#include <vector>

#include "base/handle.hpp"
#include "portcullis/text.hpp"
#include "sources/registry/registry_error.hpp"

namespace portcullis {
namespace {

namespace ip = boost::asio::ip;

bool is_local(const ip::address_v4& address) {
  static const std::array networks{
      ip::make_network_v4("0.0.0.0/8"), ip::make_network_v4("127.0.0.0/8"),
      ip::make_network_v4("169.254.0.0/16"),
      ip::make_network_v4("100.100.100.200/32"),  // Alibaba Cloud's metadata service
  };
  return std::ranges::any_of(networks, [&](const ip::network_v4& network) {
    return ip::make_network_v4(address, network.prefix_length()).canonical() == network;
  });
}

bool is_local(const ip::address_v6& address) {
  static const std::array networks{
      ip::make_network_v6("::/96"),  // unspecified, loopback and IPv4-compatible
      ip::make_network_v6("fe80::/10"),
      ip::make_network_v6("fd00:ec2::/32"),           // AWS's metadata service
      ip::make_network_v6("fd20:ce::254/128"),        // Google Cloud's
      ip::make_network_v6("64:ff9b::127.0.0.0/104"),  // through NAT64
      ip::make_network_v6("64:ff9b::169.254.0.0/112"),
  };
  if (address.is_v4_mapped()) {
    return is_local(ip::make_address_v4(ip::v4_mapped, address));
  }
  return address.scope_id() != 0 ||
         std::ranges::any_of(networks, [&](const ip::network_v6& network) {
           return ip::make_network_v6(address, network.prefix_length()).canonical() == network;
         });
}

struct Resolution {
  std::vector<std::string> addresses;
  /// No name server answered.
  bool try_again = false;
};

Resolution resolve(std::string host) {
  if (host.starts_with('[')) {
    host = host.substr(1, host.size() - 2);
  }
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* first = nullptr;
  std::vector<std::string> addresses;
  const int error = getaddrinfo(host.c_str(), nullptr, &hints, &first);
  if (error == 0) {
    const Handle<addrinfo, freeaddrinfo> owned(first);
    for (const addrinfo* each = first; each != nullptr; each = each->ai_next) {
      std::array<char, NI_MAXHOST> text{};
      getnameinfo(each->ai_addr, each->ai_addrlen, text.data(), text.size(), nullptr, 0,
                  NI_NUMERICHOST);
      addresses.emplace_back(text.data());
    }
  }
  return {std::move(addresses), error == EAI_AGAIN};
}

bool has_proxy() {
  return std::ranges::any_of(std::array{"https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"},
                             [](const char* name) {
                               const char* const value = secure_getenv(name);
                               return value != nullptr && *value != '\0';
                             });
}

std::string allow_it(std::string_view host) {
  return fmt::format("Use another registry, or have {} added to registries.allowHosts", host);
}

}  // namespace

bool is_local_address(const std::string& address) {
  boost::system::error_code error;
  const ip::address parsed = ip::make_address(address, error);
  return error || (parsed.is_v4() ? is_local(parsed.to_v4()) : is_local(parsed.to_v6()));
}

Destination check_destination(const Url& url, std::span<const std::string> allowed_hosts) {
  const std::string shown = printable(url.authority());
  if (url.scheme != "https") {
    throw CurableError(fmt::format("refusing to contact {} without TLS", shown),
                       "Have the registry redirect only to https:// addresses");
  }
  // Only an entry that spells the host out opens a local address; a glob just narrows.
  if (std::ranges::any_of(allowed_hosts, [&](const std::string& entry) {
        return entry == url.host || entry == url.authority();
      })) {
    return {};
  }
  if (!allowed_hosts.empty() && !any_glob_match(allowed_hosts, url.host) &&
      !any_glob_match(allowed_hosts, url.authority())) {
    throw CurableError(fmt::format("{} is not in registries.allowHosts", shown), allow_it(shown));
  }
  const bool is_ascii = std::ranges::all_of(url.host, [](char c) { return c > ' ' && c <= '~'; });
  auto [addresses, try_again] = resolve(url.host);
  // Behind a proxy, outside names often resolve only there.
  if (!is_ascii || (addresses.empty() && !has_proxy())) {
    const std::string why = fmt::format("the name {} does not resolve", printable(url.host));
    if (is_ascii && try_again) {
      throw TransientError(why);
    }
    throw CurableError(why,
                       "Correct the registry's name, or give it a mirror in registries.mirrors");
  }
  // curl answers for *.localhost itself, whatever the resolver says.
  if (std::ranges::any_of(addresses, is_local_address) || url.host.ends_with(".localhost") ||
      url.host.ends_with("localhost.")) {
    throw CurableError(fmt::format("{} is a loopback or link-local address", shown),
                       allow_it(shown));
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
