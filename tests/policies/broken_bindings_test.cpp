#include <fmt/format.h>

#include <catch2/catch.hpp>

#include "base/json_document.hpp"
#include "built_in.hpp"
#include "policies/scenario.hpp"
#include "portcullis/inventory.hpp"
#include "rbac/near_miss.hpp"

namespace portcullis::test {
namespace {

const std::string reads_pods = rule("", "pods", "get");

std::string account(const std::string& ns, const std::string& name) {
  return fmt::format("{{kind: ServiceAccount, namespace: {}, name: {}}}", quote(ns), name);
}

std::string admitted(const std::string& object, std::vector<std::string> state = {}) {
  return Scenario{.policy = "broken-bindings", .state = std::move(state), .object = object}
      .findings();
}

/// The policy as `check` runs it. Its setting `declared` lists the other objects in the files, as
/// JSON, and it marks the fixes that are certain.
class InFiles final : public Policy {
 public:
  explicit InFiles(const Settings& settings) : policy_(policies::broken_bindings().make(settings)) {
    for (const Settings& text : settings["declared"].items()) {
      const JsonDocument object{std::string(text.text())};
      inventory_.add(object.root()["kind"].text(), object.root(), "default");
    }
  }

  void evaluate(const Review& review, const Facts& facts, Findings& findings) const override {
    Review from_file = review;
    from_file.authorized = false;
    Facts with_inventory = facts;
    with_inventory.inventory = &inventory_;
    policy_->evaluate(from_file, with_inventory, findings);
    for (Finding& finding : findings) {
      finding.fixes.front().advice += finding.fixes.front().certain ? " (certain)" : "";
    }
  }

