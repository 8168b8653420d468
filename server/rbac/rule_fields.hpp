#pragma once

#include <array>
#include <string_view>

#include "portcullis/rule.hpp"

namespace portcullis {

struct RuleField {
  std::string_view key;
  Names Rule::* names;
};

/// A rule's lists, in the order that people write them.
inline constexpr std::array<RuleField, 5> rule_fields{{
    {"apiGroups", &Rule::api_groups},
    {"resources", &Rule::resources},
    {"resourceNames", &Rule::resource_names},
    {"nonResourceURLs", &Rule::non_resource_urls},
    {"verbs", &Rule::verbs},
}};

inline constexpr auto rule_keys = [] {
  std::array<std::string_view, rule_fields.size()> keys;
  std::ranges::transform(rule_fields, keys.begin(), &RuleField::key);
  return keys;
}();

/// "/log" for "pods/log", which the held resource "*/log" covers; otherwise empty.
inline std::string_view subresource_suffix(std::string_view resource) {
  return resource.substr(std::min(resource.find('/'), resource.size()));
}

/// Whether the held URL `pattern` covers `url`. Only trailing stars make a prefix.
inline bool url_covers(std::string_view pattern, std::string_view url) {
  return pattern == url || (pattern.ends_with('*') &&
                            url.starts_with(pattern.substr(0, pattern.find_last_not_of('*') + 1)));
}

}  // namespace portcullis
