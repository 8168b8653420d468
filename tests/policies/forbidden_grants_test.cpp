#include <catch2/catch.hpp>

#include "policies/scenario.hpp"

namespace portcullis::test {
namespace {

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
  CHECK(forbidden(admin[1], {admin[0], in_team}).findings() ==
        "deny rules[0]: no-exec forbids create on pods/exec, which a binding of this role would "
        "grant in a namespace\nUse the gateway.\n");

  Scenario another_subject =
      forbidden(binding("team-a/b", "admin", user("ann") + user("bob")), admin);
  another_subject.old = in_team;
  CHECK(another_subject.actions() == "deny");
  std::swap(another_subject.object, another_subject.old);
  CHECK(another_subject.actions() == "warn");
}

/// A write under one rule, named "f".
Scenario under(const std::string& conditions, const std::string& object,
               const std::vector<std::string>& state = {}) {
  return {.policy = "forbidden-grants",
          .config = "policies: {forbidden-grants: {rules: [{name: f, " + conditions + "}]}}",
          .state = state,
          .object = object};
}

std::string denial(const std::string& text) { return "deny " + text + "\nRemove that grant\n"; }

const std::string tenants =
    "namespaced: false, subjects: {users: ['system:serviceaccount:team-*:*']}";
const std::string tenant = user("system:serviceaccount:team-a:bot");
const std::string pods = rule("", "pods", "get");
const std::string secrets = rule("", "secrets", "get");
const std::string no_secrets = "grants: [{apiGroups: [''], resources: [secrets], verbs: [get]}]";

TEST_CASE("a rule without grants refuses the binding, even before its role exists") {
  CHECK(under(tenants, binding("b", "later", user("ann") + tenant)).findings() ==
        denial("subjects[1]: f forbids binding ClusterRole later to "
               "system:serviceaccount:team-a:bot cluster-wide"));
  CHECK(under(tenants, binding("b", "view", group("system:serviceaccounts"))).findings() ==
        denial("subjects[0]: f forbids binding ClusterRole view to the group "
               "system:serviceaccounts cluster-wide"));
  CHECK(
      under(tenants, binding("b", "view", group("system:serviceaccounts:ops"))).actions().empty());
  CHECK(under(tenants, binding("ops/b", "view", tenant)).actions().empty());
  CHECK(under(tenants, role("r", secrets)).actions().empty());
}

TEST_CASE("a binding that predates the rule may stay, but not grow") {
  const std::string old = binding("b", "r", tenant);
  Scenario update = under(tenants, binding("b", "r", tenant + user("ann")), {role("r", pods)});
  update.old = old;
  CHECK(update.actions() == "warn");
  update.object = binding("b", "r", tenant + group("system:serviceaccounts:team-a"));
  CHECK(update.actions() == "deny warn");

  Scenario wider = under(tenants, role("r", secrets), {old});
  wider.old = role("r", pods);
  CHECK(wider.findings() == denial("rules[0]: f forbids get on secrets, which a binding of this "
                                   "role would grant cluster-wide"));
  wider.old = role("r", pods + secrets);
  CHECK(wider.actions().empty());
}

TEST_CASE("a role's writer is told of its bindings only if they may read those") {
  Scenario scenario = under(
      "namespaces: ['team-*'], grants: [{apiGroups: [''], resources: [secrets], verbs: [get]}]",
      role("r", secrets),
      {binding("team-a/hidden", "r", tenant), role("reads", secrets),
       binding("reads", "reads", user("bob"))});
  CHECK(scenario.findings() == denial("rules[0]: f forbids get on secrets, which a binding of this "
                                      "role would grant in a namespace"));
  CHECK_THAT(scenario.response(), Catch::Contains("RoleBinding team-a/hidden would grant it."));
  scenario.user = "bob";
  CHECK_THAT(scenario.response(), Catch::Contains("f forbids") && !Catch::Contains("team-a") &&
                                      !Catch::Contains("hidden"));
}

TEST_CASE("an exception covers a group only if it covers all of it") {
  const auto [subject, actions] = GENERATE(table<std::string, std::string>({
      {user("oidc:ann"), ""},
      {tenant, ""},
      {group("system:serviceaccounts:team-a"), ""},
      {user("ann"), "deny"},
      {group("oidc:devs"), "deny"},
      {user("system:serviceaccount:team-b:bot"), "deny"},
      {group("system:serviceaccounts"), "deny"},
  }));
  CHECK(under("exceptSubjects: {users: ['oidc:*', 'system:serviceaccount:{namespace}:*']}",
              binding("team-a/b", "view", subject))
            .actions() == actions);
}

TEST_CASE("grants and subjects must both match, in either order of writes") {
  const std::string both = no_secrets + ", " + tenants;
  CHECK(under(both, binding("b", "r", tenant), {role("r", secrets)}).findings() ==
        denial("subjects[0]: f forbids get on secrets, which ClusterRole r would grant to "
               "system:serviceaccount:team-a:bot cluster-wide"));
  CHECK(under(both, role("r", secrets), {binding("b", "r", tenant)}).actions() == "deny");
  CHECK(under(both, role("r", secrets), {binding("b", "r", user("ann"))}).actions().empty());
  CHECK(under(both, binding("b", "r", tenant), {role("r", pods)}).actions().empty());
}

TEST_CASE("roles go by name, and cluster-admin by content too") {
  const std::string admins =
      "roles: [cluster-admin, admin], exceptNamespaces: ['sandbox-*'], exceptRequesters: {users: "
      "[lead]}";
  Scenario write = under(admins, binding("a/b", "admin", user("ann")));
  CHECK(write.findings() ==
        denial("roleRef: f forbids binding ClusterRole admin to ann in namespace a"));
  write.user = "lead";
  CHECK(write.actions().empty());
  CHECK(under(admins, binding("sandbox-1/b", "admin", user("ann"))).actions().empty());
  CHECK(under(admins, binding("a/b", "edit", user("ann"))).actions().empty());

  const std::string all = role("ops", rule("*", "*", "*"));
  const std::string ops = binding("b", "ops", user("ann"));
  CHECK(under(admins, ops, {all}).findings() ==
        denial("roleRef: f forbids binding ClusterRole ops, which amounts to cluster-admin, to ann "
               "cluster-wide"));
  CHECK(
      under(admins, all, {ops}).findings() ==
      denial("rules[0]: f forbids every verb on every resource, which a binding of this role would "
             "grant cluster-wide"));
  CHECK(under(admins, all).actions().empty());
  CHECK(
      under(admins, role("admin", pods), {binding("a/b", "admin", user("ann"))}).actions().empty());
}

TEST_CASE("a role that has a permitted use is not refused by itself") {
  CHECK(under(no_secrets, role("r", secrets)).actions() == "deny");
  CHECK(under(no_secrets + ", namespaced: false", role("r", secrets)).actions().empty());
  CHECK(under(no_secrets + ", namespaced: false", role("a/r", secrets)).actions().empty());
  CHECK(under(no_secrets + ", exceptNamespaces: [a]", role("r", secrets)).actions().empty());
  CHECK(under(no_secrets + ", exceptNamespaces: [a]", role("b/r", secrets)).actions() == "deny");
}

TEST_CASE("a rule that cannot mean what it says stops the load") {
  const auto [conditions, error] = GENERATE(table<std::string, std::string>({
      {"grants: [{apiGroups: [''], resources: [secret], verbs: [get]}]",
       R"(.grants: "secret" matches nothing: RBAC takes the lower-case plural. Write "secrets")"},
      {"grants: [{apiGroups: [''], resources: [pods/exce], verbs: [get]}]",
       R"(.grants: "pods/exce" matches nothing: pods have no such subresource. Write "pods/exec")"},
      {"grants: [{apiGroups: [''], resources: [pods], verbs: [craete]}]",
       R"(.grants: no request has the verb "craete". Write "create")"},
      {"grants: [{apiGroups: ['*'], resources: ['*'], verbs: ['*']}]",
       ": a grant of * on * in * matches any permission, so this would refuse every role; to "
       "forbid roles that hold everything, write roles: [cluster-admin]"},
      {"severity: warn", ": needs grants, roles, subjects or another condition"},
      {"subjects: {users: []}", ".subjects: selects nobody; give users or groups"},
      {"clusterWide: false, namespaced: false",
       ": with clusterWide and namespaced both false, it forbids nothing"},
  }));
  CHECK_THROWS_WITH(under(conditions, role("r", pods)).actions(),
                    "config.yaml:1: policies.forbidden-grants.rules" + error);
}

TEST_CASE("a rule may name what this cluster does not serve") {
  CHECK(under("grants: [{apiGroups: [extensions, ''], resources: [routes, "
              "podsecuritypolicies], verbs: [get]}]",
              role("r", rule("", "routes", "get")))
            .actions() == "deny");
}

TEST_CASE("an exemption may name one rule") {
  Scenario write = under(no_secrets + "}, {name: g, " + no_secrets, role("r", secrets));
  const std::string rules = write.config;
  const auto exempt = [&](const std::string& more) {
    write.config =
        rules + "\nexemptions: [{policy: forbidden-grants, names: [r], reason: x" + more + "}]";
    return write.actions();
  };
  CHECK(exempt("") == "exempt exempt");
  CHECK(exempt(", rule: g") == "deny exempt");
  CHECK_THROWS_WITH(exempt(", rule: gg"),
                    R"(config.yaml:2: exemptions.rule: unknown value "gg"; did you mean "g"?)");
}

}  // namespace
}  // namespace portcullis::test
