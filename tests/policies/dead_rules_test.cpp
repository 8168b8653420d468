#include <fmt/format.h>

#include <catch2/catch.hpp>

#include "policies/scenario.hpp"

namespace portcullis::test {
namespace {

Scenario with_widgets(const std::string& rules, const std::string& ref) {
  const std::string widgets =
      definition("widgets.example.com") + "\nspec: {names: {kind: Widget, shortNames: [wd]}}";
  return {.policy = "dead-rules", .state = {widgets}, .object = role(ref, rules)};
}

std::string dead(const std::string& rules, const std::string& ref = "r") {
  return with_widgets(rules, ref).findings();
}

/// Stands in for dead-rules, and gives the certain edits as its one finding.
class CertainEdits final : public Policy {
 public:
  explicit CertainEdits(const Settings& settings)
      : policy_(std::ranges::find(all_, "dead-rules", &PolicyDefinition::name)->make(settings)) {}

  void evaluate(const Review& review, const Facts& facts, Findings& findings) const override {
    Findings found;
    policy_->evaluate(review, facts, found);
    std::string text;
    for (const Finding& finding : found) {
      for (const Edit& edit : finding.fixes.front().edits) {
        if (finding.fixes.front().certain) {
          text += fmt::format("{}{}{};", edit.field,
                              edit.operation == Edit::Operation::Add ? "+" : "=", edit.text);
        }
      }
    }
    findings.push_back({.message = text});
  }

