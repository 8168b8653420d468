#include "sources/registry/reference.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "portcullis/text.hpp"

namespace portcullis {
namespace {

constexpr std::string_view digits = "0123456789";
constexpr std::string_view lower_alphanumerics = "abcdefghijklmnopqrstuvwxyz0123456789";
constexpr std::size_t longest_reference = 512;
constexpr std::size_t longest_tag = 128;

bool is_made_of(std::string_view text, std::string_view characters) {
  return !text.empty() && text.find_first_not_of(characters) == std::string_view::npos;
}

/// Letters and digits, with `joiners` between them.
bool is_word(std::string_view text, std::string_view joiners) {
  return is_made_of(text, std::string(lower_alphanumerics).append(joiners)) &&
         !is_made_of(text.substr(0, 1), joiners) &&
         !is_made_of(text.substr(text.size() - 1), joiners);
}

bool is_host(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  if (colon != std::string_view::npos && !text.ends_with(']')) {
    constexpr std::size_t longest_port = 5;
    if (!is_made_of(text.substr(colon + 1), digits) || text.size() - colon - 1 > longest_port) {
      return false;
    }
    text = text.substr(0, colon);
  }
  if (text.starts_with('[') && text.ends_with(']')) {
    return is_made_of(text.substr(1, text.size() - 2), "0123456789abcdef:");
  }
  return is_word(text, ".-");
}

bool is_repository(std::string_view text) {
  if (text.ends_with('/')) {
    return false;
  }
  while (is_word(take_until(text, '/'), "._-")) {
    if (text.empty()) {
      return true;
    }
  }
  return false;
}

bool is_tag(std::string_view text) {
  return text.size() <= longest_tag && !text.starts_with('.') && !text.starts_with('-') &&
         is_made_of(lowercase(text), std::string(lower_alphanumerics) + "._-");
}

}  // namespace

bool is_digest(std::string_view text) {
  constexpr std::string_view algorithm = "sha256:";
  constexpr std::size_t hex_digits = 64;
  return text.size() == algorithm.size() + hex_digits && text.starts_with(algorithm) &&
         is_made_of(text.substr(algorithm.size()), "0123456789abcdef");
}

Reference Reference::parse(std::string_view text) {
  const auto require = [](bool holds, std::string_view problem) {
    if (!holds) {
      throw InputError(fmt::format("not an image reference: {}", problem));
    }
  };
  require(!text.empty(), "it is empty");
  require(text.size() <= longest_reference, "it is too long");

  Reference parsed{.host = "docker.io", .repository = "", .version = "latest"};
  const std::size_t at = text.find('@');
  std::string_view name = text.substr(0, at);
  const std::string_view first = name.substr(0, name.find('/'));
  if (first != name && (first == "localhost" || first.find_first_of(".:") != std::string::npos)) {
    parsed.host = lowercase(take_until(name, '/'));
    require(is_host(parsed.host), "the registry's name is not a host");
  }
  if (const std::size_t colon = name.find(':'); colon != std::string_view::npos) {
    parsed.version = name.substr(colon + 1);
    require(is_tag(parsed.version), "the tag is malformed");
    name = name.substr(0, colon);
  }
  require(is_repository(name), "a repository has only lower-case letters, digits and . _ - /");
  if (at != std::string_view::npos) {
    parsed.version = text.substr(at + 1);
    require(is_digest(parsed.version), "the digest is not sha256: and 64 hexadecimal digits");
  }
  if (parsed.host == "index.docker.io" || parsed.host == "registry-1.docker.io") {
    parsed.host = "docker.io";
  }
  const bool is_official = parsed.host == "docker.io" && name.find('/') == std::string_view::npos;
  parsed.repository = (is_official ? "library/" : "") + std::string(name);
  return parsed;
}

std::string Reference::api_url() const {
  return fmt::format("https://{}/v2/{}", host == "docker.io" ? "registry-1.docker.io" : host,
                     repository);
}

}  // namespace portcullis
