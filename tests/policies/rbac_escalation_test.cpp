#include <catch2/catch.hpp>
// After Catch2, which it needs.
#include <rapidcheck/catch.h>

#include "policies/scenario.hpp"
#include "rbac/random_rules.hpp"

namespace portcullis::test {
namespace {

using Catch::Contains;

const std::string rbac = "rbac.authorization.k8s.io";
const std::string pods = rule("", "pods", "get");
const std::string secrets = rule("", "secrets", "get");

Scenario ann_writes(const std::string& object, const std::string& held,
                    const std::string& in = "a/") {
  return {.policy = "rbac-escalation",
          .state = {role("own", held), binding(in + "own", "own", user("ann")),
                    role("secret-reader", secrets)},
          .object = object,
          .user = "ann"};
}

TEST_CASE("rbac-escalation names the smallest missing set and where it goes") {
  CHECK(ann_writes(role("a/r", pods), pods).actions().empty());
  CHECK(ann_writes(role("b/r", pods), pods).actions() == "deny");
  CHECK(ann_writes(role("a/r", pods + rule("", "pods secrets", "get list") + secrets),
                   rule("", "pods", "*"))
            .findings() ==
        "deny rules[1]: ann is attempting to grant RBAC permissions not currently held: get, list "
        "on secrets in namespace a\n"
        "Add this rule to ClusterRole own\n" +
            rule("", "secrets", "get list"));
  CHECK_THAT(ann_writes(role("r", pods), pods).findings(),
             Contains("a new ClusterRole bound to ann cluster-wide"));
}

TEST_CASE("the fix says what else follows from it") {
  Scenario write = ann_writes(role("a/r", secrets), pods);
  write.state.push_back(binding("b/own", "own", user("bob")));
  CHECK_THAT(write.findings(), Contains("ClusterRole own, which others hold too"));
  CHECK_THAT(ann_writes(role("own", secrets), pods, "").response(),
             Contains("That is the role being written"));
}

TEST_CASE("what would do nothing is to be dropped, and only the rest granted") {
  Scenario write = ann_writes(
      role("a/r", rule("route.openshift.io", "routes", "get") + rule("", "nodes secrets", "get")),
      pods);
  write.config = "platform: kubernetes";
  write.stage = GENERATE(Stage::Validate, Stage::Preflight);
  CHECK(write.findings() ==
        "deny rules[0]: ann is attempting to grant RBAC permissions not currently held: get on "
        "routes in route.openshift.io; get on nodes, secrets in namespace a\n"
        "Drop get on routes in route.openshift.io from Role a/r: that API belongs to OpenShift, "
        "and this cluster does not serve it\n"
        "Drop get on nodes from Role a/r: nodes are cluster-scoped, so a Role cannot grant them\n"
        "Add this rule to ClusterRole own\n" +
            secrets);
}

TEST_CASE("nobody is advised to become an administrator") {
  const std::string refusal = "ann is attempting to grant RBAC permissions not currently held: ";
  CHECK(ann_writes(binding("a/b", "cluster-admin", user("ann")), pods).findings() ==
        "deny roleRef: " + refusal +
            "every verb on every resource in namespace a\n"
            "Bind a narrower role, or have someone who holds ClusterRole cluster-admin write this "
            "binding\n");
  CHECK(ann_writes(role("r", secrets + rule(rbac, "clusterroles", "escalate")), secrets, "")
            .findings() ==
        "deny rules[1]: " + refusal +
            "escalate on clusterroles in rbac.authorization.k8s.io cluster-wide\n"
            "Replace escalate on clusterroles in rbac.authorization.k8s.io in ClusterRole r with "
            "what is "
            "really needed, or have an administrator write it: whoever holds that is an "
            "administrator\n");
  const std::string wanted = GENERATE(rule("*", "*", "*"), rule("", "*", "*"),
                                      rule("", "groups", "impersonate"), rule(rbac, "*", "bind"));
  CHECK_THAT(ann_writes(role("r", wanted), pods, "").response(),
             Contains("Replace ") && !Contains("verbs: ["));
}

TEST_CASE("a long list of missing permissions leads with the dangerous ones") {
  CHECK_THAT(ann_writes(binding("a/b", "edit", user("bob")), pods).findings(),
             Contains("not currently held: permissions for reading secrets, "));
}

TEST_CASE("escalate and bind") {
  Scenario write = ann_writes(role("a/r", secrets), rule(rbac, "roles", "escalate"));
  CHECK_THAT(write.findings(), Contains("warn rules[0]: ann can grant this only through escalate"));
  write.config = "policies: {rbac-escalation: {strict: true}}";
  CHECK(write.actions() == "deny");
  write.stage = Stage::Preflight;
  CHECK(write.actions().empty());

  const std::string grant = binding("a/b", "secret-reader", user("bob"));
  CHECK(ann_writes(grant, rule(rbac, "rolebindings", "*")).actions() == "deny");
  CHECK(ann_writes(grant, rule(rbac, "clusterroles", "bind")).actions() == "warn");
}

TEST_CASE("a missing role is certain only in a live cluster") {
  Scenario write = ann_writes(binding("a/b", "nope", user("bob")), pods);
  CHECK(write.actions() == "warn");
  write.live = true;
  CHECK_THAT(write.response(), Contains(R"("code":404,"reason":"NotFound")"));
}

TEST_CASE("setting or removing an aggregationRule takes every permission") {
  Scenario write = ann_writes(role("r", "", "aggregationRule: {clusterRoleSelectors: [{}]}"),
                              rule("*", "pods", "*"), "");
  CHECK_THAT(write.findings(),
             Contains("deny aggregationRule") && Contains("must have cluster-admin privileges"));
  write.old = std::exchange(write.object, role("r", ""));
  CHECK(write.actions() == "deny");
}

TEST_CASE("only finalizers and owners may change on a role that is not held") {
  Scenario update = ann_writes(role("a/r", secrets, "metadata: {namespace: a, name: r}"), pods);
  update.old = role("a/r", secrets, "metadata: {namespace: a, name: r, finalizers: [x]}");
  CHECK(update.actions().empty());
  update.old = role("a/r", secrets, "metadata: {namespace: a, name: r, labels: {x: z}}");
  CHECK(update.actions() == "deny");
}

TEST_CASE("pasting the fix removes the finding") {
  rc::prop("for any rules", [] {
    const std::string held = to_yaml(random_rules(4)) + "\n";
    const std::string wanted = role("r", to_yaml(random_rules(4)));
    const std::string findings = ann_writes(wanted, held, "").findings();
    RC_PRE(!findings.empty());
    // These fixes are about the written role, and grant nothing or not all.
    if (findings.starts_with("warn") || findings.find("\nDrop ") != std::string::npos ||
        findings.find("\nReplace ") != std::string::npos) {
      return;
    }
    RC_ASSERT(ann_writes(wanted, held + findings.substr(findings.find("\n- ") + 1), "")
                  .actions()
                  .empty());
  });
}

TEST_CASE("the stock roles count on both sides, though the files leave them out") {
  const std::string widgets = rule("example.com", "widgets", "get");
  const auto viewer_writes = [&](const std::string& object) {
    return Scenario{
        .policy = "rbac-escalation",
        .state = {binding("b", "view", user("ann")),
                  role("more", widgets, "", "rbac.authorization.k8s.io/aggregate-to-view: 'true'")},
        .object = object,
        .user = "ann"};
  };
  CHECK(viewer_writes(role("a/r", pods + widgets)).actions().empty());
  CHECK(viewer_writes(binding("a/b", "view", user("bob"))).actions().empty());
  CHECK(viewer_writes(binding("a/b", "admin", user("bob"))).actions() == "deny");
  CHECK_THAT(viewer_writes(role("a/r", secrets)).findings(),
             Catch::Contains("to a new Role bound to ann"));
}

}  // namespace
}  // namespace portcullis::test
