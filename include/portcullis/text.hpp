#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace portcullis {

/// The longest Kubernetes name, and so the most of one user's string that a message repeats.
inline constexpr std::size_t longest_name = 253;

/// Makes a user's text safe on one line of a terminal or log: control characters, direction
/// overrides and broken UTF-8 become escapes, and text past `limit` bytes becomes "...".
std::string printable(std::string_view text, std::size_t limit = longest_name);

/// A double-quoted YAML scalar that reads back as exactly `text`.
std::string quote(std::string_view text);
/// Appends `quote(text)`, which is a JSON string as well.
void append_quoted(std::string& out, std::string_view text);

/// Matches `text` against a pattern in which `*` stands for any run of characters.
bool glob_match(std::string_view pattern, std::string_view text);
bool any_glob_match(std::span<const std::string> patterns, std::string_view text);

/// The candidate that `word` is most likely a slip for, if any is within `max_edits`.
std::optional<std::string_view> nearest(std::string_view word,
                                        std::span<const std::string_view> candidates,
                                        std::size_t max_edits = 2);

std::string lowercase(std::string_view text);
std::string_view trim(std::string_view text);

/// "1 rule", "2 rules".
std::string count_of(std::size_t count, std::string_view noun);

/// Removes and returns the text before the next `separator`, or all that is left.
inline std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(taken.size() + 1, text.size()));
  return taken;
}

/// Where `word` is in a constant list, or the list's size. Each comparison is with a constant, and
/// so takes an instruction or two rather than a call.
template <const auto& Words>
std::size_t position_in(std::string_view word) {
  return [word]<std::size_t... Index>(std::index_sequence<Index...>) {
    std::size_t position = 0;
    static_cast<void>(((word == std::get<Index>(Words) || (++position, false)) || ...));
    return position;
  }(std::make_index_sequence<Words.size()>());
}

std::size_t hash_text(std::string_view text) noexcept;

}  // namespace portcullis
