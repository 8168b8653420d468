#include "admission/last_applied.hpp"

#include <algorithm>
#include <cstring>

#include "base/find_first.hpp"
#include "base/json_document.hpp"

namespace portcullis {
namespace {

constexpr std::string_view key = R"("kubectl.kubernetes.io/last-applied-configuration")";
constexpr auto npos = std::string_view::npos;

/// The position of the quote that opens the annotation's next value.
std::size_t find_value(std::string_view json) {
  // A copy that is worth leaving out has an escape soon after its key, and those are quick to find.
  const std::size_t escape = json.find('\\');
  if (escape == npos) {
    return npos;
  }
  const std::string_view rest = json.substr(escape - std::min(escape, 2 * key.size()));
  const auto* const found =
      static_cast<const char*>(memmem(rest.data(), rest.size(), key.data(), key.size()));
  if (found == nullptr) {
    return npos;
  }
  const std::size_t value =
      json.find_first_not_of(": ", static_cast<std::size_t>(found - json.data()) + key.size());
  // A label may have the same key, and decide what a role aggregates, but cannot start with a
  // brace.
  return value != npos && json.substr(value).starts_with("\"{") ? value : npos;
}

/// The position of the quote that closes the string at `open`, if the string is ASCII and has no
/// escapes but \" and \n. Such a string is sure to be valid; any other is left to the parser.
std::size_t find_end(std::string_view json, std::size_t open) {
  const std::string_view text = json.substr(open + 1);
  const std::string_view before = json.substr(open);
  const std::size_t length = find_first<64>(text.size(), [&](std::size_t i) {
    // Bits rather than && and ||, whose branches would keep this from being vectorized.
    const auto bit = [](bool holds) { return static_cast<unsigned char>(holds); };
    const unsigned char is_escaped = bit(before[i] == '\\');
    const unsigned char is_quote = bit(text[i] == '"');
    const unsigned char is_newline = is_escaped & bit(text[i] == 'n');
    const unsigned char is_unusual = bit(static_cast<signed char>(text[i]) < ' ');
    return static_cast<unsigned char>((is_escaped ^ is_quote ^ is_newline) | is_unusual);
  });
  const bool closes = length < text.size() && text[length] == '"';
  return closes ? open + 1 + length : npos;
}

}  // namespace

std::optional<std::string> without_last_applied(std::string_view json) {
  // Kubernetes allows an object 256 KiB of annotations, so a larger review is mostly other things.
  constexpr std::size_t largest_review = std::size_t{2} * 1024 * 1024;
  if (json.size() > largest_review) {
    return std::nullopt;
  }
  std::string abridged;
  for (std::size_t open = find_value(json); open != npos; open = find_value(json)) {
    const std::size_t close = find_end(json, open);
    if (close == npos) {
      break;
    }
    abridged.reserve(abridged.size() + json.size() + json_padding);
    abridged += json.substr(0, open + 1);
    json.remove_prefix(close);
  }
  return abridged.empty() ? std::nullopt : std::optional(std::move(abridged += json));
}

}  // namespace portcullis
