#include <catch2/catch.hpp>

#include "policies/hosted_cluster.hpp"
#include "policies/scenario.hpp"

namespace portcullis::test {
namespace {

const std::string label =
    "io.openshift.hypershift.control-plane-operator-supports-gcp-resource-tags";
const std::string image_annotation = "hypershift.openshift.io/control-plane-operator-image";

Scenario create(const HostedCluster& cluster) {
  return {.policy = "cpo-capabilities",
          .object = cluster.yaml(),
          .images = {{.image = "new", .labels = {label}},
                     {.image = "old"},
                     {.image = "older"},
                     {.image = "slow", .failure = "timed out", .transient = true},
                     {.image = "gone", .failure = "not found", .remedies = {"Push it"}},
                     {.image = "private", .failure = "no secret", .awaits_pull_secret = true}}};
}

Scenario update(const HostedCluster& old, const HostedCluster& cluster) {
  Scenario scenario = create(cluster);
  scenario.old = old.yaml();
  return scenario;
}

std::string claiming(const std::string& labels) {
  return image_annotation + "-labels: " + quote(labels);
}

TEST_CASE("an image without the label is denied") {
  CHECK(create({"new"}).findings().empty());
  CHECK(create({"old"}).findings() ==
        "deny spec.platform.gcp.resourceTags: spec.platform.gcp.resourceTags requires a control "
        "plane operator image that supports GCP resource tag propagation: the image old of release "
        "\"old\" in spec.release.image lacks the label " +
            label +
            "\nUse OpenShift 5.1 or later, or a control plane operator image that supports it, or "
            "leave spec.platform.gcp.resourceTags out\n");
}

TEST_CASE("an unresolved image is denied with the fix for its cause, on an update too") {
  const auto [release, cause_and_fix] = GENERATE(table<std::string, std::string>({
      {"slow", "timed out\nA retry may work\n"},
      {"gone", "not found\nPush it\n"},
      {"private", "no secret\nCreate the pull secret before the HostedCluster\n"},
  }));
  for (Scenario scenario : {create({release}), update({"new"}, {release})}) {
    CHECK(scenario.findings() ==
          fmt::format("deny spec.platform.gcp.resourceTags: the image {0} of release \"{0}\" in "
                      "spec.release.image is unresolved, so support for this field is unknown: {1}",
                      release, cause_and_fix));
    scenario.config = "policies: {cpo-capabilities: {onUnresolved: warn}}";
    CHECK(scenario.actions() == "warn");
  }
}

TEST_CASE("one unresolved image does not excuse another") {
  CHECK(update({"gone"}, {"private"}).actions() == "deny");
  CHECK(update({"gone"}, {"old"}).actions() == "deny");
}

TEST_CASE("the image is chosen as HyperShift chooses it") {
  CHECK(create({"old", image_annotation + ": new"}).actions().empty());
  CHECK(create({.release = "old", .more_spec = "controlPlaneRelease: {image: new}"})
            .actions()
            .empty());
  CHECK(create({"new", image_annotation + ": ''"}).actions() == "deny");
  CHECK(create({.release = "gone", .tags = "null"}).actions().empty());
}

TEST_CASE("a field that is only ignored draws only a warning") {
  CHECK(create({.release = GENERATE("old", "gone"),
                .tags = "null",
                .more_spec = "kubeAPIServerDNSName: api.example.com"})
            .actions() == "warn");
}

TEST_CASE("the labels annotation replaces the look-up") {
  const std::string remove = "\nRemove the annotation " + image_annotation +
                             "-labels, so that the image's own labels count\n";
  CHECK(create({"gone", claiming("=," + label + "=false")}).findings() ==
        "warn spec.platform.gcp.resourceTags: support is claimed by the annotation " +
            image_annotation + "-labels, and was not verified against the image" + remove);
  CHECK(create({"new", claiming("a=b, " + label + "=true")}).actions() == "deny");
  CHECK(create({"new", claiming(label + "=true,")}).findings() ==
        "deny metadata.annotations: hosted cluster ns/hc annotation 1 malformed: label  not in "
        "key=value form" +
            remove);
  for (const char* item : {"", "a", "a=b=c"}) {
    CHECK(create({"new", claiming(item)}).findings() ==
          fmt::format("deny metadata.annotations: hosted cluster ns/hc annotation 0 malformed: "
                      "label {} not in key=value form{}",
                      item, remove));
  }
  Scenario distrusting = create({"old", claiming(label + "=true")});
  distrusting.config = "policies: {cpo-capabilities: {ignoreLabelsAnnotation: true}}";
  CHECK(distrusting.actions() == "deny");
}

TEST_CASE("an update is checked only when it could lose the capability") {
  CHECK(update({"gone"}, {"gone", "other: changed"}).actions().empty());
  CHECK(update({"new"}, {"old"}).actions() == "deny");
  CHECK(update({"older"}, {"old"}).actions() == "warn");
  CHECK(update({"new"}, {"new", image_annotation + ": old"}).actions() == "deny");
}

}  // namespace
}  // namespace portcullis::test
