#include "sources/registry/challenge.hpp"

#include "portcullis/text.hpp"

namespace portcullis {
namespace {

void skip(std::string_view& text, std::string_view characters) {
  text.remove_prefix(std::min(text.find_first_not_of(characters), text.size()));
}

std::string_view take_word(std::string_view& text, std::string_view enders) {
  const std::string_view word = text.substr(0, text.find_first_of(enders));
  text.remove_prefix(word.size());
  return word;
}

std::string take_value(std::string_view& text) {
  if (!text.starts_with('"')) {
    return std::string(take_word(text, " \t,"));
  }
  std::string value;
  std::size_t at = 1;
  for (; at < text.size() && text[at] != '"'; ++at) {
    if (text[at] == '\\' && at + 1 < text.size()) {
      ++at;
    }
    value += text[at];
  }
  text.remove_prefix(std::min(at + 1, text.size()));
  return value;
}

}  // namespace

std::vector<Challenge> parse_challenges(std::string_view header) {
  std::vector<Challenge> challenges;
  for (skip(header, " \t,"); !header.empty(); skip(header, " \t,")) {
    std::string word = lowercase(take_word(header, " \t,="));
    skip(header, " \t");
    if (!header.starts_with('=')) {
      challenges.push_back({std::move(word)});
      continue;
    }
    skip(header, "= \t");
    std::string value = take_value(header);
    if (!challenges.empty()) {
      challenges.back().parameters.emplace(std::move(word), std::move(value));
    }
  }
  return challenges;
}

}  // namespace portcullis
