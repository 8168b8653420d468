#include "sources/kube/large_objects.hpp"

#include <catch2/catch.hpp>

#include "rbac/versions.hpp"

namespace portcullis {
namespace {

constexpr std::string_view get = "get";
constexpr std::size_t mebibyte = std::size_t{1024} * 1024;

/// A role for 10,000 resources, of which `distinct` differ.
StoredObject large_role(std::string_view ns, std::size_t distinct) {
  std::vector<std::string> names(10'000);
  for (std::size_t i = 0; i < names.size(); ++i) {
    names[i] = std::to_string(i % distinct);
  }
  const std::vector<std::string_view> resources(names.begin(), names.end());
  const Rule rule{.api_groups = {&get, 1}, .resources = resources, .verbs = {&get, 1}};
  const Role role{.meta = {ns, "large"}, .rules = {&rule, 1}};
  return copy_of({.role = &role});
}

TEST_CASE("a role counts for what it means, not for its repeats") {
  LargeObjects objects({.total = 0, .per_namespace = 0});
  CHECK(describe(objects.keep(large_role("a", 2)).role->rules) == "get on 0, 1 in get");
}

TEST_CASE("one namespace cannot use up the room, and gets its own back") {
  LargeObjects objects({.total = mebibyte, .per_namespace = mebibyte / 2});
  StoredObject first = objects.keep(large_role("a", 10'000));
  REQUIRE(first);
  CHECK_FALSE(objects.keep(large_role("a", 10'000)));
  const StoredObject other = objects.keep(large_role("b", 10'000));
  CHECK(other);
  CHECK_FALSE(objects.keep(large_role("c", 10'000)));
  first = {};
  CHECK(objects.keep(large_role("a", 10'000)));
}

TEST_CASE("the outline of a binding keeps its crowds") {
  std::vector<std::string> names(1000);
  std::vector<Subject> subjects{{true, "system:unauthenticated"}};
  for (std::string& name : names) {
    name = std::to_string(subjects.size());
    subjects.push_back({false, name});
  }
  const std::string enormous(mebibyte, '0');
  subjects.push_back({false, enormous});
  const Binding binding{.meta = {"a", "b"}, .subjects = subjects};
  const Outline outline(copy_of({.binding = &binding}));
  CHECK(outline.at_least.binding->subjects.size() == 33);
  CHECK(size_of(outline.at_least.view()) < LargeObjects::ordinary_bytes);
  CHECK(outline.at_least.binding->subjects.front() == subjects.front());
}

}  // namespace
}  // namespace portcullis
