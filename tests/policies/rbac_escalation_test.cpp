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
