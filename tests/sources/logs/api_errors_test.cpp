#include "sources/logs/api_errors.hpp"

#include <catch2/catch.hpp>

namespace portcullis {
namespace {

std::string found_in(std::string_view log) {
  std::string text;
  for (const ApiError& error : find_api_errors(log)) {
    text += error.user + "@" + (error.ns_unstated ? "?" : error.ns) + ": " +
            describe(error.missing) + "\n";
  }
  return text;
}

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
  CHECK(found_in(R"(User "bob" cannot list resource "pods" in API group "" in the name)").empty());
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

}  // namespace
}  // namespace portcullis
