#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace portcullis {

/// An image's name, checked so that each part is safe in a URL.
struct Reference {
  /// With its port, if it has one; "docker.io" for Docker Hub.
  std::string host;
  std::string repository;
  /// A digest if the name has one, and otherwise a tag.
  std::string version;

  /// Throws InputError.
  static Reference parse(std::string_view text);

  [[nodiscard]] bool is_pinned() const { return version.starts_with("sha256:"); }
  [[nodiscard]] std::string name() const { return host + "/" + repository; }
  [[nodiscard]] std::string text() const { return name() + (is_pinned() ? "@" : ":") + version; }
  /// "https://HOST/v2/REPOSITORY".
  [[nodiscard]] std::string api_url() const;
};

bool is_digest(std::string_view text);

}  // namespace portcullis
