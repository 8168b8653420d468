#include <boost/container/small_vector.hpp>

#include "portcullis/coverage.hpp"
#include "rbac/rule_fields.hpp"

namespace portcullis {
namespace {

using Terms = boost::container::small_vector<std::string_view, 8>;

constexpr auto word_covers = [](std::string_view held, std::string_view wanted) {
  return held == "*" || held == wanted;
};

constexpr auto resource_covers = [](std::string_view held, std::string_view wanted) {
  return word_covers(held, wanted) ||
         (held.starts_with("*/") && subresource_suffix(wanted) == subresource_suffix(held));
};

/// On every axis two terms are either disjoint or nested, so what they share is the narrower.
template <typename Covers>
bool share(Names left, Names right, Covers covers, Terms& shared) {
  WorkBudget::spend(4 * left.size() * right.size());
  for (const std::string_view a : left) {
    for (const std::string_view b : right) {
      if (covers(b, a)) {
        shared.push_back(a);
        break;
      }
      if (covers(a, b)) {
        constexpr std::uint64_t steps_per_copy = 16;
        WorkBudget::spend(steps_per_copy);
        shared.push_back(b);
      }
    }
  }
  return !shared.empty();
}

Names view(const Terms& terms) { return {terms.data(), terms.size()}; }

}  // namespace

void intersect(const Rule& left, const Rule& right, RuleList& common) {
  Terms groups;
  Terms resources;
  Terms urls;
  Terms verbs;
  const bool on_resources = share(left.api_groups, right.api_groups, word_covers, groups) &&
                            share(left.resources, right.resources, resource_covers, resources);
  const bool on_urls = share(left.non_resource_urls, right.non_resource_urls, url_covers, urls);
  if ((!on_resources && !on_urls) || !share(left.verbs, right.verbs, word_covers, verbs)) {
    return;
  }
  if (on_urls) {
    common.add(Rule{.non_resource_urls = view(urls), .verbs = view(verbs)});
  }
  Terms shared_names;
  Names names = left.resource_names.empty() ? right.resource_names : left.resource_names;
  if (!left.resource_names.empty() && !right.resource_names.empty()) {
    if (!share(left.resource_names, right.resource_names, std::equal_to(), shared_names)) {
      return;
    }
    names = view(shared_names);
  }
  if (on_resources) {
    common.add(Rule{.api_groups = view(groups),
                    .resources = view(resources),
                    .resource_names = names,
                    .verbs = view(verbs)});
  }
}

}  // namespace portcullis
