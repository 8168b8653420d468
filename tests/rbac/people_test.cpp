#include "portcullis/people.hpp"

#include <catch2/catch.hpp>

#include "base/settings_tree.hpp"

namespace portcullis {
namespace {

People people(const std::string& selector) {
  SettingsTree tree;
  tree.add({"config.yaml", "who: " + selector}, SettingsTree::Layer::File);
  return People(tree.root()["who"]);
}

/// How much of a subject is selected. A group is written "@name".
std::string share(const std::string& selector, std::string_view name, std::string_view ns = "a") {
  const Subject subject{name.starts_with('@'), name.substr(name.starts_with('@') ? 1 : 0)};
  const People selected = people(selector);
  if (selected.has_all_of(subject, ns)) {
    return "all";
  }
  return selected.has_any_of(subject, ns) ? "some" : "none";
}

TEST_CASE("A subject is selected by whom it contains") {
  const auto [selector, subject, expected] = GENERATE(table<std::string, std::string, std::string>({
      {"{}", "@system:authenticated", "none"},
      {"{users: [al*]}", "alice", "all"},
      {"{users: [al*]}", "@alice", "none"},
      {"{users: [al*]}", "@system:authenticated", "some"},
      {"{users: [al*]}", "@system:authenticated:oauth", "some"},
      {"{users: [al*]}", "@system:serviceaccounts", "none"},
      {"{users: [al*]}", "@system:unauthenticated", "none"},
      {"{users: ['*@example.com']}", "@system:serviceaccounts", "none"},
      {"{users: ['system:anonymous']}", "@system:unauthenticated", "all"},
      {"{users: ['system:anonymous']}", "@system:authenticated", "none"},
      {"{users: ['system:serviceaccount:t-*:*']}", "@system:serviceaccounts:t-a", "all"},
      {"{users: ['system:serviceaccount:t-*:*']}", "@system:serviceaccounts:u", "none"},
      {"{users: ['system:serviceaccount:t-*:*']}", "@system:serviceaccounts", "some"},
      {"{users: ['system:serviceaccount:t-*:*']}", "@system:authenticated:oauth", "none"},
      {"{users: ['system:serviceaccount:*-prod:*']}", "@system:serviceaccounts:dev", "none"},
      {"{users: ['system:serviceaccount:*:default']}", "@system:serviceaccounts:dev", "some"},
      {"{users: ['system:serviceaccount:a:b']}", "@system:serviceaccounts:a", "some"},
      {"{users: ['system:serviceaccount:*:*']}", "@system:serviceaccounts", "all"},
      {"{users: ['system:serviceaccount:{namespace}:*']}", "system:serviceaccount:a:b", "all"},
      {"{users: ['system:serviceaccount:{namespace}:*']}", "system:serviceaccount:b:a", "none"},
      {"{groups: ['system:serviceaccounts:t-*']}", "system:serviceaccount:t-a:b", "all"},
      {"{groups: ['system:serviceaccounts:t-*']}", "@system:serviceaccounts", "some"},
      {"{groups: ['system:serviceaccounts']}", "@system:serviceaccounts:a", "all"},
      {"{groups: [devs]}", "@system:authenticated", "some"},
      {"{groups: ['system:*']}", "alice", "none"},
  }));
  CAPTURE(selector, subject);
  CHECK(share(selector, subject) == expected);
}

TEST_CASE("{namespace} matches nobody cluster-wide") {
  CHECK(share("{users: ['*{namespace}*']}", "alice", "") == "none");
  CHECK(share("{users: ['*{namespace}*']}", "@system:authenticated", "") == "none");
}

TEST_CASE("A requester is selected by name or by any group") {
  const People selected = people("{users: [alice], groups: ['{namespace}-admins']}");
  CHECK(selected.has(NamedUser("alice").user()));
  CHECK(selected.has(NamedUser("bob", {"a-admins"}).user(), "a"));
  CHECK_FALSE(selected.has(NamedUser("bob", {"a-admins"}).user(), "b"));
}

TEST_CASE("A misspelt placeholder stops the load") {
  CHECK_THROWS_WITH(people("{users: ['a:{Namespace}']}"),
                    "config.yaml:1: who.users: unknown placeholder {Namespace}; write {namespace}");
}

}  // namespace
}  // namespace portcullis
