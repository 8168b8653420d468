#include "rbac/name_patterns.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <ranges>

#include "portcullis/rule.hpp"

namespace portcullis {
namespace {

constexpr std::string_view separators = "-.:_/";
constexpr std::size_t none = std::string_view::npos;

bool is_generated_word(std::string_view word) {
  constexpr std::string_view digits = "0123456789";
  // Kubernetes' random suffixes have five characters, and no vowel. "k8s" and "v1" are words.
  if (word.size() < 5) {
    return !word.empty() && word.find_first_not_of(digits) == none;
  }
  return word.find_first_of(digits) != none || word.find_first_of("aeiouyAEIOUY") == none ||
         word.find_first_not_of("abcdef") == none;
}

/// The first `count` words, with the separator after them; empty unless more follow.
std::string_view first_words(std::string_view name, std::size_t count) {
  std::size_t length = 0;
  for (; count != 0; --count) {
    if (length = name.find_first_of(separators, length) + 1; length == 0) {
      break;
    }
  }
  return name.substr(0, length);
}

/// The last `count` words, with the separator before them; empty unless more precede.
std::string_view last_words(std::string_view name, std::size_t count) {
  const std::string reversed(name.rbegin(), name.rend());
  return name.substr(name.size() - first_words(reversed, count).size());
}

/// The narrowest glob with one star, between whole words, that matches all of `names`.
std::string common_glob(std::span<const std::string_view> names) {
  std::string_view prefix = names.front();
  for (const std::string_view name : names) {
    prefix = {prefix.begin(), std::ranges::mismatch(prefix, name).in1};
  }
  prefix = prefix.substr(0, prefix.find_last_of(separators) + 1);
  std::string_view suffix = names.front().substr(prefix.size());
  for (const std::string_view name : names) {
    while (!name.substr(prefix.size()).ends_with(suffix)) {
      suffix.remove_prefix(1);
    }
  }
  suffix.remove_prefix(std::min(suffix.find_first_of(separators), suffix.size()));
  return std::string(prefix).append("*").append(suffix);
}

bool ends_earlier(std::string_view one, std::string_view other) {
  return std::ranges::lexicographical_compare(std::views::reverse(one), std::views::reverse(other));
}

/// Unrelated roles share these words.
bool says_too_little(std::string_view glob) {
  static constexpr auto globs = std::to_array<std::string_view>(
      {"system:*", "cluster-*", "kube-*", "*-role", "*-clusterrole", "*-cluster-role"});
  return contains(globs, glob);
}

}  // namespace

bool looks_generated(std::string_view name, std::string_view ns) {
  if (!ns.empty() && name.find(ns) != none) {
    return true;
  }
  while (!name.empty()) {
    const std::string_view word = name.substr(0, name.find_first_of(separators));
    if (is_generated_word(word)) {
      return true;
    }
    name.remove_prefix(std::min(word.size() + 1, name.size()));
  }
  return false;
}

std::set<std::string> name_patterns(std::set<std::string_view> names,
                                    const std::function<bool(std::string_view)>& overreaches) {
  constexpr std::size_t most_words = 4;
  std::set<std::string> patterns;
  for (std::size_t count = 1; count <= most_words; ++count) {
    for (const auto words : {first_words, last_words}) {
      std::map<std::string_view, std::vector<std::string_view>> alike;
      for (const std::string_view name : names) {
        alike[words(name, count)].push_back(name);
      }
      for (const auto& [shared, members] : alike) {
        if (shared.empty() || members.size() == 1) {
          continue;
        }
        if (std::string glob = common_glob(members); !says_too_little(glob) && !overreaches(glob)) {
          patterns.insert(std::move(glob));
          std::ranges::for_each(members, [&](std::string_view name) { names.erase(name); });
        }
      }
    }
  }
  for (const std::string_view name : names) {
    patterns.emplace(name);
  }
  return patterns;
}

NameIndex::NameIndex(const std::set<std::string_view>& names)
    : by_start_(names.begin(), names.end()), by_end_(by_start_) {
  std::ranges::sort(by_end_, ends_earlier);
}

std::span<const std::string_view> NameIndex::candidates(std::string_view glob) const {
  const std::string_view start = glob.substr(0, glob.find('*'));
  const std::string_view end = glob.substr(glob.rfind('*') + 1);
  const auto starting = std::ranges::equal_range(
      by_start_, start, {}, [&](std::string_view name) { return name.substr(0, start.size()); });
  const auto ending =
      std::ranges::equal_range(by_end_, end, ends_earlier, [&](std::string_view name) {
        return name.substr(name.size() - std::min(name.size(), end.size()));
      });
  return starting.size() < ending.size() ? starting : ending;
}

}  // namespace portcullis
