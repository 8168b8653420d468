#include <catch2/catch.hpp>

#include "policies/scenario.hpp"

namespace portcullis::test {
namespace {

using Catch::Contains;

const std::string rbac = "rbac.authorization.k8s.io";
const std::string pods = rule("", "pods", "get");
const std::string secrets = rule("", "secrets", "get");

const std::string top = "system:serviceaccount:hypershift:operator";
const std::string middle = "system:serviceaccount:a:control-plane-operator";

Scenario chain(const std::string& top_holds, const std::string& middle_holds) {
  return {.policy = "rbac-delegation",
          .state = {role("top", top_holds), binding("top", "top", user(top)),
                    role("a/control-plane-operator", middle_holds),
                    binding("a/middle", "Role/control-plane-operator", user(middle))},
          .object = role("a/cluster-node-tuning-operator", pods + secrets)};
}

TEST_CASE("rbac-delegation follows the chain") {
  CHECK(chain(pods + secrets, pods + secrets).actions().empty());
  CHECK_THAT(
      chain(pods + secrets, pods).findings(),
      Contains("deny rules[1]") && Contains("Add this rule to Role a/control-plane-operator"));
  CHECK_THAT(
      chain(pods, secrets).findings(),
      Contains("# 1. ClusterRole top\n" + secrets + "# 2. Role a/control-plane-operator\n" + pods));
  CHECK(chain(pods, pods + secrets).actions() == "warn");
  CHECK(chain(pods, rule(rbac, "roles", "escalate")).actions().empty());

  Scenario short_chain = chain(pods, pods);
  SECTION("a dry run only warns") { short_chain.dry_run = true; }
  SECTION("so does a grantor whose role is not there yet") {
    short_chain.state.back() = binding("a/middle", "Role/later", user(middle));
  }
  SECTION("or a gap that the role had before") {
    short_chain.old = role("a/cluster-node-tuning-operator", secrets);
  }
  CHECK(short_chain.actions() == "warn");
}

TEST_CASE("a link applies only where its grantor exists") {
  Scenario write = chain(pods, pods);
  write.state.pop_back();
  CHECK(write.findings().empty());

  write.config =
      "policies: {rbac-delegation: {links: [{grantor: ann, role: {kind: Role, name: "
      "'cluster-*'}}]}}";
  CHECK(write.findings() ==
        "warn rules[0]: its grantor ann has no role bound in namespace a yet, and cannot write "
        "this role until it has one\n\n");
}

TEST_CASE("HyperShift's operator is found in any namespace, but not by a RoleBinding") {
  const std::string moved = "system:serviceaccount:other:operator";
  Scenario write{.policy = "rbac-delegation",
                 .state = {role("hypershift-operator", pods),
                           binding("a/any", "hypershift-operator", user(moved))},
                 .object = role("a/control-plane-operator", secrets)};
  CHECK(write.findings().empty());
  write.state[1] = binding("any", "hypershift-operator", user(moved));
  CHECK(write.findings() == "deny rules[0]: its grantor could not write this role: " + moved +
                                " lacks get on secrets\nAdd this rule to ClusterRole "
                                "hypershift-operator\n" +
                                secrets);

  write.state.push_back(role("a/control-plane-operator", pods));
  write.old = write.state[1];
  write.object = "";
  CHECK_THAT(write.findings(), Contains(moved + " will no longer be able to write Role a/control"));
}

TEST_CASE("another project's control-plane-operator is not taken for HyperShift's") {
  const Scenario write{.policy = "rbac-delegation",
                       .state = {role("other", pods), binding("other", "other", user(middle))},
                       .object = role("a/cluster-autoscaler", secrets)};
  CHECK(write.findings().empty());
}

TEST_CASE("with two HyperShift operators, a role is denied only if neither can write it") {
  const std::string second = "system:serviceaccount:next:operator";
  Scenario write{
      .policy = "rbac-delegation",
      .state = {role("hypershift-operator", pods), binding("one", "hypershift-operator", user(top)),
                binding("two", "hypershift-operator", user(second))},
      .object = role("a/control-plane-operator", secrets)};
  CHECK(write.actions() == "deny deny");
  write.state.push_back(role("more", secrets));
  write.state.push_back(binding("more", "more", user(second)));
  CHECK(write.actions() == "warn");
}

TEST_CASE("a role with two writers is denied only if neither can write it") {
  Scenario write = chain(pods, pods);
  write.object = role("a/karpenter", secrets);
  CHECK(write.actions() == "deny");
  write.state.push_back(binding("a/k", "k", user("system:serviceaccount:a:karpenter-operator")));
  write.state.push_back(role("k", pods));
  CHECK(write.actions() == "deny deny");
  write.state.back() = role("k", secrets);
  CHECK(write.actions() == "warn");
}

TEST_CASE("a role that is written under an option is judged only with that option") {
  const std::string metrics = rule("metrics.k8s.io", "pods", "get");
  Scenario write = chain(pods, pods);
  write.object = role("a/cluster-version-operator", metrics + secrets);
  CHECK(write.findings().empty());
  write.state = chain(metrics, metrics).state;
  CHECK(write.actions() == "deny");
}

TEST_CASE("no grantor is advised to get what does nothing, or to become an administrator") {
  Scenario write = chain(pods + secrets, pods);
  write.object = role("a/ignition-server", secrets + rule("", "nodes", "get"));
  CHECK_THAT(write.findings(),
             Catch::EndsWith(
                 "\nDrop get on nodes from Role a/ignition-server: nodes are cluster-scoped, so a "
                 "Role cannot grant them\nAdd this rule to Role a/control-plane-operator\n" +
                 secrets));
  write.object = role("a/ignition-server", rule("*", "*", "*"));
  CHECK_THAT(write.findings(), Contains("\nReplace ") && !Contains("Add "));
}

TEST_CASE("a grantor with a role still to come gets the whole chain, as a warning") {
  Scenario write = chain(pods, pods);
  write.state.push_back(binding("a/more", "later", user(middle)));
  CHECK_THAT(write.findings(), Contains("warn") && Contains("unless ClusterRole later") &&
                                   Contains("2. Role a/control-plane-operator"));
}

TEST_CASE("the grantor of an aggregate needs escalate, or everything") {
  Scenario write = chain(pods, pods);
  write.config = "policies: {rbac-delegation: {links: [{grantor: '" + top +
                 "', role: {kind: ClusterRole, name: r}}]}}";
  write.object = role("r", "", "aggregationRule: {clusterRoleSelectors: [{}]}");
  const std::string escalate = rule(rbac, "clusterroles", "escalate");
  CHECK(write.findings() ==
        "deny aggregationRule: its grantor could not write this role: " + top +
            " lacks escalate on clusterroles in rbac.authorization.k8s.io\nList the rules instead "
            "of aggregating them, or have an administrator write this role: whoever may aggregate "
            "can grant anything\n");
  write.state[0] = role("top", escalate);
  CHECK(write.actions().empty());
}

TEST_CASE("a cycle of links ends") {
  Scenario cycle = chain(pods, pods);
  cycle.config = "policies: {rbac-delegation: {links: [{grantor: '" + middle +
                 "', role: {kind: ClusterRole, name: 't*'}}]}}";
  CHECK_THAT(cycle.findings(), Contains("2. Role") && !Contains("3. "));
}

TEST_CASE("taking a grantor's rights away warns of what breaks below") {
  Scenario change = chain(pods + secrets, pods + secrets);
  change.old = change.state[0];
  SECTION("narrowing its role") { change.object = role("top", pods); }
  SECTION("deleting its role") { change.object = ""; }
  SECTION("unbinding it") {
    change.old = change.state[1];
    change.object = binding("top", "top", user("other"));
  }
  CHECK_THAT(change.findings(),
             Contains("warn : " + top +
                      " will no longer be able to write Role a/control-plane-operator") &&
                 Contains("secrets"));
}

}  // namespace
}  // namespace portcullis::test
