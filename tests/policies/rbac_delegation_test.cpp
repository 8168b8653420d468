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
  SECTION("so does a grantor that is not bound yet") { short_chain.state.pop_back(); }
  SECTION("or whose role is not there yet") {
    short_chain.state.erase(short_chain.state.begin() + 2);
  }
  SECTION("or a gap that the role had before") {
    short_chain.old = role("a/cluster-node-tuning-operator", secrets);
  }
  CHECK(short_chain.actions() == "warn");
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
  CHECK_THAT(write.findings(), Contains("deny aggregationRule") && Contains(escalate));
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
