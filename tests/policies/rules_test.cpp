#include <catch2/catch.hpp>

#include "policies/scenario.hpp"

namespace portcullis::test {
namespace {

using Catch::Contains;

Scenario on(const std::string& platform, const std::string& group,
            const std::vector<std::string>& served = {}) {
  return {.policy = "platform-rules",
          .config = "platform: " + platform,
          .state = served,
          .object = role("r", rule(group, "things", "get")),
          .live = true};
}

TEST_CASE("platform-rules") {
  CHECK(on("kubernetes", "security.openshift.io").actions() == "deny");
  CHECK(on("openshift", "security.openshift.io").actions().empty());
  CHECK(on("microshift", "security.openshift.io").actions().empty());
  CHECK(on("microshift", "config.openshift.io").actions() == "deny");
  CHECK(on("openshift", "auto.gke.io").actions() == "warn");
  CHECK(on("gke", "auto.gke.io").actions().empty());
  for (const char* portable :
       {"hypershift.openshift.io", "hive.openshift.io", "csiaddons.openshift.io",
        "networking.gke.io", "karpenter.k8s.aws", "monitoring.coreos.com", "*"}) {
    CHECK(on("kubernetes", portable).actions().empty());
  }
}

TEST_CASE("the platform is detected by its markers") {
  const std::vector routes{definition("routes.route.openshift.io")};
  CHECK(on("auto", "route.openshift.io", routes).actions().empty());
  CHECK(on("auto", "security.openshift.io", routes).actions() == "deny");
  CHECK(on("auto", "build.openshift.io", {definition("clusterversions.config.openshift.io")})
            .actions()
            .empty());
  CHECK(on("auto", "build.openshift.io", {definition("proxies.config.openshift.io")}).actions() ==
        "deny");
  CHECK(on("auto", "route.openshift.io",
           {definition("securitycontextconstraints.security.openshift.io")})
            .actions()
            .empty());

  Scenario from_files = on("auto", "route.openshift.io");
  from_files.live = false;
  CHECK(from_files.actions().empty());
}

TEST_CASE("legacy names, HyperShift's roles and the administrator's own platforms") {
  Scenario write = on("gke", "route.openshift.io");
  write.user = "system:serviceaccount:clusters-a:control-plane-operator";
  CHECK(write.actions() == "exempt");
  write.user = "";
  write.object = role("hypershift-operator", rule("route.openshift.io", "*", "*"));
  CHECK(write.actions() == "exempt");
  write.object = role("r", rule("", "users groups bindings routes", "get"));
  CHECK(write.actions() == "deny");
  CHECK(on("gke\nplatforms: {acme: {groups: [acme.example], severity: deny}}", "acme.example")
            .actions() == "deny");
  CHECK(on("gke\nplatforms: {openshift: {groups: [new.openshift.io]}}", "new.openshift.io")
            .actions() == "deny");
}

std::string dead(const std::string& rules, const std::string& ref = "r") {
  const std::string widgets =
      definition("widgets.example.com") + "\nspec: {names: {kind: Widget, shortNames: [wd]}}";
  return Scenario{.policy = "dead-rules", .state = {widgets}, .object = role(ref, rules)}
      .findings();
}

TEST_CASE("dead-rules gives the spelling that works") {
  const auto [rules, advice] = GENERATE(table<std::string, std::string>({
      {rule("core", "pods", "get"), R"(Write "")"},
      {rule("apps/v1", "deployments", "get"), R"(Write "apps")"},
      {rule("*.openshift.io", "routes", "get"), "List each group"},
      {rule("", "pod", "get"), R"(Write "pods")"},
      {rule("", "Pods", "get"), R"(Write "pods")"},
      {rule("", "po/log", "get"), R"(Write "pods/log")"},
      {rule("", "pods/logs", "get"), R"(Write "pods/log")"},
      {rule("", "pods", "get") + "  resourceNames: ['web-*']", "List each name"},
      {rule("", "secrts", "get"), R"(Write "secrets")"},
      {rule("example.com", "wd", "get"), R"(Write "widgets")"},
      {rule("", "deployments", "get"), R"(apiGroups: ["apps"])"},
      {rule("extensions", "ingresses", "get"), R"(apiGroups: ["networking.k8s.io"])"},
      {rule("", "pods/*", "get"), "List each subresource"},
      {rule("", "configmaps/status", "get"), "no such subresource"},
      {rule("policy", "podsecuritypolicies", "use"), "removed in Kubernetes 1.25"},
      {rule("", "pods", "GET"), R"(Write "get")"},
      {rule("", "pods", "describe"), R"(Write "get")"},
      {rule("", "pods", "get") + "  resourceName: [a]", "Write resourceNames"},
      {rule("", "pods", "get") + "  resourceNames: ['*']", "literal name"},
      {"- {apiGroups: [''], resources: [pods]}", "Add verbs"},
  }));
  CHECK_THAT(dead(rules), Contains("warn rules[0]") && Contains(advice));
}

TEST_CASE("dead-rules is silent on what is valid or unknown") {
  const std::string rules = GENERATE(
      rule("unknown.example", "Thing", "frobnicate"),
      rule("example.com", "gadgets widgets/custom", "frobnicate"),
      rule("extensions apps", "deployments", "get"), rule("", "pods/finalizers */status", "use"),
      rule("", "nodes/metrics nodes/stats endpoints/restricted", "get proxy"),
      rule("", "users groups", "impersonate"),
      rule("authentication.k8s.io", "userextras/scopes", "impersonate"),
      rule("certificates.k8s.io", "signers certificatesigningrequests/nodeclient",
           "approve sign attest"),
      rule("admissionregistration.k8s.io", "mutatingadmissionpolicies", "get"),
      rule("certificates.k8s.io", "signers", "sign") + "  resourceNames: ['example.com/*']",
      rule("coordination.k8s.io", "leasecandidates", "get"),
      std::string("- {nonResourceURLs: [/a], verbs: [head]}"));
  CHECK(dead(rules).empty());
}

TEST_CASE("dead-rules gives up on an enormous role, and does not fail") {
  std::string unknown = "gadgets";
  for (int i = 0; i < 2000; ++i) {
    unknown += " gadgets";
  }
  CHECK(dead(rule("example.com", unknown, "get") + rule("", "pod", "get")).empty());
}

TEST_CASE("a Role cannot grant what is cluster-scoped") {
  CHECK_THAT(dead(rule("", "nodes", "get"), "a/r"), Contains("cluster-scoped"));
  CHECK(dead(rule("", "namespaces", "get") +
                 rule("rbac.authorization.k8s.io", "clusterroles", "bind"),
             "a/r")
            .empty());
}

}  // namespace
}  // namespace portcullis::test
