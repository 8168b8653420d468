#include <catch2/catch.hpp>

#include "policies/scenario.hpp"

namespace portcullis::test {
namespace {

using Catch::Contains;

const std::string rbac = "rbac.authorization.k8s.io";
const std::string declared =
    "policies: {rbac-reach: {administrators: {groups: [platform], "
    "users: ['system:serviceaccount:ci:*']}}}";
const std::string deployer = user("system:serviceaccount:ci:deployer");
const std::string deployer_is_admin = binding("deployer", "cluster-admin", deployer);
const std::string ann_edits = binding("ci/devs", "edit", user("ann"));

Scenario reach(const std::string& object, const std::vector<std::string>& state = {},
               const std::string& config = declared) {
  return {.policy = "rbac-reach", .config = config, .state = state, .object = object};
}

std::string named(const std::string& rule, const std::string& name) {
  return rule + "  resourceNames: [" + name + "]\n";
}

/// What becomes of giving ann `rules` in the deployer's namespace, or with `ns` empty cluster-wide.
std::string giving(const std::string& rules, const std::string& ns = "ci/") {
  return reach(binding(ns + "b", "r", user("ann")), {deployer_is_admin, role("r", rules)})
      .actions();
}

/// `count` subjects, called `prefix` and a number.
std::string users(const std::string& prefix, int count) {
  std::string subjects;
  for (int i = 0; i < count; ++i) {
    subjects += user(prefix + std::to_string(i));
  }
  return subjects;
}

TEST_CASE("rbac-reach judges whichever write completes a route") {
  CHECK(reach(ann_edits, {deployer_is_admin}).findings() ==
        "deny subjects[0]: this lets User ann, who is not among the administrators, become "
        "cluster-admin\nBind a role that cannot act as service accounts, such as view, or use a "
        "namespace that has no powerful account\n");
  CHECK(reach(deployer_is_admin, {ann_edits}).findings() ==
        "deny subjects[0]: this lets someone, who is not among the administrators, become "
        "cluster-admin\nBind a narrower role, or move ServiceAccount ci/deployer to a namespace "
        "that only administrators can use\n");

  const std::string reads = rule("", "pods", "get");
  Scenario wider = reach(role("ci/r", reads + rule("apps", "deployments", "create")),
                         {deployer_is_admin, binding("ci/b", "Role/r", user("ann"))});
  wider.old = role("ci/r", reads);
  CHECK(wider.findings() ==
        "deny rules[1]: this lets someone, who is not among the administrators, become "
        "cluster-admin\nPut these permissions in a role of their own, and bind that only where it "
        "is safe\n");

  const std::string runs = rule("batch", "jobs", "create");
  Scenario labelled = reach(role("part", runs, "", rbac + "/aggregate-to-view: 'true'"),
                            {deployer_is_admin, binding("ci/b", "view", user("ann"))});
  labelled.old = role("part", runs);
  CHECK(labelled.actions() == "deny");

  const std::string binder =
      named(rule(rbac, "clusterroles", "bind"), "later") + rule(rbac, "rolebindings", "create");
  CHECK(reach(role("later", runs),
              {deployer_is_admin, role("ci/r", binder), binding("ci/b", "Role/r", user("ann"))})
            .actions() == "deny");
}

TEST_CASE("rbac-reach shows the route and its cut") {
  CHECK_THAT(reach(ann_edits, {deployer_is_admin}).response(),
             Contains("1. User ann can run a pod as ServiceAccount ci/deployer") &&
                 Contains("RoleBinding ci/devs gives ClusterRole edit: create on pods") &&
                 Contains("Removing ServiceAccount ci/deployer from ClusterRoleBinding deployer "
                          "would close this route."));
  // Neither binding would, while the other stands.
  CHECK_THAT(
      reach(ann_edits, {deployer_is_admin, binding("again", "cluster-admin", deployer)}).response(),
      Contains("2. ServiceAccount ci/deployer is cluster-admin") && !Contains("Removing"));

  Scenario by_tenant =
      reach(ann_edits, {deployer_is_admin, binding("ci/owner", "admin", user("bob"))});
  by_tenant.user = "bob";
  CHECK_THAT(by_tenant.response(), Contains("become cluster-admin") && !Contains("deployer"));
}

TEST_CASE("only certain steps count, within their scope and names") {
  const std::string tokens = rule("", "serviceaccounts/token", "create");
  const std::string pods = rule("", "pods", "create");
  CHECK(giving(tokens) == "deny");
  CHECK(giving(tokens, "other/").empty());
  CHECK(giving(named(tokens, "deployer")) == "deny");
  CHECK(giving(named(tokens, "deployer"), "") == "deny");
  CHECK(giving(named(tokens, "builder")).empty());
  CHECK(giving(named(pods, "p")).empty());
  CHECK(giving(named(rule("", "pods", "create patch"), "p")) == "deny");
  CHECK(giving(named(pods, "p") + named(rule("", "pods", "patch"), "q")).empty());
  CHECK(giving(rule("", "secrets", "create")).empty());
  CHECK(giving(rule("", "secrets", "create") + named(rule("", "secrets", "get"), "s")).empty());
  CHECK(
      giving(rule("", "pods/exec secrets", "get") + rule("apps", "deployments", "patch")).empty());
  CHECK(giving(rule("", "users groups", "impersonate")).empty());
  CHECK(giving(rule("", "groups", "impersonate"), "").empty());
  CHECK(giving(rule("", "users", "impersonate"), "") == "deny");
  CHECK(giving(rule(rbac, "roles rolebindings", "create update")).empty());
  CHECK(giving(rule(rbac, "clusterroles", "escalate update")).empty());
  CHECK(giving(rule(rbac, "clusterroles", "escalate update"), "") == "deny");
  CHECK(giving(rule(rbac, "roles rolebindings", "*"), "") == "deny");
}

TEST_CASE("the halves of a step may come from different roles and from a group") {
  const std::string account = user("system:serviceaccount:team:app");
  const std::vector state{deployer_is_admin, role("makes", rule("", "secrets", "create")),
                          role("reads", rule("", "secrets", "list"))};
  std::string first = binding("ci/makes", "makes", account);
  std::string second =
      binding(GENERATE("reads", "ci/reads"), "reads", group("system:serviceaccounts:team"));
  if (GENERATE(false, true)) {
    std::swap(first, second);
  }
  Scenario scenario = reach(second, state);
  CHECK(scenario.actions().empty());
  scenario.state.push_back(first);
  CHECK(scenario.actions() == "deny");
}

TEST_CASE("administrators, Kubernetes' own identities and old routes pass") {
  CHECK(reach(binding("b", "cluster-admin", user("ann"))).findings() ==
        "deny subjects[0]: this makes User ann, who is not among the administrators, "
        "cluster-admin\nBind a narrower role, or bind this one only in the namespaces that need "
        "it\n");
  CHECK(reach(binding("b", "cluster-admin", group("platform") + deployer + group("system:masters")))
            .actions()
            .empty());
  CHECK(reach(binding("b", "edit", user("system:serviceaccount:kube-system:job-controller")))
            .actions()
            .empty());
  CHECK(reach(binding("b", "edit", user("system:serviceaccount:kube-system:my-controller")))
            .actions() == "deny");
  const std::string operator_is_admin =
      binding("b", "cluster-admin", user("system:serviceaccount:openshift-etcd:etcd"));
  CHECK(reach(operator_is_admin).actions() == "deny");
  CHECK(reach(operator_is_admin, {}, "platform: openshift\n" + declared).actions().empty());

  CHECK(reach(binding("ci/more", "admin", user("ann")), {deployer_is_admin, ann_edits})
            .actions()
            .empty());
  Scenario another =
      reach(binding("ci/devs", "edit", user("ann") + user("bob")), {deployer_is_admin});
  another.old = ann_edits;
  CHECK_THAT(another.findings(), Catch::StartsWith("deny subjects[1]: this lets User bob,"));
  std::swap(another.object, another.old);
  CHECK(another.actions().empty());
}

TEST_CASE("with no settings, rbac-reach warns only about routes out of a namespace") {
  CHECK(reach(deployer_is_admin, {}, "").actions().empty());
  CHECK(reach(binding("b", "edit", user("ann")), {}, "").actions().empty());
  CHECK(reach(ann_edits, {}, "").actions().empty());
  CHECK(reach(deployer_is_admin, {ann_edits}, "").actions() == "warn");
  CHECK(reach(binding("kube-system/b", "edit", user("ann")), {}, "").actions() == "warn");

  const std::string reads = rule("", "secrets", "list");
  const std::string reader = role("reader", reads);
  const std::string deployer_reads = binding("prod/reads", "reader", deployer);
  CHECK(reach(ann_edits, {reader, deployer_reads}, "").findings() ==
        "warn subjects[0]: this lets User ann gain permissions beyond namespace ci by acting as a "
        "service account there\nBind a role that cannot act as service accounts, such as view, or "
        "use a namespace that has no powerful account\n");
  CHECK(reach(deployer_reads, {reader, ann_edits}, "").actions() == "warn");
  CHECK(reach(reader, {deployer_reads, ann_edits}, "").actions() == "warn");
  CHECK(reach(ann_edits, {reader, deployer_reads, binding("prod/b", "edit", user("ann"))}, "")
            .actions()
            .empty());
  CHECK(reach(binding("ci/b", "edit", user("system:serviceaccount:ci:builder")),
              {reader, deployer_reads}, "")
            .actions()
            .empty());

  Scenario reworded = reach(role("reader", reads + reads), {deployer_reads, ann_edits}, "");
  reworded.old = reader;
  CHECK(reworded.actions().empty());
}

TEST_CASE("the empty name matches the requests that name no object, and no others") {
  const auto nameless = [](const std::string& rule) { return named(rule, "''"); };
  const std::string makes_secrets = rule("", "secrets", "create");
  CHECK(giving(nameless(rule("", "pods", "create"))) == "deny");
  CHECK(giving(nameless(rule("", "secrets", "*"))) == "deny");
  CHECK(giving(makes_secrets + nameless(rule("", "secrets", "list"))) == "deny");
  CHECK(giving(makes_secrets + nameless(rule("", "secrets", "get"))).empty());
  CHECK(giving(nameless(rule("", "serviceaccounts/token", "create"))).empty());
  CHECK(giving(nameless(rule("", "users", "impersonate")), "").empty());
}

TEST_CASE("a harmless role completes a route for someone who may rewrite it") {
  const std::string escalates = rule(rbac, "clusterroles", "escalate");
  const std::string updates = rule(rbac, "clusterroles", "update");
  const std::string rewriter =
      role("rewriter", GENERATE(false, true) ? named(escalates, "r") + updates
                                             : escalates + named(updates, "r"));
  const std::string rewrites = binding("rewrites", "rewriter", user("ann"));
  const std::string harmless = role("r", rule("", "configmaps", "get"));
  const std::string bound = binding("b", "r", user("ann"));
  CHECK(reach(rewrites, {rewriter, harmless}).actions().empty());
  CHECK(reach(bound, {rewriter, rewrites, harmless}).actions() == "deny");
  CHECK(reach(harmless, {rewriter, rewrites, bound}).actions() == "deny");
}

TEST_CASE("someone who may rewrite a harmless role is among those who can become an account") {
  const std::string rewrites = named(rule(rbac, "clusterroles", "escalate update"), "r");
  CHECK(reach(deployer_is_admin,
              {role("rewriter", rewrites), binding("rewrites", "rewriter", user("ann")),
               role("r", rule("", "configmaps", "get")), binding("ci/b", "r", user("ann"))})
            .actions() == "deny");
}

TEST_CASE("the power to bind a Role in any namespace may come from a role that one can bind") {
  const std::string binds =
      rule(rbac, "rolebindings", "create") + named(rule(rbac, "clusterroles", "bind"), "second");
  std::vector objects{deployer_is_admin, binding(GENERATE("b", "ci/b"), "first", user("ann")),
                      role("first", binds),
                      role("second", named(rule(rbac, "roles", "bind"), "runs")),
                      role("ci/runs", rule("", "pods", "create"))};
  const auto last = objects.begin() + GENERATE(range(0, 5));
  const std::string written = std::move(*last);
  objects.erase(last);
  CHECK(reach(written, objects).actions() == "deny");
}

TEST_CASE("a new administrator is traced back through groups") {
  const std::string account = user("system:serviceaccount:team:app");
  CHECK(reach(deployer_is_admin,
              {role("makes", rule("", "secrets", "create")),
               role("reads", rule("", "secrets", "list")), binding("reads", "reads", account),
               binding("ci/makes", "makes", group("system:serviceaccounts:team"))})
            .actions() == "deny");

  const std::string any_account =
      "policies: {rbac-reach: {administrators: {users: ['system:serviceaccount:*']}}}";
  const std::string accounts_are_admins =
      binding("all", "cluster-admin", group("system:serviceaccounts"));
  CHECK(reach(accounts_are_admins, {}, any_account).actions().empty());
  CHECK(reach(accounts_are_admins, {ann_edits}, any_account).actions() == "deny");
}

TEST_CASE("many subjects, accounts or names stay within the work budget") {
  const std::string accounts = binding("prod/b", "view", users("system:serviceaccount:ci:a", 800));
  CHECK(reach(binding("ci/b", "edit", users("u", 800)), {accounts}).actions() == "warn");

  std::string names = "a";
  for (int i = 0; i < 12'000; ++i) {
    names += ", a" + std::to_string(i);
  }
  const std::string tokens = rule("", "serviceaccounts/token", "create");
  CHECK(giving(named(tokens, names)).empty());
}

TEST_CASE("another tenant's bindings cannot exhaust the search") {
  const std::string accounts = users("system:serviceaccount:ci:a", 3000);
  std::vector state{binding("other/b", GENERATE("view", "edit"), accounts)};
  const bool gives_powers = GENERATE(false, true);
  for (int i = 0; i < 1000; ++i) {
    const std::string name = "b" + std::to_string(i);
    if (gives_powers) {
      state.push_back(
          role("other/" + name, named(rule("", "serviceaccounts/token", "create"), name)));
    }
    state.push_back(binding("other/" + name, gives_powers ? "Role/" + name : "edit",
                            group("system:authenticated")));
  }
  state.push_back(binding("other/ann", "edit", user("ann")));
  CHECK(reach(ann_edits, state).findings().empty());

  state.push_back(deployer_is_admin);
  CHECK_THAT(reach(ann_edits, state).findings(),
             Catch::StartsWith("deny subjects[0]: this lets User ann,"));
}

TEST_CASE("a tenant's groups cannot exhaust the search from a role that it is bound to") {
  std::vector state{deployer_is_admin};
  for (int i = 0; i < 10; ++i) {
    std::string groups;
    for (int j = 0; j < 1500; ++j) {
      groups += group("system:serviceaccounts:n" + std::to_string((1500 * i) + j));
    }
    state.push_back(binding("other/b" + std::to_string(i), "view", groups));
  }
  const std::string part = role("part", rule("", "serviceaccounts", "impersonate"), "",
                                rbac + "/aggregate-to-view: 'true'");
  CHECK(reach(part, state).findings().empty());

  // One member has the other half of a step that leads out of the tenant's namespace.
  state.push_back(role("as-group", rule("", "groups", "impersonate")));
  state.push_back(binding("as-group", "as-group", user("system:serviceaccount:n7:app")));
  CHECK_THAT(reach(part, state).response(),
             Contains("1. ServiceAccount n7/app can impersonate a member of Group system:masters"));
}

TEST_CASE("an account that is bound only at home may hold half of a step out of it") {
  CHECK(reach(binding("ci/b", "runs", user("ann")),
              {role("runs", rule("", "pods", "create")),
               role("as-group", rule("", "groups", "impersonate")),
               binding("as-group", "as-group", group("system:serviceaccounts:ci")),
               binding("ci/deployer", "edit", deployer)})
            .actions() == "deny");
}

TEST_CASE("what a large role gives beyond a namespace is shown by an example") {
  const std::string deployer_edits = binding("prod/b", "edit", deployer);
  CHECK_THAT(reach(ann_edits, {deployer_edits}, "").response(),
             Contains("2. ServiceAccount ci/deployer holds create on pods, among other things, in "
                      "namespace prod because RoleBinding prod/b gives ClusterRole edit"));
  CHECK_THAT(reach(ann_edits,
                   {deployer_edits, role("runs", rule("", "pods", "create")),
                    binding("prod/runs", "runs", user("ann"))},
                   "")
                 .response(),
             Contains("holds create on serviceaccounts/token, among other things,"));
}

TEST_CASE("a wildcard on one name is not taken for everything") {
  std::string rules = named(rule("*", "*", "*"), "shared");
  for (int i = 0; i < 8; ++i) {
    rules += rule("", "configmaps", "get");
  }
  std::vector state{role("large", rules), binding("prod/b", "large", deployer)};
  CHECK_THAT(reach(ann_edits, state, "").response(),
             Contains("(* on * named shared in every API group), among other things,"));
  state.push_back(binding("prod/ann", "large", user("ann")));
  CHECK(reach(ann_edits, state, "").findings().empty());
}

TEST_CASE("a Role's writer is not told whose accounts are bound to it") {
  CHECK_THAT(reach(role("prod/reader", rule("", "secrets", "list")),
                   {binding("prod/reads", "Role/reader", deployer), ann_edits}, "")
                 .findings(),
             Contains("this lets someone gain permissions beyond a namespace by acting as"));
}

}  // namespace
}  // namespace portcullis::test
