#include <catch2/catch.hpp>

#include "policies/scenario.hpp"

namespace portcullis::test {
namespace {

using Catch::Contains;

const std::string label =
    "io.openshift.hypershift.control-plane-operator-supports-gcp-resource-tags";
const std::string image_annotation = "hypershift.openshift.io/control-plane-operator-image";
const std::string one_tag = "[{key: a, value: b}]";

std::string cluster(const std::string& release, const std::string& annotations = "",
                    const std::string& tags = one_tag, const std::string& spec = "") {
  return "apiVersion: hypershift.openshift.io/v1beta1\nkind: HostedCluster\n"
         "metadata: {namespace: ns, name: hc, annotations: {" +
         annotations +
         "}}\n"
         "spec: {release: {image: " +
         release + "}, platform: {type: GCP, gcp: {project: my-project, resourceTags: " + tags +
         "}}, " + spec + "}";
}

Scenario write(const std::string& object, const std::string& old = "") {
  return {.object = object,
          .old = old,
          .images = {{.image = "new", .labels = {label}},
                     {.image = "old"},
                     {.image = "older"},
                     {.image = "private", .failure = "no secret", .awaits_pull_secret = true}}};
}

std::string claiming(const std::string& labels) {
  return image_annotation + "-labels: " + quote(labels);
}

TEST_CASE("three outcomes, three messages") {
  CHECK(write(cluster("new")).actions().empty());
  CHECK_THAT(write(cluster("old")).findings(),
             Contains("deny") && Contains("supports GCP resource tag propagation") &&
                 Contains(label) && Contains("OpenShift 5.1") && !Contains("image-labels"));
  CHECK_THAT(write(cluster("gone")).findings(),
             Contains("deny") && Contains("unresolved") && Contains("retry") && !Contains("lacks"));
}

TEST_CASE("an unresolved image denies only a creation") {
  CHECK(write(cluster("gone"), cluster("new")).actions() == "warn");
  CHECK(write(cluster("private")).actions() == "warn");
  Scenario lenient = write(cluster("gone"));
  lenient.config = "policies: {cpo-capabilities: {onUnresolved: warn}}";
  CHECK(lenient.actions() == "warn");
}

TEST_CASE("the image is chosen as HyperShift chooses it") {
  CHECK(write(cluster("old", image_annotation + ": new")).actions().empty());
  CHECK(write(cluster("old", "", one_tag, "controlPlaneRelease: {image: new}")).actions().empty());
  CHECK_THAT(write(cluster("new", image_annotation + ": ''")).findings(), Contains("unresolved"));
  CHECK(write(cluster("gone", "", "null")).actions().empty());
  CHECK(write(cluster("old", "", "null", "kubeAPIServerDNSName: api.example.com")).actions() ==
        "warn");
}

TEST_CASE("the labels annotation replaces the look-up") {
  CHECK_THAT(write(cluster("gone", claiming("=," + label + "=false"))).findings(),
             Contains("warn") && Contains("not verified"));
  CHECK(write(cluster("new", claiming("a=b, " + label + "=true"))).actions() == "deny");
  CHECK_THAT(write(cluster("new", claiming(label + "=true,"))).findings(),
             Contains("hosted cluster ns/hc annotation 1 malformed: label  not in key=value form"));
  CHECK_THAT(write(cluster("new", claiming(GENERATE("", "a", "a=b=c")))).findings(),
             Contains("deny") && Contains("malformed"));
  Scenario distrusting = write(cluster("old", claiming(label + "=true")));
  distrusting.config = "policies: {cpo-capabilities: {ignoreLabelsAnnotation: true}}";
  CHECK(distrusting.actions() == "deny");
}

TEST_CASE("an update is checked only when it could lose the capability") {
  CHECK(write(cluster("gone", "other: changed"), cluster("gone")).actions().empty());
  CHECK(write(cluster("old"), cluster("new")).actions() == "deny");
  CHECK(write(cluster("old"), cluster("older")).actions() == "warn");
  CHECK(write(cluster("new", image_annotation + ": old"), cluster("new")).actions() == "deny");
}

TEST_CASE("gcp-resource-tags reports all problems at once") {
  CHECK(write(cluster(
                  "new", "",
                  "[{key: -a, value: ''}, {key: -a}, {key: c, value: 5, parentID: other-project}]"))
            .actions() == "deny deny deny deny deny deny deny");
  CHECK_THAT(write(cluster("new", "", "text")).findings(),
             Contains("deny spec.platform.gcp.resourceTags: must be of type array"));
  CHECK_THAT(write(cluster("new", "", "[{key: a, value: b, parentID: '123'}]")).findings(),
             Contains("warn") && Contains("Tag User"));

  const std::string invalid = "[{key: -a, value: b}]";
  CHECK(write(cluster("new", "a: b", invalid), cluster("new", "", invalid)).actions() == "warn");

  std::string fifty = "[";
  for (int i = 0; i < 50; ++i) {
    fifty += "{value: v, key: k" + std::to_string(i) + "},";
  }
  CHECK_THAT(write(cluster("new", "", fifty + "]")).findings(),
             Contains("warn") && Contains("50 tags"));
}

}  // namespace
}  // namespace portcullis::test
