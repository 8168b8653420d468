#include <catch2/catch.hpp>

#include "policies/scenario.hpp"

namespace portcullis::test {
namespace {

using Catch::Contains;

const std::string routes = rule("route.openshift.io", "routes", "get");

Scenario foreign_rule(const std::string& config = "") {
  return {.config = "platform: kubernetes\n" + config, .object = role("a/r", routes)};
}

TEST_CASE("modes") {
  CHECK(foreign_rule().actions() == "deny");
  CHECK(foreign_rule("policies: {platform-rules: {mode: warn}}").actions() == "warn");
  CHECK(foreign_rule("policies: {platform-rules: {mode: audit}}").actions() == "audit");
  CHECK(foreign_rule("policies: {platform-rules: {mode: off}}").actions().empty());
  CHECK(foreign_rule("policies: {platform-rules: {mode: false}}").actions().empty());
  CHECK(foreign_rule("maxMode: warn").actions() == "warn");
  CHECK_THAT(foreign_rule("maxMode: audit").response(),
             Contains("audit: the API group") && !Contains("warnings"));
}

TEST_CASE("an exemption needs all of its lists to match, and expires") {
  const auto with = [](const std::string& fields) {
    return foreign_rule("exemptions: [{policy: platform-rules, reason: r, " + fields + "}]");
  };
  CHECK(with("names: ['r*'], namespaces: [a], kinds: [Role], users: [admin], groups: ['system:m*']")
            .actions() == "exempt");
  CHECK(with("names: [r], namespaces: [b]").actions() == "deny");
  CHECK(with("names: [r], expires: 2999-01-01").actions() == "exempt");
  CHECK_THAT(with("names: [r], expires: 2020-01-01").findings(),
             Contains("deny") && Contains("expired at 2020"));
}

TEST_CASE("a mistake in the configuration is named, with its line") {
  const auto [config, message] = GENERATE(table<std::string, std::string>({
      {"polices: {}", R"(config.yaml:2: unknown key "polices"; did you mean "policies"?)"},
      {"policies:\n  dead-rule: {}",
       R"(config.yaml:3: policies: unknown key "dead-rule"; did you mean "dead-rules"?)"},
      {"policies: {dead-rules: {mode: wran}}", R"(unknown value "wran"; did you mean "warn"?)"},
      {"policies: {rbac-escalation: {strict: maybe}}", "strict: must be true or false"},
      {"policies: {rbac-delegation: {links: 1}}", "links: must be a list"},
      {"exemptions: [{policy: dead-rules, reason: r, name: [x]}]", R"(did you mean "names"?)"},
      {"exemptions: [{policy: dead-rules, names: [x]}]", R"("reason" is required)"},
      {"exemptions: [{policy: dead-rules, reason: r, names: []}]", "the list is empty"},
      {"exemptions: [{policy: dead-rules, reason: r, names: [x], expires: soon}]",
       "must be a date"},
      {"platform: gke", R"(config.yaml:2: the key "platform" is given twice)"},
      {"---\nplatform: gke", "config.yaml:3: platform: conflicts with the value at config.yaml:1"},
  }));
  CHECK_THROWS_WITH(foreign_rule(config).actions(), Contains(message));
}

TEST_CASE("only new violations deny") {
  Scenario update = foreign_rule();
  update.old = role("a/r", rule("", "pods", "get") + routes);
  CHECK_THAT(update.findings(), Contains("warn rules[0]") && Contains("it was so before"));
  update.object = role("a/r", rule("route.openshift.io", "routes", "get list"));
  CHECK(update.actions() == "deny");
  std::swap(update.object, update.old);
  CHECK(update.actions() == "warn");
}

TEST_CASE("the control plane is never blocked, and a reconciler only on its own platform") {
  Scenario write{
      .config = "platform: gke", .object = role("a/r", routes), .user = "system:apiserver"};
  CHECK(write.actions().empty());
  write.user = "system:addon-manager";
  CHECK(write.actions().empty());
  write.config = "platform: eks";
  CHECK(write.actions() == "deny deny");
}

struct Broken final : Policy {
  void evaluate(const Review& /*review*/, const Facts& /*facts*/,
                Findings& /*findings*/) const override {
    throw std::runtime_error("boom\n");
  }
};

TEST_CASE("a policy that fails denies in its own name") {
  Scenario write{
      .object = role("a/r", routes),
      .policies = {
          {.name = "broken", .summary = "", .kinds = role_kinds, .make = make_policy<Broken>}}};
  CHECK_THAT(write.response(),
             Contains(R"("code":503)") && Contains(R"([broken] the policy failed: boom\\n)"));
  write.config = "policies: {broken: {mode: warn}}";
  CHECK(write.actions() == "warn");
  write.config = "";
  write.old = write.object;
  CHECK(write.actions() == "warn");
}

}  // namespace
}  // namespace portcullis::test
