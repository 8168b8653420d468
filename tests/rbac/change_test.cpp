#include "portcullis/change.hpp"

#include <fmt/format.h>

#include <catch2/catch.hpp>

#include "policies/scenario.hpp"

namespace portcullis::test {
namespace {

const std::string pods = rule("", "pods", "get");
const std::string secrets = rule("", "secrets", "get");

std::string selecting(const std::string& labels) {
  return "aggregationRule: {clusterRoleSelectors: [{matchLabels: {" + labels + "}}]}";
}

/// One write to a cluster. An empty `object` deletes `old`.
struct Write {
  Write(const std::vector<std::string>& state, const std::string& written,
        const std::string& was = "")
      : object(written.empty() ? StoredObject() : stored(written)),
        old(was.empty() ? StoredObject() : stored(was)),
        review{
            .target = (object ? object : old).ref(), .object = object.view(), .old = old.view()} {
    for (const std::string& each : state) {
      rbac.put(stored(each));
    }
  }

  [[nodiscard]] Change change() const { return {rbac, rbac, review}; }

  StoredObject object;
  StoredObject old;
  Review review;
  RbacStore rbac;
};

std::string text_of(const std::vector<Grant>& grants) {
  std::string text;
  for (const Grant& grant : grants) {
    text += fmt::format("{}{} in '{}' by {}", grant.is_new ? "" : "old: ", grant.subject->name,
                        grant.ns, grant.binding->meta.name);
    for (const Role* role : grant.roles) {
      text += fmt::format(" < {}", role->meta.name);
    }
    text += fmt::format(" at {}: {}\n", grant.field, describe(grant.rules));
  }
  return text;
}

TEST_CASE("a binding gives its role to each subject, and takes it from those it drops") {
  const Write write({role("r", pods)}, binding("a/b", "r", user("ann") + user("bob")),
                    binding("a/b", "r", user("ann") + user("eve")));
  CHECK(text_of(write.change().grants({})) ==
        "bob in 'a' by b < r at roleRef: get on pods\nold: ann in 'a' by b < r at roleRef: get on "
        "pods\n");
  CHECK(text_of(write.change().gained({})) == "bob in 'a' by b < r at roleRef: get on pods\n");
  CHECK(text_of(write.change().lost({})) == "eve in 'a' by b < r at roleRef: get on pods\n");
}

TEST_CASE("a role's rules reach the subjects of every role above it") {
  const std::vector state{role("middle", "", selecting("x: z"), "w: z"),
                          role("top", "", selecting("w: z")), binding("b", "top", user("ann"))};
  const std::string labelled = role("r", pods + secrets, "", "x: z");
  const RuleList wanted(stored(role("q", secrets)).role->rules);
  CHECK(
      text_of(
          Write(state, labelled, role("r", pods, "", "x: z")).change().gained({.rules = wanted})) ==
      "ann in '' by b < top < middle < r at rules[1]: get on secrets\n");
  CHECK(text_of(Write(state, role("r", pods + secrets), labelled).change().lost({})) ==
        "ann in '' by b < top < middle < r at rules[0]: get on pods, secrets\n");
  CHECK(Write(state, role("r", pods + secrets, "", "x: z, other: z"), labelled)
            .change()
            .gained({})
            .empty());
}

TEST_CASE("an aggregate's stored rules flow upwards too, even around a cycle") {
  const std::string inner =
      role("inner", secrets, selecting(GENERATE(as<std::string>(), "none: z", "w: z")), "x: z");
  const Write write({inner, binding("b", "outer", user("ann"))},
                    role("outer", "", selecting("x: z"), "w: z"));
  CHECK(text_of(write.change().gained({})) ==
        "ann in '' by b < outer < inner at aggregationRule: get on secrets\n");
}

TEST_CASE("a label that changes no grant costs nothing, however many hold the role") {
  Write write({}, role("r", pods, "", "new: z"), role("r", pods));
  for (int i = 0; i < 2500; ++i) {
    write.rbac.put(stored(binding(fmt::format("n{}/b", i), "r", user("ann"))));
  }
  const WorkBudget budget(5000);
  CHECK((write.change().gained({}).empty() && write.change().lost({}).empty()));
}

TEST_CASE("what only takes away") {
  const auto takes_away = [](const std::string& object, const std::string& old) {
    return only_takes_away(Write({}, object, old).review);
  };
  CHECK(takes_away("", role("r", pods)));
  CHECK(takes_away(role("r", pods), role("r", rule("", "*", "get"))));
  CHECK(takes_away(binding("b", "r", user("ann")), binding("b", "r", user("bob") + user("ann"))));
  CHECK_FALSE(takes_away(role("r", ""), ""));
  CHECK_FALSE(takes_away(role("r", secrets), role("r", pods)));
  CHECK_FALSE(takes_away(role("r", pods), role("r", pods, "", "x: z")));
  CHECK_FALSE(takes_away(binding("b", "r", user("ann")), binding("b", "r", user("bob"))));
}

}  // namespace
}  // namespace portcullis::test
