#include "report/learned.hpp"

#include <fmt/format.h>

#include <catch2/catch.hpp>

#include "base/error.hpp"
#include "base/json_document.hpp"
#include "base/settings_tree.hpp"
#include "policies/scenario.hpp"

namespace portcullis::test {
namespace {

using Lines = std::vector<std::string>;
using Decision = AuditEvent::Decision;

constexpr std::string_view by_role_binding = "RBAC: allowed by RoleBinding";

/// Requests, and what is learned from them, a line for each thing.
class Log {
 public:
  explicit Log(std::vector<std::string> users = {}) : users_(std::move(users)) {}

  /// `who` is "ann" or "namespace:account", and `what` is "verb resource [namespace [name]]".
  void add(const std::string& who, std::string_view what, AuditEvent event = {}) {
    const bool is_account = std::ranges::count(who, ':') == 1 && !who.starts_with("system:");
    const std::string user = is_account ? "system:serviceaccount:" + who : who;
    event.user = user;
    event.verb = take_until(what, ' ');
    const std::string_view target = take_until(what, ' ');
    (target.starts_with('/') ? event.uri : event.resource) = target;
    event.ns = take_until(what, ' ');
    event.name = what;
    event.api_group = event.resource.find("role") == std::string_view::npos ? "" : rbac_group;
    event.code = event.code == 0 ? 200 : event.code;
    reader_.add(event);
  }

  [[nodiscard]] Lines links() const {
    Lines lines;
    for (const LearnedLink& link : learn_links(activity_)) {
      lines.push_back(fmt::format("{} writes {}/{}", brief(link.grantor), link.ns, link.name));
    }
    return lines;
  }

  Lines needs(Sharing sharing = Sharing::AmongAlike) {
    activity_.complete({});
    Lines lines;
    for (const LearnedNeeds& each : learn_needs(activity_, sharing)) {
      for (const auto& [reason, rules] : {std::pair("uses", &each.used),
                                          {"was refused", &each.refused},
                                          {"grants", &each.granted}}) {
        if (!rules->empty()) {
          lines.push_back(fmt::format("{} in [{}] {} {}", brief(each.subject), each.ns, reason,
                                      describe(*rules)));
        }
      }
    }
    return lines;
  }

  [[nodiscard]] std::string configuration() const {
    return written([&](const Write& write) {
      write_configuration(learn_links(activity_), learn_needs(activity_, Sharing::AmongAlike),
                          write);
    });
  }
  [[nodiscard]] std::string roles() const {
    return written(
        [&](const Write& write) { write_roles(learn_needs(activity_, Sharing::None), write); });
  }

  [[nodiscard]] std::string unused(const Lines& state, const std::string& config = "") const {
    RbacStore cluster;
    for (const std::string& object : state) {
      cluster.put(stored(object));
    }
    SettingsTree tree;
    tree.add({"config", config}, SettingsTree::Layer::File);
    return written([&](const Write& write) {
      write_unused(find_unused_grants(activity_, cluster, Delegations(tree.root())), {}, write);
    });
  }

 private:
  static std::string written(const std::function<void(const Write&)>& render) {
    std::string text;
    render([&](std::string_view part) { text += part; });
    return text;
  }

  static std::string brief(const std::string& user) {
    return user.substr(user.starts_with(service_account_prefix) ? service_account_prefix.size()
                                                                : 0);
  }

