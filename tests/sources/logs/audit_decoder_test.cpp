#include "sources/logs/audit_decoder.hpp"

#include <fmt/format.h>

#include <catch2/catch.hpp>
#include <vector>

#include "portcullis/text.hpp"
#include "sources/logs/record_splitter.hpp"

namespace portcullis {
namespace {

using Texts = std::vector<std::string>;

/// A line for each event, then one for what was skipped. Lines are cut into pieces of `piece`.
Texts decode(std::string_view log, std::size_t piece = std::string::npos) {
  Texts found;
  AuditDecoder decoder([&](const AuditEvent& event) {
    found.push_back(fmt::format("{}>{} {} in {}: {}{}", event.impersonator, event.user,
                                describe(event.permission()), event.ns, event.code,
                                event.decision == AuditEvent::Decision::Forbid ? " forbid" : ""));
  });
  while (!log.empty()) {
    std::string_view line = take_until(log, '\n');
    for (; line.size() > piece; line.remove_prefix(piece)) {
      decoder.add({.text = line.substr(0, piece), .ends = false});
    }
    decoder.add({line});
  }
  decoder.finish();
  CHECK(decoder.events() == found.size());
  if (decoder.skipped() != 0) {
    found.push_back(fmt::format("skipped {}", decoder.skipped()));
  }
  return found;
}

std::string event(std::string_view stage = "ResponseComplete", int id = 1) {
  return fmt::format(R"({{"auditID":"{}","stage":"{}",)", id, stage) +
         R"("verb":"get","user":{"username":"ci"},"impersonatedUser":{"username":"ann"},)"
         R"("objectRef":{"resource":"pods","subresource":"log","namespace":"a","name":"web"},)"
         R"("responseStatus":{"code":403,"message":"\"}\\"},)"
         R"("annotations":{"authorization.k8s.io/decision":"forbid"}})";
}

constexpr const char* decoded = "ci>ann get on pods/log named web in a: 403 forbid";

std::string gke(std::string_view method, std::string_view resource) {
  return R"({"protoPayload":{"serviceName":"k8s.io","authenticationInfo":{"principalEmail":"ann"},)" +
         fmt::format(R"("methodName":"{}","resourceName":"{}"}}}})", method, resource);
}

TEST_CASE("every export gives the same event") {
  const std::string log = GENERATE(
      as<std::string>(), event(), "2027-01-01T00:00:00.000Z " + event(), "[" + event() + "]",
      R"({"kind":"EventList","items":[)" + event() + "]}",
      "{\n  \"events\": [\n    {\n      \"message\": " + quote(event()) +
          "\n    }\n  ],\n  \"nextToken\": \"{\"\n}",
      R"({"subscriptionFilters":["all"],"logEvents":[{"message":)" + quote(event()) + "}]}",
      R"([{"@message":)" + event() + "}]",
      R"([{"Category":"kube-audit","log_s":)" + quote(event()) + "}]",
      R"({"records":[{"category":"kube-audit","properties":{"log":)" + quote(event()) + "}}]}",
      R"({"Stage":"ResponseComplete","Verb":"get","User":"{\"username\":\"ci\"}",
          "ImpersonatedUser":{"username":"ann"},"ResponseStatus":"{\"code\":403}",
          "ObjectRef":{"resource":"pods","subresource":"log","namespace":"a","name":"web"},
          "Annotations":"{\"authorization.k8s.io/decision\":\"forbid\"}"})",
      R"([
        {"labels": {"authorization.k8s.io/decision": "forbid"},
         "protoPayload": {"serviceName": "k8s.io", "status": {"code": 7},
           "authenticationInfo": {"principalEmail": "ci", "authoritySelector": "ann"},
           "methodName": "io.k8s.core.v1.pods.log.get",
           "resourceName": "core/v1/namespaces/a/pods/web/log"}}
      ])");
  const std::size_t piece = GENERATE(1U, 7U, 100'000U);
  CAPTURE(log, piece);
  CHECK(decode(log, piece) == Texts{decoded});
  CHECK(decode(log + log, piece) == Texts{decoded, decoded});
}

TEST_CASE("GKE's names become rules") {
  CHECK(decode(gke("io.k8s.get", "metrics") + gke("io.k8s.core.v1.nodes.list", "core/v1/nodes") +
               gke("io.k8s.core.v1.namespaces.finalize.update", "core/v1/namespaces/a/finalize") +
               gke("io.example.v1.shops.create", "example.io/v1/namespaces/a/shops/b")) ==
        Texts{">ann get on /metrics in : 200", ">ann list on nodes in : 200",
              ">ann update on namespaces/finalize named a in a: 200",
              ">ann create on shops in example.io in a: 200"});
}

TEST_CASE("a request counts once, whatever its stages") {
  CHECK(decode(event("RequestReceived")).empty());
  CHECK(decode(event("RequestReceived") + event("ResponseStarted") + event("ResponseStarted", 2) +
               event("ResponseComplete") + event("ResponseComplete", 3))
            .size() == 3);
}

TEST_CASE("a line that is torn anywhere costs only itself") {
  const std::string line = GENERATE(as<std::string>(), "", "2027-01-01T00:00:00Z ") + event();
  for (std::size_t length = 1; length < line.size(); ++length) {
    const std::string torn = line.substr(0, length);
    CAPTURE(torn);
    CHECK(decode(fmt::format("{0}\n{1}\n{0}", torn, line)) == Texts{decoded, "skipped 2"});
  }
}

TEST_CASE("foreign lines are counted, and blank ones are not") {
  CHECK(decode("I0101 started\n\n{\"verb\":\"GET\",\"requestURI\":\"/\"}\n{}\n" + event()) ==
        Texts{decoded, "skipped 3"});
}

TEST_CASE("a record past the limit is skipped") {
  const std::string huge = R"({"padding":")" + std::string(RecordSplitter::longest_record, 'x') +
                           "\"," + event().substr(1);
  CHECK(decode(huge + event(), LineReader::longest_line) == Texts{decoded, "skipped 1"});
}

}  // namespace
}  // namespace portcullis
