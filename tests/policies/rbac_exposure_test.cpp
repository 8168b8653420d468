#include <catch2/catch.hpp>

#include "policies/scenario.hpp"

namespace portcullis::test {
namespace {

const std::string rbac = "rbac.authorization.k8s.io";
const std::string pods = rule("", "pods", "get");
const std::string secrets = rule("", "secrets", "get");
const std::string everyone = group("system:authenticated");
const std::string gathers = "aggregationRule: {clusterRoleSelectors: [{matchLabels: {pick: me}}]}";

std::string exposure(const std::string& object, const std::vector<std::string>& state = {},
                     const std::string& old = "") {
  return Scenario{.policy = "rbac-exposure", .state = state, .object = object, .old = old}
      .actions();
}

TEST_CASE("rbac-exposure judges a binding to a crowd by its role") {
  const auto crowd = GENERATE(group("system:authenticated"), group("system:serviceaccounts"),
                              group("system:unauthenticated"), user("system:anonymous"));
  const auto bind = [&](const std::string& rules) {
    return exposure(binding("a/b", "r", crowd), {role("r", rules)});
  };
  CHECK(bind(pods).empty());
  CHECK(bind(rule("authorization.k8s.io", "selfsubjectaccessreviews", "create")).empty());
  CHECK(bind(secrets) == "deny");
  CHECK(bind(rule("", "pods/exec", "get")) == "deny");
  CHECK(bind(rule("*", "*", "list")) == "deny");
  CHECK(bind(rule("example.com", "widgets", "patch")) == "deny");
  CHECK(bind(rule("", "users", "impersonate")) == "deny");
}

TEST_CASE("whichever write causes the exposure is judged") {
  const std::string bound = binding("b", "r", everyone);
  CHECK(exposure(role("r", secrets), {bound}, role("r", pods)) == "deny");
  CHECK(exposure(role("r", secrets), {bound}, role("r", secrets)) == "warn");
  CHECK(
      exposure(role("r", secrets), {binding("b", "r", group("system:serviceaccounts:a"))}).empty());
  CHECK(exposure(role("part", secrets, "", "pick: me"), {bound, role("r", "", gathers)},
                 role("part", secrets)) == "deny");
  CHECK(exposure(role("r", "", gathers), {bound, role("part", secrets, "", "pick: me")}) == "deny");
  CHECK(exposure(bound, {role("r", secrets)}, binding("b", "r", user("ann"))) == "deny");
  const std::string narrower = binding("b", "r", group("system:serviceaccounts"));
  CHECK(exposure(narrower, {role("r", secrets)}, bound) == "warn");
  CHECK(exposure(bound, {role("r", secrets)}, narrower) == "deny");
}

TEST_CASE("a RoleBinding exposes nothing that is cluster-scoped") {
  const std::string nodes =
      role("r", GENERATE(rule("", "nodes/proxy", "get"), rule("", "nodes", "delete")));
  const std::string local = binding("a/b", "r", everyone);
  CHECK(exposure(local, {nodes}).empty());
  CHECK(exposure(nodes, {local}).empty());
  CHECK(exposure(nodes, {local, binding("z", "r", everyone)}) == "deny");
}

TEST_CASE("aggregation into the stock roles") {
  const auto into = [](const std::string& stock, const std::string& rules) {
    return exposure(role("r", rules, "", rbac + "/aggregate-to-" + stock + ": 'true'"));
  };
  CHECK(into("view", pods).empty());
  CHECK(into("view", secrets) == "deny");
  CHECK(into("view", rule("", "pods/exec", "create")) == "deny");
  CHECK(into("view", rule("subresources.kubevirt.io", "virtualmachines/start", "update")) ==
        "warn");
  CHECK(into("view", rule(rbac, "roles", "create")) == "deny");
  CHECK(into("edit", secrets + rule("example.com", "*", "*")).empty());
  CHECK(into("edit", rule(rbac, "rolebindings", "create")) == "deny");
  CHECK(into("admin", rule(rbac, "rolebindings", "create")).empty());
  CHECK(exposure(role("r", secrets, "", "pick: me"),
                 {role("middle", "", gathers, rbac + "/aggregate-to-view: 'true'")}) == "deny");
}

TEST_CASE("new powers draw a warning, once") {
  const std::string powerful = role("r", rule(rbac, "*", "*"));
  CHECK(exposure(powerful) == "warn");
  CHECK(exposure(powerful, {}, powerful).empty());
  CHECK(exposure(role("r", rule("*", "*", "*"))) == "warn");
  CHECK(exposure(role("r", rule("example.com", "*", "*"))).empty());
  CHECK(exposure(binding("b", "cluster-admin", user("ann"))) == "warn");
  CHECK(exposure(binding("b", "cluster-admin", group("system:masters"))).empty());
  CHECK(exposure(binding("b", "cluster-admin", everyone)) == "deny");
}

}  // namespace
}  // namespace portcullis::test
