#include "sources/http/proxy.hpp"

#include <boost/asio/ip/address.hpp>
#include <boost/asio/ip/network_v4.hpp>
#include <boost/asio/ip/network_v6.hpp>
#include <cstdlib>
#include <optional>

#include "portcullis/text.hpp"

namespace portcullis {
namespace {

namespace ip = boost::asio::ip;

std::optional<ip::address> parse_address(std::string_view host) {
  if (host.starts_with('[') && host.ends_with(']')) {
    host = host.substr(1, host.size() - 2);
  }
  boost::system::error_code error;
  const ip::address address = ip::make_address(host, error);
  return error ? std::nullopt : std::optional(address);
}

bool is_in_network(const ip::address& address, std::string_view cidr) {
  boost::system::error_code error;
  if (address.is_v4()) {
    const auto network = ip::make_network_v4(cidr, error).canonical();
    return !error &&
           ip::network_v4(address.to_v4(), network.prefix_length()).canonical() == network;
  }
  const auto network = ip::make_network_v6(cidr, error).canonical();
  return !error && ip::network_v6(address.to_v6(), network.prefix_length()).canonical() == network;
}

bool matches(const Url& url, std::string_view entry) {
  const std::optional<ip::address> address = parse_address(url.host);
  if (entry.find('/') != std::string_view::npos) {
    return address && is_in_network(*address, entry);
  }
  if (const std::string port = ":" + url.port; !parse_address(entry) && entry.ends_with(port)) {
    entry.remove_suffix(port.size());
  }
  if (address) {
    return address == parse_address(entry);
  }
  if (entry.starts_with("*.")) {
    entry.remove_prefix(1);
  }
  if (entry.starts_with('.')) {
    return url.host.ends_with(entry);
  }
  return !entry.empty() && ("." + url.host).ends_with("." + std::string(entry));
}

std::string variable(const std::string& name) {
  for (const std::string& spelling : {name, lowercase(name)}) {
    if (const char* value = secure_getenv(spelling.c_str()); value != nullptr && *value != '\0') {
      return value;
    }
  }
  return "";
}

}  // namespace

bool bypasses_proxy(const Url& url, std::string_view no_proxy) {
  const std::optional<ip::address> address = parse_address(url.host);
  if (url.host == "localhost" || (address && address->is_loopback())) {
    return true;
  }
  while (!no_proxy.empty()) {
    const std::string entry = lowercase(trim(take_until(no_proxy, ',')));
    if (entry == "*" || matches(url, entry)) {
      return true;
    }
  }
  return false;
}

std::string proxy_from_environment(const Url& url) {
  return bypasses_proxy(url, variable("NO_PROXY"))
             ? ""
             : variable(url.scheme == "https" ? "HTTPS_PROXY" : "HTTP_PROXY");
}

std::string for_curl(const std::string& proxy) {
  // Go has a SOCKS proxy resolve the name, which often resolves only there.
  constexpr std::string_view socks = "socks5://";
  if (proxy.starts_with(socks)) {
    return "socks5h://" + proxy.substr(socks.size());
  }
  return proxy.find("://") == std::string::npos ? "http://" + proxy : proxy;
}

}  // namespace portcullis
