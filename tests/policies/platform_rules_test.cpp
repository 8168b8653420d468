#include <catch2/catch.hpp>

#include "policies/scenario.hpp"

namespace portcullis::test {
namespace {

Scenario on(const std::string& platform, const std::string& group,
            const std::vector<std::string>& served = {}) {
  return {.policy = "platform-rules",
          .config = "platform: " + platform,
          .state = served,
          .object = role("r", rule(group, "things", "get")),
          .live = true};
}

TEST_CASE("a group is foreign by its exact name") {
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

TEST_CASE("a foreign rule is to be dropped or guarded") {
  CHECK(
      on("kubernetes", "route.openshift.io").findings() ==
      R"(deny rules[0]: the API group route.openshift.io belongs to OpenShift, and this cluster (Kubernetes) does not serve it
Drop the rule, or write it only where the group is served; in Helm, guard it with .Capabilities.APIVersions.Has and the version that you use
{{- if .Capabilities.APIVersions.Has "route.openshift.io/v1" }}
- apiGroups: ["route.openshift.io"]
  resources: ["things"]
  verbs: ["get"]
{{- end }}
)");
}

TEST_CASE("all of a role's foreign rules are one finding") {
  Scenario write = on("eks", "");
  write.object = role("r", rule("", "pods", "get") + rule("", "routes pods", "get") +
                               rule("apps auto.gke.io", "things", "get"));
  CHECK(
      write.findings() ==
      R"(deny rules[1]: routes in the core group, auto.gke.io belong to OpenShift and GKE, and this cluster (EKS) does not serve them (in rules[1], rules[2])
Drop those entries, or write them only where the group is served; in Helm, guard them with .Capabilities.APIVersions.Has and the version that you use
{{- if .Capabilities.APIVersions.Has "auto.gke.io/v1" }}
- apiGroups: ["auto.gke.io"]
  resources: ["things"]
  verbs: ["get"]
{{- end }}
)");
}

TEST_CASE("only a new rule that denies makes the finding a denial") {
  const std::string routes = rule("route.openshift.io", "routes", "get");
  Scenario update = on("kubernetes", "");
  update.old = role("r", routes);
  update.object = role("r", routes + rule("auto.gke.io", "things", "get"));
  CHECK(update.actions() == "warn");
  update.object = role("r", routes + rule("build.openshift.io", "builds", "get"));
  CHECK(update.actions() == "deny");
}

}  // namespace
}  // namespace portcullis::test
