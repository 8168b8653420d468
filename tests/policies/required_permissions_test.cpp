#include <catch2/catch.hpp>

#include "policies/scenario.hpp"

namespace portcullis::test {
namespace {

using Catch::Contains;

const std::string pods = rule("", "pods", "get");
const std::string secrets = rule("", "secrets", "get");
const std::string on_role = "role: {kind: ClusterRole, name: agent}";

Scenario contract(
    const std::string& holder,
    const std::string& need = "{apiGroups: [''], resources: [pods, secrets], verbs: [get]}") {
  return {.policy = "required-permissions",
          .config = "policies: {required-permissions: {contracts: [{name: c, " + holder +
                    ", needs: [" + need + "]}]}}"};
}

TEST_CASE("a contract on a role") {
  Scenario write = contract(on_role);
  write.object = role("agent", pods);
  CHECK(write.findings() ==
        "deny rules: contract c: ClusterRole agent lacks get on secrets\nAdd this rule to "
        "ClusterRole agent\n" +
            secrets);
  write.old = write.object;
  CHECK(write.actions() == "warn");
  write.old = role("agent", pods + secrets);
  CHECK(write.actions() == "deny");
  write.object = "";
  CHECK_THAT(write.findings(), Contains("warn") && Contains("once this is deleted"));
  write.object = role("agent", rule("", "*", "*"));
  CHECK(write.actions().empty());
}

TEST_CASE("a subject's first install succeeds, and only taking away is denied") {
  Scenario write = contract("subject: ann");
  write.state = {role("one", pods)};
  write.object = binding("one", "one", user("ann"));
  CHECK(write.actions() == "warn");

  write.state = {
      role("one", pods), write.object, binding("two", "two", user("ann")),
      role("two", "", "aggregationRule: {clusterRoleSelectors: [{matchLabels: {pick: me}}]}"),
      role("part", secrets, "", "pick: me")};
  SECTION("by narrowing a role") {
    write.old = write.state[0];
    write.object = role("one", "");
  }
  SECTION("by dropping the subject") {
    write.old = write.state[1];
    write.object = binding("one", "one", user("bob"));
  }
  SECTION("by removing a label") {
    write.old = write.state[4];
    write.object = role("part", secrets);
  }
  CHECK(write.actions() == "deny");
  write.state.push_back(role("spare", pods + secrets));
  write.state.push_back(binding("spare", "spare", group("system:authenticated")));
  CHECK(write.actions().empty());
}

TEST_CASE("a service account is in its usual groups as well as the listed ones") {
  Scenario write = contract("subject: 'system:serviceaccount:a:b', groups: [extra]");
  write.state = {role("one", pods), role("two", secrets),
                 binding("one", "one", group("system:serviceaccounts:a"))};
  write.object = binding("two", "two", group("extra"));
  CHECK(write.actions().empty());
}

TEST_CASE("a contract follows an account into every namespace where it is bound") {
  const std::string agent = "system:serviceaccount:a:agent";
  Scenario write = contract("subject: 'system:serviceaccount:{namespace}:agent', namespace: '*'");
  const std::string shared = role("shared", pods + secrets);
  write.state = {shared, binding("a/own", "shared", user(agent)),
                 binding("b/all", "shared", group("system:serviceaccounts"))};
  SECTION("through a RoleBinding") {}
  SECTION("or a ClusterRoleBinding") { write.state[1] = binding("own", "shared", user(agent)); }
  write.old = shared;
  write.object = role("shared", pods);
  CHECK(write.findings() == "deny rules: contract c: " + agent +
                                " lacks get on secrets\nAdd this rule to a role bound to " + agent +
                                " in namespace a\n" + secrets);

  write.old = write.state[2];
  write.object = binding("b/all", "shared", user("ann"));
  CHECK(write.findings().empty());
}

TEST_CASE("a contract for one subject in many namespaces names a few of them") {
  Scenario write = contract("subject: ann, namespace: 'team-*'");
  write.state = {binding("other/b", "shared", user("ann"))};
  write.old = role("shared", pods + secrets);
  write.object = role("shared", pods);
  CHECK(write.actions().empty());
  for (int team = 0; team < 2500; ++team) {
    write.state.push_back(binding("team-" + std::to_string(team) + "/b", "shared", user("ann")));
  }
  CHECK(write.actions() == "deny deny deny");
  write.state.push_back(role("spare", secrets));
  write.state.push_back(binding("spare", "spare", user("ann")));
  CHECK(write.actions().empty());
}

TEST_CASE("a need that would do nothing is to be dropped, not granted") {
  Scenario write = contract("role: {kind: Role, name: agent}",
                            "{apiGroups: [''], resources: [nodes, pods], verbs: [get]}");
  write.object = role("a/agent", "");
  CHECK(write.findings() ==
        "deny rules: contract c: Role a/agent lacks get on nodes, pods\nDrop get on nodes from "
        "contract c: nodes are cluster-scoped, so a Role cannot grant them\nAdd this rule to Role "
        "a/agent\n" +
            pods);
}

TEST_CASE("a contract that could never apply is refused") {
  CHECK_THROWS_WITH(contract("subject: 'system:serviceaccount:{namespace}:a'").actions(),
                    Contains(R"({namespace} needs a "namespace", such as "*")"));
  CHECK_THROWS_WITH(
      contract(on_role, "{apiGroups: ['*'], everyResource: true, verbs: [get]}").actions(),
      Contains("each group by name"));
}

TEST_CASE("everyResource follows discovery, and only warns") {
  Scenario write =
      contract(on_role, "{apiGroups: [example.com], everyResource: true, verbs: [get]}");
  write.object = role("agent", rule("example.com", "widgets", "get"));
  write.state = {definition("widgets.example.com"), write.object};
  CHECK(write.actions().empty());

  Scenario new_definition = write;
  new_definition.object = definition("gadgets.example.com");
  CHECK_THAT(
      new_definition.findings(),
      Contains("warn") && Contains("lacks get on gadgets in example.com, which this CRD adds"));

  write.state.push_back(new_definition.object);
  CHECK_THAT(write.findings(), Contains("warn") && Contains(rule("example.com", "gadgets", "get")));
}

}  // namespace
}  // namespace portcullis::test
