#include "admission/last_applied.hpp"

#include <catch2/catch.hpp>
// After Catch2, which it needs.
#include <rapidcheck/catch.h>

#include <numeric>

#include "admission/decode.hpp"
#include "base/json_writer.hpp"

namespace portcullis {
namespace {

constexpr std::string_view key = "kubectl.kubernetes.io/last-applied-configuration";

JsonValue cluster_role(const std::string& copy, const std::string& note = "") {
  return {{"apiVersion", "rbac.authorization.k8s.io/v1"},
          {"kind", "ClusterRole"},
          {"metadata", JsonValue{{"name", "r"},
                                 {"annotations", JsonValue{{"a", note}, {key, copy}, {"z", note}}},
                                 {"labels", JsonValue{{key, "true"}}}}},
          {"rules", JsonValue::array({JsonValue{{"verbs", JsonValue::array({"get"})}}})}};
}

JsonValue update(const JsonValue& object, const JsonValue& old) {
  return {{"apiVersion", "admission.k8s.io/v1"},
          {"kind", "AdmissionReview"},
          {"request", JsonValue{{"uid", "1"},
                                {"kind", JsonValue{{"group", rbac_group}, {"kind", "ClusterRole"}}},
                                {"operation", "UPDATE"},
                                {"userInfo", JsonValue{{"username", "ann"}}},
                                {"object", object},
                                {"oldObject", old}}}};
}

TEST_CASE("both objects' copies are left out, and a label of the same name is not") {
  const std::string copy = R"({"kind":"ClusterRole"})" + std::string("\n");
  const JsonValue review = update(cluster_role(copy), cluster_role(copy));
  CHECK(without_last_applied(serialize(update(cluster_role(copy), nullptr))) ==
        serialize(update(cluster_role(""), nullptr)));
  CHECK(without_last_applied(serialize(review)) ==
        serialize(update(cluster_role(""), cluster_role(""))));
  CHECK_FALSE(without_last_applied(serialize(cluster_role("{}"))));
}

TEST_CASE("a copy that is not valid JSON is an error") {
  const std::string review = serialize(update(cluster_role(R"({"a":"HERE"})"), cluster_role("")));
  for (const char* flaw : {"\\q", "\\u12", "\t", "\xff"}) {
    const std::string body = std::string(review).replace(review.find("HERE"), 4, flaw);
    JsonDocument document;
    CHECK_THROWS_WITH(DecodedReview(body, document), Catch::StartsWith("not valid JSON"));
  }
}

TEST_CASE("whatever the annotation holds") {
  const auto text = rc::gen::map(
      rc::gen::container<std::vector<std::string>>(rc::gen::element<std::string>(
          "\"", "\\", "{", "}", ":", ",", "\n", "x", std::string(60, 'y'), std::string(key))),
      [](const auto& pieces) {
        return std::accumulate(pieces.begin(), pieces.end(), std::string());
      });
  rc::prop("a review reads as it would have, had all of it been parsed", [&] {
    const std::string now = "{" + *text;
    const std::string before = *rc::gen::element(now, "{" + *text);
    const std::string note = *rc::gen::element(std::string(), *text);
    const std::string body = serialize(update(cluster_role(now, note), cluster_role(before, note)));
    JsonDocument document;
    const DecodedReview decoded(body, document);
    const Review& review = decoded.review();

    for (const Object& object : {review.object, review.old}) {
      RC_ASSERT(find_label(object.role->labels, key) == "true");
      RC_ASSERT(object.role->rules.size() == 1U);
    }
    RC_ASSERT(review.object.json.serialize() == serialize(cluster_role(now, note)));
    RC_ASSERT(review.old.json["metadata"]["annotations"][key].text() == before);
    RC_ASSERT(changes_only_lifecycle(review) == (now == before));
  });
}

}  // namespace
}  // namespace portcullis
