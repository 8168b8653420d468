#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace portcullis {

struct SocketAddress {
  /// Without brackets. Empty for every address.
  std::string host;
  std::uint16_t port = 0;

  /// Reads "HOST:PORT". An IPv6 address may be in brackets or not, as a pod's own comes without.
  static std::optional<SocketAddress> parse(std::string_view text) {
    const std::size_t colon = text.rfind(':');
    SocketAddress address{std::string(text.substr(0, colon))};
    if (colon == std::string_view::npos ||
        std::from_chars(text.begin() + colon + 1, text.end(), address.port) !=
            std::from_chars_result{text.end(), {}}) {
      return std::nullopt;
    }
    std::erase_if(address.host, [](char c) { return c == '[' || c == ']'; });
    return address;
  }
};

}  // namespace portcullis
