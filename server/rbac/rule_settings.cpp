#include <array>

#include "portcullis/settings.hpp"
#include "rbac/rule_fields.hpp"

namespace portcullis {

RuleList Settings::rule(bool with_resources) const {
  std::array<std::vector<std::string>, rule_fields.size()> texts;
  std::array<std::vector<std::string_view>, rule_fields.size()> views;
  Rule rule;
  for (std::size_t i = 0; i < rule_fields.size(); ++i) {
    texts.at(i) = (*this)[rule_fields.at(i).key].texts();
    views.at(i).assign(texts.at(i).begin(), texts.at(i).end());
    rule.*rule_fields.at(i).names = views.at(i);
  }
  const bool on_urls = with_resources && !rule.non_resource_urls.empty();
  if (rule.verbs.empty()) {
    fail("\"verbs\" is required");
  }
  if (on_urls != rule.api_groups.empty()) {
    fail(R"(needs either "apiGroups" or "nonResourceURLs")");
  }
  if (rule.resources.empty() == (with_resources && !on_urls)) {
    fail(rule.resources.empty() ? "\"resources\" is required" : "\"resources\" has no place here");
  }
  return RuleList({&rule, 1});
}

}  // namespace portcullis
