#pragma once

#include <rapidcheck.h>

#include <vector>

#include "portcullis/rule.hpp"

namespace portcullis::test {

using Terms = std::vector<std::string_view>;

// Few terms, so that random rules often overlap, with every special form among them.
inline const Terms groups{"", "apps", "*"};
inline const Terms resources{"pods", "pods/log", "secrets", "*", "*/log", "pods/*"};
inline const Terms names{"a", "b", "*"};
inline const Terms urls{"/a", "/a*", "/a/b", "/a/*", "*"};
inline const Terms verbs{"get", "list", "delete", "*"};

/// Call inside a property.
inline RuleList random_rules(int most) {
  const auto some_of = [](const Terms& terms, std::size_t fewest) {
    Terms picked(*rc::gen::resize(100, rc::gen::inRange<std::size_t>(fewest, 3)));
    for (std::string_view& term : picked) {
      term = terms.at(*rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, terms.size())));
    }
    return picked;
  };
  RuleList rules;
  for (int left = *rc::gen::inRange(1, most + 1); left > 0; --left) {
    if (*rc::gen::resize(100, rc::gen::inRange(0, 5)) == 0) {
      rules.add(Rule{.non_resource_urls = some_of(urls, 1), .verbs = some_of(verbs, 1)});
    } else {
      rules.add(Rule{.api_groups = some_of(groups, 1),
                     .resources = some_of(resources, 1),
                     .resource_names = some_of(names, 0),
                     .verbs = some_of(verbs, 1)});
    }
  }
  return rules;
}

}  // namespace portcullis::test
