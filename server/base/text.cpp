#include "portcullis/text.hpp"

#define XXH_INLINE_ALL
#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>
#include <boost/nowide/utf/utf.hpp>
#include <numeric>
#include <vector>

#include "base/find_first.hpp"
#include "portcullis/finding.hpp"

namespace portcullis {
namespace {

namespace utf = boost::nowide::utf;

constexpr auto is_unprintable = [](char c) { return c < ' ' || c > '~'; };
constexpr auto needs_escape = [](char c) { return is_unprintable(c) || c == '"' || c == '\\'; };

/// Moves `text` to `out` as far as the first character that `stops`.
void move_until(std::string_view& text, std::string& out, auto stops) {
  const std::size_t length = find_first(text.size(), [&](std::size_t i) { return stops(text[i]); });
  out += text.substr(0, length);
  text.remove_prefix(length);
}

bool is_invisible(utf::code_point c) {
  return c < 0x20 || (c >= 0x7f && c <= 0x9f) || c == 0x061c || (c >= 0x200b && c <= 0x200f) ||
         (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069) || c == 0xfeff ||
         c == 0xfffe || c == 0xffff;
}

/// Moves one character from `text` to `out`, as an escape that YAML shares if it would not show.
void move_character(std::string_view& text, std::string& out) {
  const auto* end = text.begin();
  const utf::code_point c = utf::utf_traits<char>::decode(end, text.end());
  if (c == utf::illegal || c == utf::incomplete) {
    out += "\\ufffd";
    text.remove_prefix(1);
    return;
  }
  if (c == '\n') {
    out += "\\n";
  } else if (is_invisible(c)) {
    out += fmt::format("\\u{:04x}", c);
  } else {
    out.append(text.begin(), end);
  }
  text = {end, text.end()};
}

/// Gives up with `enough` once it can be no less.
std::size_t edit_distance(std::string_view from, std::string_view to, std::size_t enough) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t substituted = diagonal + (c == to[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({substituted, row[i] + 1, row[i - 1] + 1}));
    }
    if (std::ranges::min(row) >= enough) {
      return enough;
    }
  }
  return row.back();
}

}  // namespace

std::string printable(std::string_view text, std::size_t limit) {
  std::string out;
  while (!text.empty() && out.size() < limit) {
    std::string_view fitting = text.substr(0, limit - out.size());
    const std::size_t before = out.size();
    move_until(fitting, out, is_unprintable);
    text.remove_prefix(out.size() - before);
    if (!fitting.empty()) {
      move_character(text, out);
    }
  }
  if (!text.empty()) {
    out += "...";
  }
  return out;
}

void append_quoted(std::string& out, std::string_view text) {
  out += '"';
  for (move_until(text, out, needs_escape); !text.empty(); move_until(text, out, needs_escape)) {
    if (!is_unprintable(text.front())) {
      out += '\\';
    }
    move_character(text, out);
  }
  out += '"';
}

std::string quote(std::string_view text) {
  std::string out;
  append_quoted(out, text);
  return out;
}

bool glob_match(std::string_view pattern, std::string_view text) {
  const std::size_t first_star = pattern.find('*');
  if (first_star == std::string_view::npos) {
    return pattern == text;
  }
  const std::string_view prefix = pattern.substr(0, first_star);
  const std::string_view suffix = pattern.substr(pattern.rfind('*') + 1);
  if (text.size() < prefix.size() + suffix.size() || !text.starts_with(prefix) ||
      !text.ends_with(suffix)) {
    return false;
  }
  text = text.substr(prefix.size(), text.size() - prefix.size() - suffix.size());
  pattern = pattern.substr(prefix.size(), pattern.size() - prefix.size() - suffix.size());
  while (!pattern.empty()) {
    const std::string_view piece = take_until(pattern, '*');
    const std::size_t at = text.find(piece);
    if (at == std::string_view::npos) {
      return false;
    }
    text.remove_prefix(at + piece.size());
  }
  return true;
}

bool any_glob_match(std::span<const std::string> patterns, std::string_view text) {
  return std::ranges::any_of(patterns, [&](const auto& glob) { return glob_match(glob, text); });
}

std::optional<std::string_view> nearest(std::string_view word,
                                        std::span<const std::string_view> candidates,
                                        std::size_t max_edits) {
  const std::string wanted = lowercase(word.substr(0, longest_name));
  std::optional<std::string_view> best;
  std::size_t fewest = max_edits + 1;
  for (const std::string_view candidate : candidates) {
    const auto [shorter, longer] = std::minmax({wanted.size(), candidate.size()});
    if (longer - shorter >= fewest) {
      continue;
    }
    if (const std::size_t edits = edit_distance(wanted, lowercase(candidate), fewest);
        edits < fewest) {
      fewest = edits;
      best = candidate;
    }
  }
  return best;
}

std::string lowercase(std::string_view text) {
  std::string out(text);
  std::ranges::transform(out, out.begin(), [](char c) {
    return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  });
  return out;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view spaces = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(spaces), text.size()));
  return text.substr(0, text.find_last_not_of(spaces) + 1);
}

std::string count_of(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::size_t hash_text(std::string_view text) noexcept {
  return XXH3_64bits(text.data(), text.size());
}

std::string indexed(std::string_view field, std::size_t index) {
  return fmt::format("{}[{}]", field, index);
}

}  // namespace portcullis
