#include "rbac/name_patterns.hpp"

#include <rapidcheck.h>

#include <catch2/catch.hpp>

#include "portcullis/rule.hpp"
#include "portcullis/text.hpp"

namespace portcullis {
namespace {

using Patterns = std::set<std::string>;

Patterns patterns_of(std::set<std::string_view> names, std::string_view taken = "") {
  return name_patterns(std::move(names), [&](auto glob) { return glob_match(glob, taken); });
}

TEST_CASE("names that will differ next time are told from those that will not") {
  for (const char* name : {"web-0", "web-7d9f8c6b5-x2x4z", "job-bcdfg", "cm-fadedc", "shop-tls"}) {
    CHECK(looks_generated(name, "shop"));
  }
  for (const char* name :
       {"kube-root-ca.crt", "k8s-config", "leader", "s3-credentials", "api.v1"}) {
    CHECK_FALSE(looks_generated(name, "shop"));
  }
}

TEST_CASE("a pattern takes two names") {
  CHECK(patterns_of({"job-1"}) == Patterns{"job-1"});
  CHECK(patterns_of({"job-1", "job-12", "web"}) == Patterns{"job-*", "web"});
  CHECK(patterns_of({"shop-a-cache", "shop-ba-cache"}) == Patterns{"shop-*-cache"});
  CHECK(patterns_of({"ann-agent", "bob-agent"}) == Patterns{"*-agent"});
  CHECK(patterns_of({"ann-role", "bob-role"}) == Patterns{"ann-role", "bob-role"});
}

TEST_CASE("a pattern that overreaches gives way to narrower ones") {
  CHECK(patterns_of({"shop-job-1", "shop-job-2", "shop-web"}, "shop-manager") ==
        Patterns{"shop-job-*", "shop-web"});
}

TEST_CASE("the patterns match every name, and an index misses no match") {
  CHECK(rc::check([] {
    const auto names = *rc::gen::container<std::vector<std::string>>(
        rc::gen::resize(8, rc::gen::container<std::string>(rc::gen::element('a', 'b', '-'))));
    const Patterns found = patterns_of({names.begin(), names.end()}, "a-b");
    const std::vector<std::string> globs(found.begin(), found.end());
    const NameIndex index({names.begin(), names.end()});
    for (const std::string& name : names) {
      RC_ASSERT(any_glob_match(globs, name));
      for (const std::string& glob : globs) {
        RC_ASSERT(!glob_match(glob, name) || contains(index.candidates(glob), name));
      }
    }
  }));
}

}  // namespace
}  // namespace portcullis
