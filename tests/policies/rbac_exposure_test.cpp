#include <catch2/catch.hpp>

#include "policies/scenario.hpp"

namespace portcullis::test {
namespace {

const std::string rbac = "rbac.authorization.k8s.io";
const std::string pods = rule("", "pods", "get");
const std::string secrets = rule("", "secrets", "get");
const std::string everyone = group("system:authenticated");
const std::string gathers = "aggregationRule: {clusterRoleSelectors: [{matchLabels: {pick: me}}]}";

std::string constraint(const std::string& name) {
  return rule("security.openshift.io", "securitycontextconstraints", "use") + "  resourceNames: [" +
         name + "]\n";
}

std::string findings(const std::string& object, const std::vector<std::string>& state = {},
                     const std::string& platform = "auto") {
  return Scenario{.policy = "rbac-exposure",
                  .config = "platform: " + platform,
                  .state = state,
                  .object = object}
      .findings();
}

std::string exposure(const std::string& object, const std::vector<std::string>& state = {},
                     const std::string& old = "") {
  return Scenario{.policy = "rbac-exposure", .state = state, .object = object, .old = old}
      .actions();
}

TEST_CASE("rbac-exposure judges a binding to a crowd by its role") {
  const auto crowd = GENERATE(group("system:authenticated"), group("system:serviceaccounts"),
                              group("system:unauthenticated"), user("system:anonymous"),
                              group("system:authenticated:oauth"));
  const auto bind = [&](const std::string& rules) {
    return exposure(binding("a/b", "r", crowd), {role("r", rules)});
  };
  CHECK(bind(pods).empty());
  CHECK(bind(rule("authorization.k8s.io", "selfsubjectaccessreviews", "create")).empty());
  CHECK(bind(secrets) == "deny");
  CHECK(bind(rule("", "pods/exec", "get")) == "deny");
  CHECK(bind(rule("", "pods/portforward", "get")) == "deny");
  CHECK(bind(rule("", "pods/proxy", "get")) == "deny");
  CHECK(bind(rule("authentication.k8s.io", "serviceaccounts", "impersonate:serviceaccount")) ==
        "deny");
  CHECK(bind(constraint("privileged")) == "deny");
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

TEST_CASE("URLs that show the API server's insides are not for everyone") {
  const auto urls = [](const std::string& list) {
    return findings(binding("b", "r", everyone),
                    {role("r", "- {nonResourceURLs: [" + list + "], verbs: ['*']}")});
  };
  CHECK(urls("/healthz, /version, /metrics").empty());
  CHECK(urls("'*'") ==
        "deny subjects[0]: this gives everyone authenticated (system:authenticated) * on /debug/*, "
        "/logs, /logs/* cluster-wide\n"
        "Bind the role to the users or service accounts that need it\n");
}

TEST_CASE("a role's writer is told of a binding to everyone only if they may read it") {
  Scenario scenario{.policy = "rbac-exposure",
                    .state = {binding("team-a/hidden", "r", everyone)},
                    .object = role("r", rule("", "secrets", "get"))};
  CHECK_THAT(scenario.response(), Catch::Contains("The binding is RoleBinding team-a/hidden."));
  scenario.user = "bob";
  CHECK_THAT(scenario.response(), Catch::Contains("through a binding, this gives everyone") &&
                                      !Catch::Contains("team-a") && !Catch::Contains("hidden"));
}

TEST_CASE("anonymous users may not read across the cluster") {
  const std::string anonymous = user("system:anonymous");
  CHECK(findings(binding("b", "r", anonymous), {role("r", pods)}) ==
        "deny subjects[0]: this gives anonymous users (system:anonymous) get on pods cluster-wide\n"
        "Bind the role to the users or service accounts that need it\n");
  CHECK(findings(role("r", pods), {binding("b", "r", anonymous)}) ==
        "deny rules[0]: through a binding, this gives anonymous users "
        "(system:anonymous) get on pods\n"
        "Put these permissions in a role of their own, and bind that to those who need it\n");
  CHECK(exposure(binding("b", "view", anonymous)) == "deny");
  CHECK(exposure(binding("b", "view", everyone)).empty());
}

TEST_CASE("a platform's stock grants pass by content, for their own crowd and on that platform") {
  const auto bind = [](const std::string& rules, const std::string& crowd,
                       const std::string& platform = "openshift") {
    return findings(binding("a/b", "any-name", group(crowd)), {role("any-name", rules)}, platform);
  };
  const std::string triggers = rule(" build.openshift.io", "buildconfigs/webhooks", "get create");
  const std::string projects = rule("project.openshift.io", "projectrequests", "create");
  CHECK(bind(triggers, "system:unauthenticated").empty());
  CHECK(bind(triggers, "system:unauthenticated", "auto").empty());
  CHECK(bind(projects, "system:authenticated:oauth").empty());
  CHECK(bind(constraint("restricted-v2"), "system:authenticated", "microshift").empty());
  const auto denial = [](const std::string& gift) {
    return "deny subjects[0]: this gives " + gift +
           " in namespace a\nBind the role to the users or service accounts that need it\n";
  };
  const std::string create_projects = "create on projectrequests in project.openshift.io";
  CHECK(bind(projects, "system:unauthenticated") ==
        denial("anonymous users (system:unauthenticated) " + create_projects));
  CHECK(
      bind(projects, "system:authenticated:oauth", "gke") ==
      denial("everyone who logs in to OpenShift (system:authenticated:oauth) " + create_projects));
  CHECK(bind(triggers + secrets, "system:unauthenticated") ==
        denial("anonymous users (system:unauthenticated) get on secrets"));
}

TEST_CASE("a role that amounts to cluster-admin is cluster-admin") {
  const std::string ann = binding("b", "ops", user("ann"));
  const std::string rules =
      GENERATE(rule("*", "*", "*"),
               rule("*", "*", "get list") + rule("* apps", "*", "create update delete"));
  CHECK(findings(ann, {role("ops", rules)}) ==
        "warn roleRef: this makes ann cluster-admin, since ClusterRole ops can read "
        "and write every resource\n"
        "Bind a role with only the permissions that are needed\n");
  CHECK(exposure(ann, {role("ops", "", gathers), role("part", rules, "", "pick: me")}) == "warn");
  CHECK(exposure(role("ops", rules)) == "warn");
  CHECK(exposure(ann, {role("ops", rule("*", "*", "get list watch") + rule("apps", "*", "*"))})
            .empty());
}

TEST_CASE("a long grant is told by its dangers") {
  std::string add_ons;
  for (int i = 0; i < 40; ++i) {
    add_ons +=
        rule("add-on" + std::to_string(i) + ".example", "things" + std::to_string(i), "create");
  }
  CHECK(findings(binding("a/b", "r", everyone),
                 {role("r", add_ons + rule("", "pods", "create") + secrets)}) ==
        "deny subjects[0]: this gives everyone authenticated (system:authenticated) permissions "
        "for reading secrets, running workloads (42 rules in all) in namespace a\n"
        "Bind the role to the users or service accounts that need it\n");
}

TEST_CASE("writes to endpoints do not belong in edit or admin") {
  const std::string stock = GENERATE("edit", "admin");
  CHECK(findings(role("r", rule("", "endpoints", "get patch"), "",
                      rbac + "/aggregate-to-" + stock + ": 'true'")) ==
        "warn rules[0]: by aggregation, everyone with the " + stock +
            " role gains patch on endpoints, and so can send a Service's traffic into other "
            "namespaces (CVE-2021-25740)\n"
            "Move these permissions to a role that is not aggregated into " +
            stock + "\n");
}

}  // namespace
}  // namespace portcullis::test
