#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace portcullis {

struct Url {
  /// Normalised, so that it reads here as it will when it is fetched.
  std::string text;
  std::string scheme;
  /// An IPv6 address keeps its brackets.
  std::string host;
  std::string port;

  /// Reads `text`, which may be relative to `base`. One with a user name in it is refused.
  static std::optional<Url> parse(const std::string& text, const Url* base = nullptr);

  [[nodiscard]] std::string authority() const { return host + ":" + port; }
};

/// Percent-encodes `text` for a query value.
std::string url_encode(std::string_view text);

/// Encodes a Kubernetes name so that it is one path segment. A name that cannot be one, and so
/// that no object has, becomes another that no object has.
std::string path_segment(std::string_view name);

}  // namespace portcullis
