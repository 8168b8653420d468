#include "portcullis/people.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>

#include "portcullis/rbac.hpp"
#include "portcullis/subjects.hpp"
#include "portcullis/text.hpp"

namespace portcullis {
namespace {

constexpr std::string_view placeholder = "{namespace}";
/// Only a `*` matches this, so a pattern that matches it there matches every name there.
constexpr std::string_view any_name = "\x01";

std::vector<std::string> read_patterns(const Settings& list) {
  std::vector<std::string> patterns = list.texts();
  for (const std::string_view pattern : patterns) {
    const std::size_t open = pattern.find('{');
    const std::size_t close = pattern.find('}', open);
    if (close == std::string_view::npos) {
      continue;
    }
    const std::string_view word = pattern.substr(open, close + 1 - open);
    if (word != placeholder && (word == "{ns}" || nearest(word, {&placeholder, 1}))) {
      list.fail(fmt::format("unknown placeholder {}; write {}", printable(word), placeholder));
    }
  }
  return patterns;
}

/// One list of patterns, as it reads in one namespace.
struct Patterns {
  std::span<const std::string> patterns;
  std::string_view ns;

  template <typename Predicate>
  [[nodiscard]] bool any(const Predicate& holds) const {
    return std::ranges::any_of(patterns, [&](const std::string& pattern) {
      return pattern.find(placeholder) == std::string::npos
                 ? holds(pattern)
                 : !ns.empty() && holds(boost::replace_all_copy(pattern, placeholder, ns));
    });
  }

  [[nodiscard]] bool match(std::string_view name) const {
    return any([&](std::string_view pattern) { return glob_match(pattern, name); });
  }

  /// Whether they match `prefix` followed by some text that is written in `alphabet`.
  [[nodiscard]] bool match_some(std::string_view prefix, std::string_view alphabet) const {
    return any([&](std::string_view pattern) {
      for (std::size_t end = pattern.size(); end > 0; --end) {
        const char last = pattern[end - 1];
        if ((last == '*' || end < pattern.size()) && glob_match(pattern.substr(0, end), prefix)) {
          return true;
        }
        if (last != '*' && alphabet.find(last) == std::string_view::npos) {
          break;
        }
      }
      return false;
    });
  }
};

bool has_any_account_in(std::string_view ns, const Patterns& users, const Patterns& groups) {
  constexpr std::string_view path_alphabet = ":abcdefghijklmnopqrstuvwxyz0123456789-.";
  constexpr std::string_view name_alphabet = path_alphabet.substr(1);
  return ns.empty()
             ? users.match_some(service_account_prefix, path_alphabet) ||
                   groups.match_some(namespace_group_prefix, name_alphabet)
             : users.match_some(fmt::format("{}{}:", service_account_prefix, ns), name_alphabet);
}

}  // namespace

People::People(const Settings& settings)
    : users_(read_patterns(settings["users"])), groups_(read_patterns(settings["groups"])) {}

bool People::has(const User& user, std::string_view ns) const {
  const Patterns groups{groups_, ns};
  return Patterns{users_, ns}.match(user.name) ||
         std::ranges::any_of(user.groups, [&](auto group) { return groups.match(group); });
}

bool People::has_all_of(const Subject& subject, std::string_view ns) const {
  const Patterns users{users_, ns};
  const Patterns groups{groups_, ns};
  if (is_anonymous(subject)) {
    return users.match(anonymous_user.name) || groups.match(unauthenticated_group.name);
  }
  if ((subject.is_group ? groups : users).match(subject.name)) {
    return true;
  }
  const std::string_view home = subject == service_accounts_group ? any_name : home_of(subject);
  if (home.empty()) {
    return false;
  }
  return (!groups_.empty() && (groups.match(service_accounts_group.name) ||
                               groups.match(std::string(namespace_group_prefix).append(home)))) ||
         (subject.is_group &&
          users.match(fmt::format("{}{}:{}", service_account_prefix, home, any_name)));
}

bool People::has_any_of(const Subject& subject, std::string_view ns) const {
  if (has_all_of(subject, ns)) {
    return true;
  }
  if (!subject.is_group) {
    return false;
  }
  const Patterns users{users_, ns};
  const Patterns groups{groups_, ns};
  if (subject == authenticated_group) {
    return users.any([](std::string_view pattern) { return pattern != anonymous_user.name; }) ||
           groups.any([](std::string_view name) { return name != unauthenticated_group.name; });
  }
  if (subject == openshift_logins_group) {
    const auto may_log_in = [](std::string_view name) { return !name.starts_with("system:"); };
    return users.any(may_log_in) || groups.any(may_log_in);
  }
  const std::string_view home = home_of(subject);
  return (subject == service_accounts_group || !home.empty()) &&
         has_any_account_in(home, users, groups);
}

}  // namespace portcullis
