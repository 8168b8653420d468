#include <catch2/catch.hpp>

#include "policies/hosted_cluster.hpp"
#include "policies/scenario.hpp"

namespace portcullis::test {
namespace {

Scenario tagged(const std::string& tags, const std::string& old_tags = "") {
  return {.policy = "gcp-resource-tags",
          .object = HostedCluster{.annotations = "a: b", .tags = tags}.yaml(),
          .old = old_tags.empty() ? "" : HostedCluster{.tags = old_tags}.yaml()};
}

std::string numbered_tags(int count) {
  std::string tags = "[";
  for (int i = 0; i < count; ++i) {
    tags += fmt::format("{{key: k{}, value: v}},", i);
  }
  return tags + "]";
}

TEST_CASE("each problem with tags has its message") {
  const auto [tags, action, rest] = GENERATE(table<std::string, std::string, std::string>({
      {"text", "deny", ": must be of type array\nCorrect its type"},
      {"[]", "deny", ": resourceTags in body should have at least 1 items\nLeave the field out"},
      {numbered_tags(51), "deny",
       ": resourceTags: Too many: 51: must have at most 50 items\nRemove 1 tag"},
      {"[{key: a}]", "deny", "[0].value: value: Required value\nGive the tag a value"},
      {"[{key: a, value: 5}]", "deny",
       "[0].value: must be of type string\nPut the value in quotes"},
      {"[{key: -a, value: b}]", "deny",
       "[0].key: key must start and end with an ASCII letter or digit and contain only ASCII "
       "letters, digits, '.', '_' or '-'\nCorrect \"-a\""},
      {"[{key: a, value: b}, {key: a, value: c}]", "deny",
       "[1].key: resourceTags keys must be unique across all parents\n"
       "Keep one tag with the key \"a\""},
      {"[{key: a, value: b, parentID: other-project}]", "deny",
       "[0].parentID: resourceTags parentID must be an organization ID or the GCP platform "
       "project\nUse the organization's number, or leave parentID out for the project my-project"},
      {"[{key: a, value: b, parentID: '123'}]", "warn",
       "[0].parentID: an organization's tag can be attached only by those who hold Tag User on it\n"
       "Grant roles/resourcemanager.tagUser on the tag to both service accounts that attach this "
       "cluster's tags"},
      {numbered_tags(50), "warn",
       ": 50 tags fill every slot that GCP gives a resource, and leave none for anyone else\n"
       "Use fewer tags; they cannot be changed later"},
  }));
  CHECK(tagged(tags).findings() == action + " spec.platform.gcp.resourceTags" + rest + "\n");
}

TEST_CASE("all problems with tags are reported at once") {
  CHECK(tagged("[{key: -a, value: ''}, {key: -a}, {key: c, value: 5, parentID: other-project}]")
            .actions() == "deny deny deny deny deny deny deny");
  CHECK(tagged(numbered_tags(49)).actions().empty());
}

TEST_CASE("tags never change, so a stored mistake only warns") {
  CHECK(tagged(numbered_tags(2), numbered_tags(1)).findings() ==
        "deny spec.platform.gcp.resourceTags: resourceTags are immutable\n"
        "Restore the tags, in their order; other tags need a new HostedCluster\n");
  const std::string invalid = "[{key: -a, value: b}]";
  CHECK(tagged(invalid, invalid).actions() == "warn");
}

}  // namespace
}  // namespace portcullis::test
