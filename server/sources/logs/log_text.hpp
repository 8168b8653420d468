#pragma once

#include <cstddef>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace portcullis {

/// A stretch of a log without what was done to it on the way: quoting of any depth, colours, boxes
/// and wrapping. A terminal breaks lines anywhere, so white space is kept apart from the
/// characters, and phrases are matched without it.
class LogText {
 public:
  void append_line(std::string_view line);
  void drop_front(std::size_t count);

  [[nodiscard]] std::string_view chars() const { return chars_; }
  [[nodiscard]] bool follows_space(std::size_t at) const { return gaps_[at] == ' '; }
  [[nodiscard]] bool starts_line(std::size_t at) const { return gaps_[at] == '\n'; }
  /// The characters from `from` to `to`, with their spaces and without their line breaks.
  [[nodiscard]] std::string spaced(std::size_t from, std::size_t to) const;

 private:
  std::string chars_;
  /// For each character, what came before it: a space, a line break or nothing.
  std::string gaps_;
  /// How many backslashes stand for one inside the last quotation, as in DOMAIN\\user.
  std::size_t backslash_width_ = 2;
};

/// Reads a LogText from one position on. Once a step fails, it stays failed.
class LogCursor {
 public:
  using Phrases = std::initializer_list<std::string_view>;

  /// Bounds every search, so that the cost stays in proportion to the log.
  static constexpr std::size_t longest_word = 1024;

  LogCursor(const LogText& text, std::size_t at) : LogCursor(text, at, text.chars().size()) {}
  LogCursor(const LogText& text, std::size_t at, std::size_t end)
      : text_(&text), at_(at), end_(end) {}

  explicit operator bool() const { return ok_; }
  [[nodiscard]] std::size_t position() const { return at_; }
  [[nodiscard]] std::size_t end() const { return end_; }

  [[nodiscard]] bool sees(std::string_view phrase) const { return match(at_, phrase).has_value(); }
  bool accept(std::string_view phrase);
  bool accept_any(Phrases phrases);
  void expect(std::string_view phrase) { ok_ = accept(phrase); }

  /// Moves to the nearest of `phrases` and returns what it passed, if one is within `reach`.
  std::optional<std::string> skip_to(Phrases phrases, std::size_t reach = longest_word);
  /// Moves past the nearest of `phrases`, if one is within reach.
  bool skip_past(Phrases phrases);
  [[nodiscard]] bool mentions(Phrases phrases) const;
  /// Like `skip_to`, but it fails if there is none.
  std::string until(Phrases phrases);
  /// Up to the next white space or one of `stops`.
  std::string word(std::string_view stops = "");
  std::string quoted();
  /// `["a" "b"]`, as Go prints a list, or with commas.
  std::vector<std::string> quoted_list();
  /// `[a b]`.
  std::vector<std::string> bare_list();

  /// Up to `reach` characters before this position.
  [[nodiscard]] LogCursor behind(std::size_t reach) const;
  /// The line around this position, at most `longest_word` each way.
  [[nodiscard]] LogCursor line() const;
  /// All that is left.
  [[nodiscard]] std::string rest() const { return text_->spaced(at_, end_); }

 private:
  /// Where `phrase` ends, if it starts at `at`.
  [[nodiscard]] std::optional<std::size_t> match(std::size_t at, std::string_view phrase) const;
  [[nodiscard]] std::optional<std::size_t> find(Phrases phrases, std::size_t reach) const;

  const LogText* text_;
  std::size_t at_;
  std::size_t end_;
  bool ok_ = true;
};

}  // namespace portcullis
