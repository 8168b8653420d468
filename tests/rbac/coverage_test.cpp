#include "portcullis/coverage.hpp"

#include <catch2/catch.hpp>
// After Catch2, which it needs.
#include <rapidcheck/catch.h>

#include "rbac/random_rules.hpp"

namespace portcullis::test {
namespace {

/// Coverage of a single permission, the slow and obvious way.
bool plainly_covers(Rules held, const Rule& atom) {
  const auto accepts = [](Names list, std::string_view term) {
    return contains(list, "*") || contains(list, term);
  };
  return std::ranges::any_of(held, [&](const Rule& rule) {
    if (!accepts(rule.verbs, atom.verbs[0])) {
      return false;
    }
    if (!atom.non_resource_urls.empty()) {
      return std::ranges::any_of(rule.non_resource_urls, [&](std::string_view url) {
        return url == atom.non_resource_urls[0] ||
               (url.ends_with('*') &&
                atom.non_resource_urls[0].starts_with(url.substr(0, url.size() - 1)));
      });
    }
    return accepts(rule.api_groups, atom.api_groups[0]) &&
           (accepts(rule.resources, atom.resources[0]) ||
            (atom.resources[0].ends_with("/log") && contains(rule.resources, "*/log"))) &&
           (rule.resource_names.empty() || (!atom.resource_names.empty() &&
                                            contains(rule.resource_names, atom.resource_names[0])));
  });
}

const std::vector<Rule>& every_atom() {
  static const std::vector<Rule> atoms = [] {
    std::vector<Rule> all;
    for (const auto& verb : verbs) {
      for (const auto& url : urls) {
        all.push_back({.non_resource_urls = {&url, 1}, .verbs = {&verb, 1}});
      }
      for (const auto& group : groups) {
        for (const auto& resource : resources) {
          all.push_back(
              {.api_groups = {&group, 1}, .resources = {&resource, 1}, .verbs = {&verb, 1}});
          for (const auto& name : names) {
            all.emplace_back(all.back()).resource_names = {&name, 1};
          }
        }
      }
    }
    return all;
  }();
  return atoms;
}

bool lists(const Rule& rule, const Rule& atom) {
  const auto has = [](Names list, Names term) {
    return term.empty() ? list.empty() : contains(list, term[0]);
  };
  return has(rule.api_groups, atom.api_groups) && has(rule.resources, atom.resources) &&
         has(rule.resource_names, atom.resource_names) && has(rule.verbs, atom.verbs) &&
         has(rule.non_resource_urls, atom.non_resource_urls);
}

TEST_CASE("coverage") {
  rc::prop("what is missing is exactly the listed permissions that no rule covers", [] {
    const RuleList held = random_rules(*rc::gen::element(4, 150));
    const RuleList wanted = random_rules(1);
    RuleList missing;
    Permissions(held).subtract_from(*wanted.begin(), missing);
    for (const Rule& atom : every_atom()) {
      const bool reported =
          std::ranges::any_of(missing, [&](const Rule& rule) { return lists(rule, atom); });
      RC_ASSERT(reported == (lists(*wanted.begin(), atom) && !plainly_covers(held, atom)));
    }
    RC_ASSERT(Permissions(held).covers(wanted) == missing.empty());
  });
  rc::prop("is reflexive", [] {
    const RuleList rules = random_rules(100);
    RC_ASSERT(Permissions(rules).covers(rules));
  });
  rc::prop("is transitive", [] {
    const auto covered_by = [](const RuleList& held) {
      RuleList covered;
      for (const Rule& rule : random_rules(40)) {
        if (Permissions(held).covers(rule)) {
          covered.add(rule);
        }
      }
      return covered;
    };
    const RuleList top = random_rules(30);
    const RuleList middle = covered_by(top);
    RC_ASSERT(Permissions(top).covers(covered_by(middle)));
  });
  rc::prop("adding what is missing is enough, and adds nothing unwanted", [] {
    RuleList held = random_rules(6);
    const RuleList wanted = random_rules(6);
    const RuleList missing = Permissions(held).missing(wanted);
    RC_ASSERT(Permissions(wanted).covers(missing));
    held.add(missing);
    RC_ASSERT(Permissions(held).covers(wanted));
  });
}

TEST_CASE("compacting and intersecting") {
  rc::prop("compact keeps the permissions", [] {
    const RuleList rules = random_rules(40);
    const RuleList compacted = compact(rules);
    RC_ASSERT(compacted.size() <= rules.size());
    RC_ASSERT(Permissions(rules).covers(compacted) && Permissions(compacted).covers(rules));
  });
  rc::prop("an intersection grants what both rules grant", [] {
    const RuleList left = random_rules(1);
    const RuleList right = random_rules(1);
    RuleList common;
    intersect(*left.begin(), *right.begin(), common);
    for (const Rule& atom : every_atom()) {
      RC_ASSERT(plainly_covers(common, atom) ==
                (plainly_covers(left, atom) && plainly_covers(right, atom)));
    }
  });
}

TEST_CASE("a rule of a billion permissions is not expanded") {
  std::vector<std::string> words;
  words.reserve(1000);
  for (int i = 0; i < 1000; ++i) {
    words.push_back(std::to_string(i));
  }
  const Terms all(words.begin(), words.end());
  const Rule wanted{.api_groups = all, .resources = all, .verbs = all};
  const Rule held{.api_groups = all, .resources = all, .verbs = Names(all).subspan(1)};
  {
    const WorkBudget budget(1'000'000);
    const RuleList missing = Permissions({&held, 1}).missing({&wanted, 1});
    REQUIRE(missing.size() == 1);
    CHECK(std::ranges::equal(missing.begin()->verbs, Terms{"0"}));
  }
  const WorkBudget tiny(100);
  CHECK_THROWS_AS(Permissions({&held, 1}).covers(wanted), WorkBudgetExceeded);
}

}  // namespace
}  // namespace portcullis::test