 private:
  std::unique_ptr<Policy> policy_;
  Inventory inventory_;
};

std::string declared(std::string_view kind, std::string_view ns, std::string_view name,
                     std::string_view spec = "{}") {
  return quote(
             fmt::format(R"({{"kind":"{}","metadata":{{"namespace":"{}","name":"{}"}},"spec":{}}})",
                         kind, ns, name, spec)) +
         ",";
}

Scenario checking(const std::string& object, std::vector<std::string> state,
                  const std::string& others = "") {
  PolicyDefinition definition = policies::broken_bindings();
  definition.make = make_policy<InFiles>;
  state.push_back(object);
  return {.policy = "broken-bindings",
          .config = "policies: {broken-bindings: {declared: [" + others + "]}}",
          .state = std::move(state),
          .object = object,
          .policies = [&] {
            auto all = built_in_policies();
            *std::ranges::find(all, definition.name, &PolicyDefinition::name) = definition;
            return all;
          }()};
}

TEST_CASE("at admission, broken-bindings says nothing that a later write could mend") {
  CHECK(admitted(binding("a/b", "reader", user("ann")), {role("a/reader", reads_pods)}).empty());
  CHECK(admitted(binding("a/b", "Role/reader", user("ann")), {role("reader", reads_pods)}).empty());
  CHECK(admitted(binding("a/b", "viewer", account("later", "web"))).empty());
  CHECK(admitted(binding("a/b", "nodes", account("a", "web")),
                 {role("nodes", rule("", "nodes", "get"))})
            .empty());
  CHECK(admitted(binding("a/b", "Role/view", user("ann")), {role("a/view", reads_pods)}).empty());
}

TEST_CASE("a stock role under the wrong kind, spelling or namespace") {
  CHECK(admitted(binding("a/b", "Role/view", user("ann"))) ==
        "warn roleRef: Role a/view does not exist, but ClusterRole view is one of Kubernetes' own\n"
        "Set roleRef.kind to \"ClusterRole\", in a new binding, since a roleRef cannot change\n");
  CHECK(checking(binding("b", "system:auth-delegater", user("ann")), {}).findings() ==
        "warn roleRef: ClusterRole system:auth-delegater does not exist, but ClusterRole "
        "system:auth-delegator is one of Kubernetes' own\n"
        "Set roleRef.name to \"system:auth-delegator\" (certain)\n");
  CHECK_THAT(checking(binding("b", "cluster_admin", user("ann")), {}).findings(),
             Catch::EndsWith("\"cluster-admin\"\n"));
  const std::string reader = "Role/extension-apiserver-authentication-reader";
  CHECK(admitted(binding("kube-system/b", reader, account("a", "web"))).empty());
  CHECK(admitted(binding("a/b", reader, account("a", "web"))) ==
        "warn roleRef: Role a/extension-apiserver-authentication-reader does not exist, but "
        "Kubernetes has a Role of that name in kube-system\n"
        "Make this a RoleBinding to that Role, in namespace kube-system\n");
}

TEST_CASE("subjects that nobody can be") {
  CHECK(admitted(binding("b", "view", account("${NAMESPACE}", "web"))) ==
        "warn subjects[0]: no namespace can be called \"${NAMESPACE}\"\n"
        "Write the namespace of the account web in its place\n");
  CHECK(checking(binding("b", "view", account("${NAMESPACE}", "web")), {}).findings().empty());
  const std::string as_account =
      "Write subjects[0] as {kind: ServiceAccount, namespace: \"a\", name: \"web\"}\n";
  CHECK(admitted(binding("b", "view", group("system:serviceaccount:a:web"))) ==
        "warn subjects[0]: no group is called system:serviceaccount:a:web: that is the user name "
        "of ServiceAccount a/web\n" +
            as_account);
  CHECK(admitted(binding("b", "view", user("system:serviceaccounts:a:web"))) ==
        "warn subjects[0]: nobody is called system:serviceaccounts:a:web, but ServiceAccount a/web "
        "is system:serviceaccount:a:web\n" +
            as_account);
  CHECK(admitted(binding("b", "view", group("system:serviceaccounts:a"))).empty());
}

TEST_CASE("a roleRef beside a role that nothing binds") {
  const std::string wrong = binding("shop-manager", "shop-manager-role", user("ann"));
  Scenario check = checking(wrong, {role("manager", reads_pods)});
  CHECK(check.findings() ==
        "warn roleRef: ClusterRole shop-manager-role does not exist, but ClusterRole manager does, "
        "and nothing binds it\nSet roleRef.name to \"manager\" (certain)\n");
  CHECK(
      checking(binding("a/b", "reader", user("ann")), {role("a/reader", reads_pods)}).findings() ==
      "warn roleRef: ClusterRole reader does not exist, but Role a/reader does, and nothing "
      "binds it\nSet roleRef.kind to \"Role\" (certain)\n");

  check.state.push_back(binding("other", "manager", user("bob")));
  CHECK(check.findings().empty());
  check.live = true;
  CHECK(check.findings() ==
        "warn roleRef: ClusterRole shop-manager-role does not exist, so this grants nothing until "
        "someone creates a role of that name\nDelete the binding, or create the role\n");
}

TEST_CASE("a subject beside the account that the files declare") {
  const std::string web = declared("ServiceAccount", "shop", "web");
  const std::string elsewhere = binding("b", "view", account("default", "web"));
  CHECK(checking(elsewhere, {}, web).findings() ==
        "warn subjects[0]: it names ServiceAccount default/web, but these files declare "
        "ServiceAccount shop/web\nSet subjects[0].namespace to \"shop\" (certain)\n");
  CHECK_THAT(checking(elsewhere, {}, web + declared("ServiceAccount", "blog", "web")).findings(),
             Catch::EndsWith("\"blog\"\n"));
  CHECK_THAT(checking(binding("b", "cluster-admin", account("default", "web")), {}, web).findings(),
             Catch::EndsWith("\"shop\"\n"));
  CHECK(
      checking(elsewhere, {binding("c", "view", account("shop", "web"))}, web).findings().empty());
  CHECK(checking(binding("b", "view", account("shop", "web")), {},
                 declared("ServiceAccount", "", "web"))
            .findings()
            .empty());
  CHECK(checking(binding("b", "view", account("kube-sytem", "dns")), {}).findings() ==
        "warn subjects[0]: it names ServiceAccount kube-sytem/dns, but the namespace is called "
        "kube-system\nSet subjects[0].namespace to \"kube-system\"\n");
  CHECK(checking(binding("b", "view", account("team-b", "dns")), {},
                 declared("Namespace", "", "team-a"))
            .findings()
            .empty());
}

TEST_CASE("a correction that may grant what nobody meant is not certain") {
  CHECK_THAT(
      checking(binding("b", "operator", user("ann")), {role("operator-role", rule("*", "*", "*"))})
          .findings(),
      Catch::EndsWith("Set roleRef.name to \"operator-role\"\n"));
  CHECK_THAT(checking(binding("b", "reader", user("ann")),
                      {role("secret-reader", rule("", "secrets", "get"))})
                 .findings(),
             Catch::EndsWith("Set roleRef.name to \"secret-reader\"\n"));
  CHECK_THAT(
      checking(binding("b", "view", account("monitoring", "web")), {},
               declared("ServiceAccount", "shop", "web") + declared("Namespace", "", "monitoring"))
          .findings(),
      Catch::EndsWith("Set subjects[0].namespace to \"shop\"\n"));
}

TEST_CASE("a subject is certain to belong in another namespace only if its own is a slip") {
  const auto findings_for = [](const std::string& ns) {
    return checking(binding("b", "view", account(ns, "web")), {},
                    declared("ServiceAccount", "payments", "web"))
        .findings();
  };
  CHECK(findings_for("monitoring") ==
        "warn subjects[0]: it names ServiceAccount monitoring/web, but these files declare "
        "ServiceAccount payments/web\nSet subjects[0].namespace to \"payments\"\n");
  CHECK_THAT(findings_for("paymnets"), Catch::EndsWith("\"payments\" (certain)\n"));
}

TEST_CASE("a workload that runs as default beside its account") {
  const auto with_pod = [](std::string_view pod) {
    return checking(binding("shop/b", "view", account("shop", "web")), {},
                    declared("ServiceAccount", "shop", "web") + declared("Pod", "shop", "web", pod))
        .findings();
  };
  CHECK(with_pod(R"({"containers":[]})") ==
        "warn subjects[0]: nothing runs as ServiceAccount shop/web, and Pod shop/web runs as "
        "default\n"
        "Set serviceAccountName: \"web\" in the pod spec of Pod shop/web\n");
  CHECK(with_pod(R"({"containers":[],"serviceAccountName":"web"})").empty());
}

TEST_CASE("a binding that names default beside the account that runs") {
  const std::string to_default = binding("b", "view", account("shop", "default"));
  const std::string web =
      declared("ServiceAccount", "shop", "web") +
      declared("Pod", "shop", "web", R"({"containers":[],"serviceAccountName":"web"})");
  CHECK(checking(to_default, {}, web).findings() ==
        "warn subjects[0]: nothing in these files runs as ServiceAccount shop/default, and "
        "ServiceAccount shop/web, which is in use, has no role\nSet subjects[0].name to \"web\"\n");
  CHECK(checking(to_default, {}, web + declared("Pod", "shop", "job", R"({"containers":[]})"))
            .findings()
            .empty());
  CHECK(
      checking(to_default, {binding("c", "edit", account("shop", "web"))}, web).findings().empty());
}

TEST_CASE("a RoleBinding where a ClusterRoleBinding was meant") {
  Scenario check = checking(binding("a/b", "agent", account("a", "web")),
                            {role("agent", rule("", "pods nodes namespaces", "get"))});
  CHECK(check.findings() ==
        "warn kind: ClusterRole agent has get on nodes, which a RoleBinding cannot grant\n"
        "Drop those rules if they are not needed. If they are, grant them with a "
        "ClusterRoleBinding, which applies the whole of its role in every namespace\n");
  check.state.push_back(binding("other/b", "agent", account("other", "web")));
  CHECK(check.findings().empty());
}

TEST_CASE("which names are near") {
  CHECK(is_near_name("manager", "shop-manager-role"));
  CHECK(is_near_name("controler", "controller"));
  CHECK(is_near_name("pod-raeder", "pod-reader"));
  CHECK_FALSE(is_near_name("worker12", "worker21"));
  CHECK(is_near_name("Log_Reader", "log-reader"));
  CHECK_FALSE(is_near_name("team-a", "team-b"));
  CHECK_FALSE(is_near_name("worker1", "worker2"));
  CHECK_FALSE(is_near_name("cert-manager", "cert-manager-view"));
}

}  // namespace
}  // namespace portcullis::test