 private:
  std::vector<PolicyDefinition> all_ = built_in_policies();
  std::unique_ptr<Policy> policy_;
};

TEST_CASE("dead-rules says what is wrong and what to write") {
  const auto [rules, message, advice] = GENERATE(table<std::string, std::string, std::string>({
      {rule("core", "pods", "get"),
       R"(the API group "core" matches nothing: the core group's name is empty)", R"(Write "")"},
      {rule("apps/v1", "deployments", "get"),
       R"(the API group "apps/v1" matches nothing: a group has no version)", R"(Write "apps")"},
      {rule("Apps", "deployments", "get"),
       R"(the API group "Apps" matches nothing: names are lower case)", R"(Write "apps")"},
      {rule("rbac", "roles", "get"), R"(the API group "rbac" matches nothing: it is misspelt)",
       R"(Write "rbac.authorization.k8s.io")"},
      {rule("*.openshift.io", "routes", "get"),
       R"(the API group "*.openshift.io" matches nothing: * works only on its own)",
       "List the groups that are needed"},
      {rule("", "Pods", "get"), R"("Pods" matches nothing: RBAC takes the lower-case plural)",
       R"(Write "pods")"},
      {rule("", "po/log", "get"), R"("po/log" matches nothing: RBAC takes the lower-case plural)",
       R"(Write "pods/log")"},
      {rule("", "pods/logs", "get"),
       R"("pods/logs" matches nothing: pods have no such subresource)", R"(Write "pods/log")"},
      {rule("", "secrts", "get"),
       R"("secrts" matches nothing: the API group "" has no such resource)", R"(Write "secrets")"},
      {rule("example.com", "wd", "get"),
       R"("wd" matches nothing: RBAC takes the lower-case plural)", R"(Write "widgets")"},
      {rule("", "pods deployments statefulsets", "get"),
       R"("deployments" matches nothing: the API group "" has no such resource; likewise "statefulsets")",
       R"(Add "apps" to apiGroups)"},
      {rule("apps", "* pods", "get"),
       R"("pods" matches nothing: the API group "apps" has no such resource)",
       R"(Put it in a rule with apiGroups: [""])"},
      {rule("extensions", "ingresses", "get"),
       R"("ingresses" matches nothing: the extensions group was removed in Kubernetes 1.22)",
       R"(Write apiGroups: ["networking.k8s.io"])"},
      {rule("", "pods/*", "get"), R"("pods/*" matches nothing: * is not a wildcard after a slash)",
       "List the subresources that are needed"},
      {rule("", "configmaps/status", "get"),
       R"("configmaps/status" matches nothing: configmaps have no such subresource)", "Drop it"},
      {rule("policy", "podsecuritypolicies", "use"),
       R"("podsecuritypolicies" matches nothing: they were removed in Kubernetes 1.25)",
       "Drop them, and use Pod Security Admission"},
      {rule("", "pods", "GET"), R"(no request has the verb "GET")", R"(Write "get")"},
      {rule("", "pods", "describe"), R"(no request has the verb "describe")", R"(Write "get")"},
      {rule("", "pods", "get describe"), R"(no request has the verb "describe")",
       "Drop it; the rule has get already"},
      {rule("", "pods", "exec"), R"(no request has the verb "exec")",
       "Drop it; what it suggests is create on the subresource exec"},
      {rule("", "pods/log", "list"), "pods/log has only get",
       "Drop pods/log from the rule, which has none of these"},
      {rule("", "pods", "get") + "  resourceName: [a]",
       R"(Kubernetes drops the unknown field "resourceName", so the rule covers every name)",
       "Write resourceNames"},
      {rule("", "pods", "get") + "  resourceNames: ['*']",
       "* in resourceNames is a literal name, not a wildcard", "List the names that are needed"},
      {rule("", "pods", "get") + "  resourceNames: ['web-*']",
       "web-* in resourceNames is a literal name, not a wildcard",
       "List the names that are needed"},
      {rule("coordination.k8s.io", "leases", "get create") + "  resourceNames: [lock]",
       "resourceNames keeps this rule from matching a plain create (POST) of leases, which has no "
       "name when it is authorized",
       "Create the object beforehand and drop the verb, or give create a separate rule without "
       "resourceNames"},
      {"- {apiGroups: [''], resources: [pods]}", "the rule has no verbs, so it matches nothing",
       "Add verbs"},
  }));
  CHECK(dead(rules) == fmt::format("warn rules[0]: {}\n{}\n", message, advice));
}

TEST_CASE("surplus verbs on a status matter only where a namespace's administrator installs them") {
  const std::string rules =
      rule("apps", "statefulsets statefulsets/status", "get list create patch delete");
  CHECK(dead(rules, "shop/r") ==
        "warn rules[0]: statefulsets/status has only get, update, patch, yet whoever installs this "
        "role must hold list, create, delete on it too\n"
        "Drop those verbs: give statefulsets/status a rule of its own with get, patch\n");
  CHECK(dead(rules).empty());
}

TEST_CASE("an edit is certain only where the meaning is plain") {
  const auto [rules, edits] = GENERATE(table<std::string, std::string>({
      {rule("", "pods", "get") + rule("", "pods secret", "get lsit"),
       "rules[1].resources[1]=secrets;rules[1].verbs[1]=list;"},
      {rule("v1", "pod/logs", "get"), "rules[0].apiGroups[0]=;rules[0].resources[0]=pods/log;"},
      {rule("app", "deployments", "get"), "rules[0].apiGroups[0]=apps;"},
      {rule("example.com/v1", "Widget", "get"),
       "rules[0].apiGroups[0]=example.com;rules[0].resources[0]=widgets;"},
      {rule("", "deployments daemonset", "get"),
       "rules[0].apiGroups[0]=apps;rules[0].resources[1]=daemonsets;"},
      {rule("", "pods jobs deployments cronjobs", "get"),
       "rules[0].apiGroups+batch;rules[0].apiGroups+apps;"},
      {rule("apps", "* pods", "get"), ""},
      {rule("events.k8s.io", "events pods", "get"), ""},
      {rule("", "widgets", "get"), ""},
      {rule("extensions", "deployments daemonsets", "*") + rule("apps", "deployments", "get"), ""},
      {rule("", "nods", "get"), ""},
      {rule("", "pods", "set atch find describe"), ""},
      {rule("", "secret", "get") + "  resourceName: [a]", ""},
      {rule("*/v1", "*/*", "get"), ""},
  }));
  Scenario scenario = with_widgets(rules, "r");
  scenario.policies = {{.name = "dead-rules",
                        .summary = "",
                        .kinds = role_kinds,
                        .make = make_policy<CertainEdits>}};
  CHECK(scenario.findings() == "deny : " + edits + "\n\n");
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
      rule("", "serviceaccounts/token", "subscribe"), rule("", "pods pods/log", "get list watch"),
      rule("apps", "deployments deployments/status", "get list watch"),
      rule("scheduling.k8s.io", "workloads podgroups podgroups/status", "get"),
      rule("resource.k8s.io", "resourcepoolstatusrequests/status devicetaintrules/status", "patch"),
      rule("resource.k8s.io", "resourceclaims/driver", "associated-node:update"),
      rule("authentication.k8s.io", "users nodes", "impersonate:user-info"),
      rule("app", "things", "get"), rule("networking.x-k8s.io", "ingresses", "get"),
      rule("", "configmaps", "create patch") + "  resourceNames: [a]",
      rule("", "configmaps", "create") + rule("", "configmaps", "create get") +
          "  resourceNames: [a]",
      rule("", "serviceaccounts/token", "create") + "  resourceNames: [a]",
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

TEST_CASE("a leftover of a move is to be dropped") {
  CHECK(
      dead(rule("extensions", "ingresses", "*") + rule("networking.k8s.io", "ingresses", "get")) ==
      "warn rules[0]: \"ingresses\" matches nothing: the extensions group was removed in "
      "Kubernetes 1.22\n"
      "Drop it; another rule has it in the API group \"networking.k8s.io\"\n");
}

TEST_CASE("what a Role cannot grant is to be dropped, not moved") {
  CHECK(dead(rule("", "configmaps nodes", "*"), "a/r") ==
        "warn rules[0]: nodes are cluster-scoped, so a Role cannot grant them\n"
        "Drop nodes from the rule\n");
  CHECK(
      dead(rule("", "storageclasses", "*"), "a/r") ==
      "warn rules[0]: \"storageclasses\" matches nothing: the API group \"\" has no such resource\n"
      "Drop it; a Role could not grant it in any group\n");
  CHECK(dead(rule("", "namespaces", "get") +
                 rule("rbac.authorization.k8s.io", "clusterroles", "bind"),
             "a/r")
            .empty());
}

}  // namespace
}  // namespace portcullis::test
