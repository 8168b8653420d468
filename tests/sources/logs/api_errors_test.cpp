#include "sources/logs/api_errors.hpp"

#include <catch2/catch.hpp>

#include "portcullis/text.hpp"

namespace portcullis {
namespace {

std::vector<ApiError> errors_in(std::string_view log) {
  std::vector<ApiError> errors;
  ApiErrorFinder finder([&](ApiError error) { errors.push_back(std::move(error)); });
  while (!log.empty()) {
    finder.add_line(take_until(log, '\n'));
  }
  finder.finish();
  return errors;
}

std::string found_in(std::string_view log) {
  std::string text;
  for (const ApiError& error : errors_in(log)) {
    if (error.type == ApiError::Type::NotUnderstood) {
      text += "? " + error.note + "\n";
    } else if (error.type == ApiError::Type::Other) {
      text += error.note + "\n";
    } else if (error.type != ApiError::Type::Mention) {
      text +=
          error.user + "@" + (error.ns_unstated ? "?" : error.ns) + ": " + describe(error.missing);
      text += error.needed_next.empty() ? "" : ", then " + describe(error.needed_next);
      for (const std::string& role : error.roles_not_found) {
        text += ", no " + role;
      }
      text += "\n";
    }
  }
  return text;
}

const std::string refusal =
    R"(deployments.apps "web" is forbidden: User "system:serviceaccount:a:b" cannot get resource "deployments" in API group "apps" in the namespace "a")";
const std::string understood =
    "system:serviceaccount:a:b@a: get on deployments named web in apps\n";

TEST_CASE("refusals") {
  CHECK(
      found_in(
          R"(Error from server (Forbidden): nodes is forbidden: User "bob" cannot list resource "nodes" in API group "" at the cluster scope)") ==
      "bob@: list on nodes\n");
  CHECK(
      found_in(
          R"(err="deployments.apps \"d\" is forbidden: User \"bob\" cannot get resource \"deployments/scale\" in API group \"apps\" in the namespace \"demo\"")") ==
      "bob@demo: get on deployments/scale named d in apps\n");
  CHECK(
      found_in(
          R"({"log":"{\"err\":\"forbidden: User \\\"bob\\\" cannot get path \\\"/metrics\\\"\"}"})") ==
      "bob@: get on /metrics\n");
  CHECK(found_in("User \"bob\" cannot list\r\n   resource \"pods\" in API group \"\" in the "
                 "namespace \"a\"") == "bob@a: list on pods\n");
}

TEST_CASE("however the text was escaped on its way") {
  const std::string log = GENERATE(R"(User "AD\\nick" cannot get path "/a")",
                                   R"(User \"AD\\\\nick\" cannot\nget path \"/a\")",
                                   R"(User \u0022AD\\\\nick\u0022 cannot get path \u0022/a\u0022)",
                                   "User\u00a0\"AD\\\\nick\"\u00a0cannot get path \"/a\"");
  CHECK(found_in(log) == "AD\\nick@: get on /a\n");
}

TEST_CASE("the webhook's own denial gives the requester's rules, not its grantor's") {
  CHECK(found_in(R"([rbac-escalation] rules[0]: ann is attempting to grant RBAC permissions not
      currently held: get on pods, nodes in namespace a
      Add these rules, in order, to
      # 1. ClusterRole top
      - apiGroups: [""]
        resources: ["secrets"]
        verbs: ["get"]
      # 2. Role a/own
      - apiGroups: [""]
        resources: ["pods", "nodes"]
        verbs: ["get"])") == "ann@a: get on pods, nodes\n");
}

TEST_CASE("the webhook's own denial gives its scope, and not another policy's rules") {
  CHECK(found_in(R"([rbac-escalation] rules[0]: ann is attempting to grant RBAC permissions not
      currently held: get on pods cluster-wide
      Add this rule to ClusterRole own
      - apiGroups: [""]
        resources: ["pods"]
        verbs: ["get"]
      [required-permissions] rules: it lacks get on nodes
      - apiGroups: [""]
        resources: ["nodes"]
        verbs: ["get"])") == "ann@: get on pods\n");
}

TEST_CASE("escalations") {
  const std::string start =
      R"(user "ann" (groups=["a" "b"]) is attempting to grant RBAC permissions not currently held:)";
  CHECK(
      found_in(
          R"(roles.rbac.authorization.k8s.io "e" is forbidden: )" + start + "\n" +
          R"([pod/a] {APIGroups:[""], Resources:["secrets"], Verbs:["get" "list"]})" + "\n\t" +
          R"([pod/a] {APIGroups:["apps"], Resources:["deployments"], ResourceNames:["a"], Verbs:["get"]}; resolution errors: [x])") ==
      "ann@?: get, list on secrets; get on deployments named a in apps\n");
  const std::string cluster_wide = R"(clusterroles.rbac.authorization.k8s.io "e" is forbidden: )" +
                                   start + R"(\n{NonResourceURLs:["/metrics"], Verbs:["get"]}"})";
  CHECK(found_in(cluster_wide + "\n" + cluster_wide) ==
        "ann@: get on /metrics\nann@: get on /metrics\n");
}

TEST_CASE("the formats of old clusters") {
  CHECK(
      found_in(
          R"(User "bob" cannot update deployments.apps/scale in the namespace "a": no RBAC policy matched)") ==
      "bob@a: update on deployments/scale in apps\n");
  CHECK(found_in(R"(User "bob" cannot list resourcequotas at the cluster scope)") ==
        "bob@: list on resourcequotas\n");
  CHECK(found_in(R"(User "bob" cannot list all pods in the cluster)") == "bob@: list on pods\n");
  CHECK(found_in(R"(User "bob" cannot get pods in project "a")") == "bob@a: get on pods\n");
  const std::string rules = GENERATE(
      R"([PolicyRule{Resources:["pods"], APIGroups:[""], Verbs:["get"]} PolicyRule{NonResourceURLs:["/a"], Verbs:["get"]}])",
      "[{[get] [] [pods] [] []} {[ge\nt] [] [] [] [/a]}]");
  CHECK(
      found_in(
          R"(clusterroles.rbac.authorization.k8s.io "r" is forbidden: attempt to grant extra privileges: )" +
          rules + " user=&{ann 1234 [system:authenticated] map[]} ownerrules=" + rules +
          R"( ruleResolutionErrors=[clusterroles.rbac.authorization.k8s.io "own" not found])") ==
      "ann@: get on pods; get on /a, no ClusterRole own\n");
}

TEST_CASE("the kubelet's refusals") {
  CHECK(found_in("Forbidden (user=bob, verb=get, resource=nodes, subresource=stats)") ==
        "bob@: get on nodes/stats\n");
  CHECK(found_in("Forbidden (user=bob, verb=get, resource=nodes, subresource(s)=[pods proxy])") ==
        "bob@: get on nodes/pods\n");
}

TEST_CASE("a bare URL with its status") {
  CHECK(found_in("GET https://10.0.0.1/apis/apps/v1/namespaces/a/deployments?limit=5 403") ==
        "@a: list on deployments in apps\n");
  CHECK(found_in("403 Client Error: Forbidden for url: https://k/api/v1/nodes?watch=true") ==
        "@: watch on nodes\n");
  CHECK(found_in(R"(Post "https://k/api/v1/namespaces/a/pods/p/eviction": Forbidden)") ==
        "@a: create on pods/eviction named p\n");
  CHECK(found_in("Forbidden: DELETE /api/v1/namespaces/a.") ==
        "@a: delete on namespaces named a\n");
  CHECK(found_in("09:14:03.403 GET https://k/api/v1/pods 200").empty());
  CHECK(found_in("GET https://shop.example/api/v1/orders 403").empty());
  CHECK(found_in("GET at: https://k/apis/apps/v1/namespaces/a/deployments/web. " + refusal) ==
        understood);
}

TEST_CASE("roles that the API server could not find") {
  CHECK(
      found_in(
          R"(User "bob" cannot list resource "pods" in API group "" in the namespace "a": RBAC: [clusterrole.rbac.authorization.k8s.io "x" not found, role.rbac.authorization.k8s.io "y" not found])") ==
      "bob@a: list on pods, no ClusterRole x, no Role a/y\n");
}

TEST_CASE("known clients' next requests") {
  const std::string list =
      R"(pods is forbidden: User "bob" cannot list resource "pods" in API group "" at the cluster scope)";
  CHECK(found_in("reflector.go:1] failed to list *v1.Pod: " + list) ==
        "bob@: list on pods, then list, watch on pods\n");
  CHECK(found_in("reflector.go:1] started\nError from server (Forbidden): " + list) ==
        "bob@: list on pods\n");
  CHECK(
      found_in(
          R"(error retrieving resource lock a/l: configmaps "l" is forbidden: User "bob" cannot get resource "configmaps" in API group "" in the namespace "a")") ==
      "bob@a: get on configmaps named l, then get, update on configmaps named l; create on "
      "configmaps\n");
  CHECK(
      found_in(
          R"(controllerGroup="example.com" controllerKind="Policy" namespace="a" err="secrets \"s\" is forbidden: cannot set blockOwnerDeletion if")") ==
      "@a: update on Policy in example.com\n");
}

TEST_CASE("errors that no permission mends") {
  CHECK(
      found_in(
          R"(pods "p-" is forbidden: error looking up service account a/web: serviceaccount "web" not found)") ==
      "Pods cannot start because ServiceAccount a/web does not exist. Correct their "
      "serviceAccountName, or create the account\n");
  CHECK(
      found_in(
          R"(ClusterRoleBinding.rbac.authorization.k8s.io "b" is invalid: subjects[0].namespace: Required value)") ==
      "ClusterRoleBinding b has a ServiceAccount subject with no namespace. Write the account's "
      "namespace in the subject\n");
}

TEST_CASE("a refusal that no role should mend") {
  CHECK(
      found_in(
          R"(secrets "s" is forbidden: User "system:node:n" cannot get resource "secrets" in API group "" in the namespace "a": no relationship found between node 'n' and this object)") ==
      "system:node:n was refused get on secrets named s. A node may read only what its own pods "
      "use, and this passes once such a pod has started or gone. Grant it nothing\n");
  CHECK(
      found_in(
          R"(pods is forbidden: User "bob" cannot create resource "pods" in API group "" in the namespace "kube-system": GKE Warden authz [denied by managed-namespaces-limitation])") ==
      "bob was refused create on pods. GKE forbids that whatever RBAC grants, so do without the "
      "call\n");
}

TEST_CASE("an invalid role") {
  CHECK(
      found_in(
          R"(Role.rbac.authorization.k8s.io "r" is invalid: rules[0].apiGroups: Required value: resource rules must supply at least one api group)") ==
      "Role r has an invalid rule. Give each rule apiGroups; the core group is \"\"\n");
  CHECK(found_in(R"(The ClusterRole "r" is invalid: rules[0].verbs: Required value)") ==
        "ClusterRole r has an invalid rule. Run portcullis check on its manifest\n");
}

TEST_CASE("a refusal whose reason client-go dropped") {
  CHECK(found_in("Failed to watch *v1.Ingress: unknown (get ingresses.networking.k8s.io)") ==
        "A watch of ingresses.networking.k8s.io was refused, and the log names no user or "
        "namespace. Add watch to the rule that lets the client list them\n");
  CHECK(found_in("the server does not allow access to the requested resource (post pods)") ==
        "A post request for pods was refused, and the log names no user or namespace. Run "
        "portcullis check on the client's roles, or explain on the audit log\n");
  CHECK(found_in("status unknown (getting ready)").empty());
}

TEST_CASE("a refusal that is not understood is reported") {
  const std::string line =
      GENERATE(R"(pods "p" is forbidden: exceeded quota: compute)",
               R"(User "bob" cannot list resource "pods" in API group "" in the name)");
  CHECK(found_in("starting\n" + line + "\nstopping") == "? " + line + "\n");
}

TEST_CASE("wherever a terminal wraps or boxes an error") {
  const auto [left, right] = GENERATE(table<std::string, std::string>(
      {{"", ""}, {"\x1b[31m│\x1b[0m ", ""}, {"│ ", " │"}, {"> ", ""}, {"| ", " |"}}));
  for (std::size_t width = 1; width < refusal.size(); ++width) {
    std::string log;
    for (std::size_t at = 0; at < refusal.size(); at += width) {
      log.append(left).append(refusal, at, width).append(right).append("\r\n");
    }
    INFO(log);
    REQUIRE(found_in(log) == understood);
  }
}

TEST_CASE("each error counts once, wherever the finder's batches end") {
  constexpr long count = 12'000;
  std::string log;
  for (long i = 0; i < count; ++i) {
    log.append(static_cast<std::size_t>(i % 97), 'x')
        .append("\n" + refusal)
        .append(i % 3 == 0 ? "\nit is forbidden\n" : "\n");
  }
  const auto errors = errors_in(log);
  CHECK(std::ranges::count(errors, ApiError::Type::Request, &ApiError::type) == count);
  CHECK(std::ranges::count(errors, ApiError::Type::NotUnderstood, &ApiError::type) == count / 3);
}

}  // namespace
}  // namespace portcullis
