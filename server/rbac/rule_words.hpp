#pragma once

#include <initializer_list>
#include <string_view>
#include <vector>

#include "portcullis/rule.hpp"
#include "portcullis/text.hpp"

namespace portcullis {

/// A rule as a table writes it: one group, and words with a space between them.
struct RuleWords {
  std::string_view group;
  std::string_view resources;
  std::string_view verbs;

  void add_to(RuleList& rules) const {
    rules.add(
        Rule{.api_groups = {&group, 1}, .resources = split(resources), .verbs = split(verbs)});
  }

 private:
  static std::vector<std::string_view> split(std::string_view text) {
    std::vector<std::string_view> words;
    while (!text.empty()) {
      words.push_back(take_until(text, ' '));
    }
    return words;
  }
};

inline RuleList rules_from(std::initializer_list<RuleWords> table) {
  RuleList rules;
  for (const RuleWords& words : table) {
    words.add_to(rules);
  }
  return rules;
}

}  // namespace portcullis
