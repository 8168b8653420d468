#include "sources/logs/log_text.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "portcullis/text.hpp"

namespace portcullis {
namespace {

/// The bytes that are never white space, quoting or decoration.
constexpr auto is_plain = [] {
  std::array<bool, std::numeric_limits<unsigned char>::max() + 1> plain{};
  for (unsigned char c = '!'; c <= '~'; ++c) {
    plain.at(c) = std::string_view(R"(\"&|>)").find(static_cast<char>(c)) == std::string_view::npos;
  }
  return plain;
}();

bool skip(std::string_view& text, std::initializer_list<std::string_view> prefixes) {
  for (const std::string_view prefix : prefixes) {
    if (text.starts_with(prefix)) {
      text.remove_prefix(prefix.size());
      return true;
    }
  }
  return false;
}

/// Removes a colour, a piece of a box, or the margin of a table or a quotation.
bool skip_decoration(std::string_view& text, bool escaped, char gap) {
  if (skip(text, {"\x1b["}) || (escaped && skip(text, {"u001b[", "x1b[", "033["}))) {
    text.remove_prefix(std::min(text.find_first_not_of("0123456789;"), text.size() - 1) + 1);
    return true;
  }
  // U+2500 to U+257F draw boxes.
  if (text.size() > 2 && skip(text, {"\xe2\x94", "\xe2\x95"})) {
    text.remove_prefix(1);
    return true;
  }
  return (gap != 0 && skip(text, {"|"})) || (gap == '\n' && skip(text, {">"}));
}

}  // namespace

void LogText::append_line(std::string_view line) {
  std::size_t size = chars_.size();
  chars_.resize(size + line.size());
  gaps_.resize(size + line.size());
  char gap = '\n';
  const auto put = [&](char c) {
    chars_[size] = c;
    gaps_[size++] = std::exchange(gap, 0);
  };
  const auto put_space = [&] { gap = gap == 0 ? ' ' : gap; };
  const auto put_special = [&] {
    const std::size_t backslashes = std::min(line.find_first_not_of('\\'), line.size() - 1);
    line.remove_prefix(backslashes);
    if (skip(line, {"\"", "&quot;", "&#34;", "\u201c", "\u201d"}) ||
        (backslashes != 0 && skip(line, {"u0022"}))) {
      backslash_width_ = 2 * (backslashes + 1);
      put('"');
      return;
    }
    const bool escaped = backslashes % backslash_width_ != 0;
    for (std::size_t i = 0; i < backslashes / backslash_width_; ++i) {
      put('\\');
    }
    if (skip(line, {" ", "\t", "\r", "\n", "\u00a0"}) || (escaped && skip(line, {"n", "r", "t"}))) {
      put_space();
    } else if (escaped && skip(line, {"u0026"})) {
      put('&');
    } else if (!skip_decoration(line, escaped, gap)) {
      put(line.front());
      line.remove_prefix(1);
    }
  };
  while (!line.empty()) {
    if (const char c = line.front(); is_plain.at(static_cast<unsigned char>(c))) {
      put(c);
      line.remove_prefix(1);
    } else if (c == ' ') {
      put_space();
      line.remove_prefix(1);
    } else {
      put_special();
    }
  }
  chars_.resize(size);
  gaps_.resize(size);
}

void LogText::drop_front(std::size_t count) {
  chars_.erase(0, count);
  gaps_.erase(0, count);
}

std::string LogText::spaced(std::size_t from, std::size_t to) const {
  std::string text;
  text.reserve(to - from);
  for (std::size_t at = from; at < to; ++at) {
    if (at != from && follows_space(at)) {
      text += ' ';
    }
    text += chars_[at];
  }
  return text;
}

std::optional<std::size_t> LogCursor::match(std::size_t at, std::string_view phrase) const {
  const std::string_view chars = text_->chars();
  for (const char c : phrase) {
    if (c == ' ') {
      continue;
    }
    if (at == end_ || chars[at] != c) {
      return std::nullopt;
    }
    ++at;
  }
  return ok_ ? std::optional(at) : std::nullopt;
}

std::optional<std::size_t> LogCursor::find(Phrases phrases, std::size_t reach) const {
  std::optional<std::size_t> nearest;
  for (const std::string_view phrase : phrases) {
    const std::string_view chars =
        text_->chars().substr(0, nearest.value_or(std::min(end_, at_ + reach)));
    for (std::size_t at = at_; (at = chars.find(phrase.front(), at)) != std::string::npos; ++at) {
      if (match(at, phrase)) {
        nearest = at;
        break;
      }
    }
  }
  return nearest;
}

bool LogCursor::accept(std::string_view phrase) {
  const auto after = match(at_, phrase);
  at_ = after.value_or(at_);
  return after.has_value();
}

bool LogCursor::accept_any(Phrases phrases) {
  return std::ranges::any_of(phrases, [&](std::string_view phrase) { return accept(phrase); });
}

std::optional<std::string> LogCursor::skip_to(Phrases phrases, std::size_t reach) {
  const auto found = find(phrases, reach);
  return found ? std::optional(text_->spaced(std::exchange(at_, *found), *found)) : std::nullopt;
}

bool LogCursor::skip_past(Phrases phrases) {
  at_ = find(phrases, 2 * longest_word).value_or(at_);
  return accept_any(phrases);
}

bool LogCursor::mentions(Phrases phrases) const {
  return find(phrases, 2 * longest_word).has_value();
}

std::string LogCursor::until(Phrases phrases) {
  auto passed = skip_to(phrases);
  ok_ = passed.has_value();
  return std::move(passed).value_or("");
}

std::string LogCursor::word(std::string_view stops) {
  const std::size_t start = at_;
  while (ok_ && at_ < std::min(end_, start + longest_word) &&
         stops.find(text_->chars()[at_]) == std::string_view::npos &&
         (at_ == start || (!text_->follows_space(at_) && !text_->starts_line(at_)))) {
    ++at_;
  }
  return text_->spaced(start, at_);
}

std::string LogCursor::quoted() {
  expect("\"");
  std::string text = until({"\""});
  expect("\"");
  return text;
}

std::vector<std::string> LogCursor::quoted_list() {
  std::vector<std::string> items;
  for (expect("["); ok_ && !accept("]"); accept(",")) {
    items.push_back(quoted());
  }
  return items;
}

std::vector<std::string> LogCursor::bare_list() {
  expect("[");
  const std::string text = until({"]"});
  expect("]");
  std::vector<std::string> items;
  for (std::string_view rest = text; !rest.empty();) {
    items.emplace_back(take_until(rest, ' '));
  }
  return items;
}

LogCursor LogCursor::behind(std::size_t reach) const {
  return {*text_, at_ - std::min(at_, reach), at_};
}

LogCursor LogCursor::line() const {
  const std::size_t size = text_->chars().size();
  std::size_t from = std::min(at_, size - 1);
  std::size_t to = from + 1;
  while (from > 0 && at_ - from < longest_word && !text_->starts_line(from)) {
    --from;
  }
  while (to < size && to - at_ < longest_word && !text_->starts_line(to)) {
    ++to;
  }
  return {*text_, from, to};
}

}  // namespace portcullis