  UserSelection users_;
  Activity activity_;
  ActivityReader reader_{users_, activity_};
};

TEST_CASE("a link is generalised only by a pattern that is seen twice") {
  Log log;
  log.add("top:op", "create roles a manager");
  log.add("a:manager", "create roles a job-1");
  CHECK(log.links() == Lines{"a:manager writes a/job-1", "top:op writes a/manager"});
  log.add("a:manager", "create roles a job-2");
  CHECK(log.links() == Lines{"a:manager writes a/job-*", "top:op writes a/manager"});
  log.add("top:op", "patch roles b manager");
  log.add("b:manager", "create roles b job-3");
  CHECK(log.links() == Lines{"top:op writes */manager", "{namespace}:manager writes */job-*"});
}

TEST_CASE("a link does not claim what someone else wrote, or what was never stored") {
  Log log;
  log.add("a:op", "create roles a shop-web");
  log.add("a:op", "create roles a shop-cache");
  log.add("system:addon-manager", "create roles a shop-op");
  log.add("ann", "create roles a mine", {.decision = Decision::Allow, .code = 403});
  log.add("ann", "create roles a mine", {.uri = "/roles?dryRun=All"});
  CHECK(log.links() == Lines{"a:op writes a/shop-cache", "a:op writes a/shop-web"});
}

TEST_CASE("a permission is widened only if it was needed in two other namespaces") {
  Log log;
  log.add("top:op", "list pods top");
  log.add("top:op", "list pods a");
  CHECK(log.needs() ==
        Lines{"top:op in [a] uses list on pods", "top:op in [top] uses list on pods"});
  log.add("top:op", "list pods b");
  log.add("top:op", "list secrets b");
  CHECK(log.needs() ==
        Lines{"top:op in [] uses list on pods", "top:op in [b] uses list on secrets"});
}

TEST_CASE("what RoleBindings allowed stays within namespaces") {
  Log log;
  for (const char* request : {"list pods team-a", "list pods team-b", "list pods other"}) {
    log.add("top:op", request, {.reason = by_role_binding});
  }
  CHECK(log.needs() ==
        Lines{"top:op in [other] uses list on pods", "top:op in [team-*] uses list on pods"});
  CHECK_THAT(log.roles(), !Catch::Contains("ClusterRoleBinding"));
}

TEST_CASE("accounts that share only a name are not merged") {
  Log log;
  log.add("a:manager", "list pods a");
  log.add("b:manager", "list secrets b");
  log.add("c:manager", "list pods c");
  CHECK(log.needs() == Lines{"b:manager in [b] uses list on secrets",
                             "{namespace}:manager in [*] uses list on pods"});
}

TEST_CASE("accounts are merged though none of them shows all that the program does") {
  Log log;
  for (const char* request : {"list pods a", "list secrets a"}) {
    log.add("a:web", request);
  }
  for (const char* request : {"list secrets b", "list services b"}) {
    log.add("b:web", request);
  }
  log.add("c:web", "list services c");
  CHECK(log.needs() == Lines{"{namespace}:web in [*] uses list on pods, secrets, services"});
}

TEST_CASE("an object is named only if its name will last") {
  Log log;
  log.add("ann", "get secrets shop tls");
  std::string expected = "get on secrets";
  SECTION("as one that is only read does") { expected += " named tls"; }
  SECTION("a generated one will not") { log.add("ann", "get secrets shop token-x2x4z"); }
  SECTION("nor one of many") {
    for (const std::string name : {"one", "two", "three"}) {
      log.add("ann", "get secrets shop " + name);
    }
  }
  SECTION("nor one that the account makes") {
    log.add("ann", "create secrets shop tls");
    expected = "create, get on secrets";
  }
  CHECK(log.needs() == Lines{"ann in [shop] uses " + expected});
}

TEST_CASE("refusals are kept apart from uses") {
  Log log;
  log.add("ann", "list pods a");
  log.add("ann", "list pods", {.decision = Decision::Forbid, .code = 403});
  log.add("ann", "list nodes",
          {.code = 403,
           .message = R"(users "bob" is forbidden: User "ann" cannot impersonate resource "users")"
                      R"( in API group "" at the cluster scope)"});
  CHECK(log.needs() == Lines{"ann in [] was refused list on pods; impersonate on users named bob",
                             "ann in [a] uses list on pods"});
}

TEST_CASE("an impersonator needs only to impersonate") {
  Log log;
  log.add("a:job-1", "list pods a", {.impersonator = "ci"});
  CHECK(log.needs() == Lines{"ci in [a] uses impersonate on serviceaccounts named job-1",
                             "a:job-1 in [a] uses list on pods"});
}

TEST_CASE("binding another's role takes bind on that role alone") {
  const JsonDocument body(R"({"roleRef": {"kind": "ClusterRole", "name": "view"}})");
  Log log;
  log.add("ann", "create rolebindings a b", {.body = body.root()});
  CHECK(log.needs() ==
        Lines{"ann in [a] uses create on rolebindings in rbac.authorization.k8s.io",
              "ann in [a] grants bind on clusterroles named view in rbac.authorization.k8s.io"});
}

TEST_CASE("Kubernetes' components are left out unless asked for, and discovery always") {
  const auto needs_of = [](std::vector<std::string> users) {
    const JsonDocument masters(R"(["system:masters"])");
    Log log(std::move(users));
    log.add("admin", "list pods", {.groups = masters.root()});
    for (const char* who :
         {"system:kube-scheduler", "kube-system:job-controller", "kube-system:cni"}) {
      log.add(who, "get /apis/apps");
      log.add(who, "get /metrics?a=b");
    }
    return log.needs();
  };
  CHECK(needs_of({}) == Lines{"kube-system:cni in [] uses get on /metrics"});
  CHECK(needs_of({"system:kube-*"}) == Lines{"system:kube-scheduler in [] uses get on /metrics"});
}

TEST_CASE("a user's name stays text, and the fragment loads") {
  const std::string name = "oidc:a/b:\"c\"\n- d";
  Log log;
  log.add(name, "list pods");
  log.add(name, "create roles a r");
  const Scenario narrowed{.policy = "required-permissions",
                          .config = log.configuration(),
                          .state = {binding("b", "r", user(name))},
                          .object = role("r", ""),
                          .old = role("r", rule("", "pods", "list"))};
  CHECK(narrowed.actions() == "deny");
}

TEST_CASE("a role gives nothing that only a namesake used, or that was used only elsewhere") {
  Log log;
  log.add("a:web", "list pods a");
  log.add("b:web", "list pods b");
  log.add("b:web", "list secrets b");
  for (const char* request :
       {"list pods team-a", "list pods team-b", "list secrets team-b", "list secrets team-c"}) {
    log.add("ann", request, {.reason = by_role_binding});
  }
  CHECK(log.needs(Sharing::None) ==
        Lines{"ann in [team-a] uses list on pods", "ann in [team-b] uses list on pods, secrets",
              "ann in [team-c] uses list on secrets", "a:web in [a] uses list on pods",
              "b:web in [b] uses list on pods, secrets"});
}

TEST_CASE("a refusal is never passed off as a use or a grant, and stays in its namespace") {
  const JsonDocument binds(R"({"roleRef": {"kind": "ClusterRole", "name": "admin"}})");
  const JsonDocument invalid(R"({"rules": [{"verbs": ["get"]}]})");
  Log log;
  log.add("ann", "list secrets a", {.decision = Decision::Forbid, .code = 403});
  log.add("ann", "list secrets b", {.code = 403});
  log.add("bob", "create rolebindings a b",
          {.body = binds.root(), .decision = Decision::Allow, .code = 403});
  log.add("eve", "create roles a b",
          {.body = invalid.root(), .decision = Decision::Forbid, .code = 403});
  CHECK(
      log.needs() ==
      Lines{"ann in [a] was refused list on secrets", "ann in [b] was refused list on secrets",
            "bob in [a] uses create on rolebindings in rbac.authorization.k8s.io",
            "bob in [a] was refused bind on clusterroles named admin in rbac.authorization.k8s.io",
            "eve in [a] was refused create on roles in rbac.authorization.k8s.io"});
}

TEST_CASE("nothing in a log is taken for a wildcard or a placeholder") {
  Log log;
  for (const char* request :
       {"list *", "list pods *", "* /metrics", "get /*", "create roles a *"}) {
    log.add("ann", request);
  }
  log.add("ann{namespace}", "list pods");
  CHECK(log.links().empty());
  CHECK(log.needs() == Lines{"ann in [a] uses create on roles in rbac.authorization.k8s.io"});
}

TEST_CASE("repeats take no room, and too much that differs is refused") {
  const UserSelection users({});
  Activity activity(10'000);
  ActivityReader reader(users, activity);
  const auto read = [&](int namespaces) {
    for (int i = 0; i < 1000; ++i) {
      const std::string ns = std::to_string(i % namespaces);
      const std::string name = std::to_string(i);
      reader.add({.user = "ann", .verb = "get", .resource = "pods", .ns = ns, .name = name});
    }
  };
  CHECK_NOTHROW(read(10));
  CHECK_THROWS_AS(read(1000), InputError);
}

TEST_CASE("unused grants leave out what a link makes the account grant") {
  Log log;
  log.add("ann", "list pods a");
  const Lines state{role("r", rule("", "pods", "*") + rule("", "secrets", "get") +
                                  rule("", "pods/finalizers", "update")),
                    binding("b", "r", user("ann")), role("a/below", rule("", "secrets", "get"))};
  const std::string head = R"(from: null
to: null
unused:
  - user: "ann"
    binding: "ClusterRoleBinding b"
    role: "ClusterRole r"
)";
  const std::string wildcards = R"(    partlyUsedWildcards:
      - apiGroups: [""]
        resources: ["pods"]
        verbs: ["*"]
)";
  CHECK(log.unused(state) == head + R"(    rules:
      - apiGroups: [""]
        resources: ["secrets"]
        verbs: ["get"]
)" + wildcards);
  CHECK(log.unused(state,
                   "policies: {rbac-delegation: {links: "
                   "[{grantor: ann, role: {kind: Role, name: below}}]}}") == head + wildcards);
}

}  // namespace
}  // namespace portcullis::test
