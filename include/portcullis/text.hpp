#pragma once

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
std::string_view take_until(std::string_view& text, char separator);

std::size_t hash_text(std::string_view text) noexcept;

}  // namespace portcullis
