#include <catch2/catch.hpp>

#include "policies/scenario.hpp"

namespace portcullis::test {
namespace {

using Catch::Contains;

const std::string gathers = "aggregationRule: {clusterRoleSelectors: [{matchLabels: {pick: me}}]}";

Scenario forbidden(const std::string& object, const std::vector<std::string>& state = {},
                   const std::string& scope = "namespaces: ['team-*']") {
  return {.policy = "forbidden-grants",
          .config =
              "policies: {forbidden-grants: {rules: [{name: no-exec, message: Use the gateway., " +
              scope + ", grants: [{apiGroups: [''], resources: [pods/exec], verbs: [create]}]}]}}",
          .state = state,
          .object = object};
}

TEST_CASE("a grant in a namespace gives nothing that is cluster-scoped") {
  const auto judged = [](const std::string& object, const std::vector<std::string>& state = {}) {
    return Scenario{.policy = "forbidden-grants",
                    .config =
                        "policies: {forbidden-grants: {rules: [{name: f, namespaces: [a], grants: "
                        "[{apiGroups: [''], resources: [nodes/proxy], verbs: [get]}, "
                        "{nonResourceURLs: [/logs], verbs: [get]}]}]}}",
                    .state = state,
                    .object = object}
        .actions();
  };
  const std::string all = role("r", rule("*", "*", "*"));
  CHECK(judged(binding("a/b", "cluster-admin", user("ann"))).empty());
  CHECK(judged(binding("b", "cluster-admin", user("ann"))) == "deny");
  CHECK(judged(all, {binding("a/b", "r", user("ann"))}).empty());
  CHECK(judged(all, {binding("b", "r", user("ann"))}) == "deny");
}

TEST_CASE("a role that is bound only in namespaces may gain what is cluster-scoped") {
  const std::string exec = rule("", "pods/exec", "get");
  CHECK(Scenario{.policy = "forbidden-grants",
                 .config =
                     "policies: {forbidden-grants: {rules: [{name: f, namespaces: [a], grants: "
                     "[{apiGroups: [''], resources: [pods/exec, nodes], verbs: [get]}]}]}}",
                 .state = {binding("a/b", "r", user("ann"))},
                 .object = role("r", exec + rule("", "nodes", "get")),
                 .old = role("r", exec)}
            .actions() == "warn");
}

TEST_CASE("forbidden-grants goes by effect") {
  const std::string exec = rule("", GENERATE("pods/exec", "*", "*/exec"), "*");
  CHECK(
      forbidden(role("team-a/r", exec)).findings() ==
      "deny rules[0]: no-exec forbids create on pods/exec in namespace team-a\nUse the gateway.\n");
  CHECK(forbidden(role("team-a/r", rule("", "pods", "*"))).actions().empty());
  CHECK(forbidden(role("ops/r", exec)).actions().empty());
  CHECK(forbidden(role("r", exec)).actions().empty());
  CHECK(forbidden(role("r", exec), {}, "severity: warn").actions() == "warn");

  const std::vector admin{role("admin", "", gathers), role("part", exec, "", "pick: me")};
  const std::string in_team = binding("team-a/b", "admin", user("ann"));
  CHECK(forbidden(in_team, admin).actions() == "deny");
  CHECK(forbidden(binding("ops/b", "admin", user("ann")), admin).actions().empty());
  CHECK(forbidden(binding("b", "admin", user("ann")), admin).actions() == "deny");
  CHECK(
      forbidden(binding("b", "admin", user("ann")), admin, "clusterWide: false").actions().empty());
  CHECK_THAT(forbidden(admin[1], {admin[0], in_team}).findings(),
             Contains("deny") && Contains("RoleBinding team-a/b"));

  Scenario another_subject =
      forbidden(binding("team-a/b", "admin", user("ann") + user("bob")), admin);
  another_subject.old = in_team;
  CHECK(another_subject.actions() == "deny");
  std::swap(another_subject.object, another_subject.old);
  CHECK(another_subject.actions() == "warn");
}

}  // namespace
}  // namespace portcullis::test
