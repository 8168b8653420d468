#include "admission/response.hpp"

#include <catch2/catch.hpp>

#include "admission/review_head.hpp"
#include "base/json_document.hpp"

namespace portcullis::test {
namespace {

using Catch::Contains;

const ActivePolicy policy{
    .definition = {.name = "p", .summary = "", .kinds = role_kinds, .make = nullptr},
    .index = 0,
    .mode = Mode::Enforce,
    .policy = nullptr};

Decision decision(Action action, Finding finding) { return {&policy, action, std::move(finding)}; }

std::string part_of(const Verdict& verdict, std::string_view path) {
  const JsonDocument answer(render_response({"admission.k8s.io/v1", "1"}, verdict));
  const Json part = answer.root()["response"].at(path);
  return part.type() == Json::Type::String ? std::string(part.text()) : part.serialize();
}

TEST_CASE("a plain answer repeats the version and the uid") {
  CHECK(render_response({"admission.k8s.io/v1beta1", "a\"b"}, {}) ==
        R"({"apiVersion":"admission.k8s.io/v1beta1","kind":"AdmissionReview",)"
        R"("response":{"uid":"a\"b","allowed":true}})");
}

TEST_CASE("each finding is followed by its own fix, and a shared one is printed once") {
  const Fix shared{"Or exempt it"};
  Verdict verdict;
  verdict.decisions.push_back(
      decision(Action::Deny, {.field = "a", .message = "one", .fixes = {{"First"}, shared}}));
  verdict.decisions.push_back(
      decision(Action::Deny, {.field = "b", .message = "two", .fixes = {{"Second"}, shared}}));
  CHECK(part_of(verdict, "status.message") ==
        "[p] a: one\n  First\n[p] b: two\n  Second\n  Or exempt it");
}

TEST_CASE("only a refusal that a retry could lift invites one") {
  Verdict verdict{.unjudged = Unjudged{Cause::Conflict, "it must wait", true}};
  CHECK(
      part_of(verdict, "status") ==
      R"({"code":429,"reason":"TooManyRequests","message":"this could not be judged, as it must wait; try again",)"
      R"("details":{"retryAfterSeconds":1}})");
  verdict.unjudged->cause = Cause::Unconfirmed;
  CHECK(part_of(verdict, "status.code") == "503");
  verdict.decisions.push_back(decision(Action::Deny, {.message = "certain"}));
  CHECK(part_of(verdict, "status") ==
        R"({"code":403,"reason":"Forbidden","message":"[p] certain"})");
}

TEST_CASE("a would-be denial does not read like a warning") {
  Verdict verdict;
  verdict.decisions.push_back(decision(Action::Warn, {.message = "grave"}));
  verdict.decisions.push_back(
      decision(Action::Warn, {.severity = Severity::Warn, .message = "mild"}));
  CHECK(part_of(verdict, "warnings") ==
        R"(["enforce mode would deny this: [p] grave","[p] mild"])");
}

TEST_CASE("detail about others is only for a requester who may read it") {
  Verdict verdict;
  verdict.decisions.push_back(
      decision(Action::Deny, {.message = "no", .privileged_detail = "through b"}));
  CHECK_THAT(render_response({"admission.k8s.io/v1", "1"}, verdict), !Contains("through b"));
  verdict.requester_may_see_detail = true;
  CHECK(part_of(verdict, "status.message") == "[p] no\n  through b");
}

TEST_CASE("a long answer stays within what the API server keeps") {
  Verdict verdict;
  for (int i = 0; i < 500; ++i) {
    for (const Action action : {Action::Deny, Action::Warn}) {
      verdict.decisions.push_back(decision(action, {.message = std::string(100, 'x') + "\x1b[2J"}));
    }
  }
  const std::string message = part_of(verdict, "status.message");
  CHECK(message.size() < 20'000);
  CHECK_THAT(message, Contains("more findings") && !Contains("\x1b"));
  CHECK(part_of(verdict, "warnings").size() < 4096);
  CHECK_THAT(part_of(verdict, "warnings"), Contains("more warnings"));
}

TEST_CASE("the head of a review is enough to answer it") {
  const std::string start =
      R"({"kind":"AdmissionReview","apiVersion": "admission.k8s.io/v1","request":{"uid":"7",)";
  const auto passes = [&](const std::string& rest) {
    return ReviewHead::read(start + rest)->always_passes;
  };
  CHECK(ReviewHead::read(start)->id.uid == "7");
  CHECK(passes(R"("operation":"DELETE","us)"));
  CHECK_FALSE(passes(R"("name":"\"operation\":\"DELETE\"","operation":"CREATE")"));
  CHECK_FALSE(ReviewHead::read(start.substr(0, start.size() - 2)));
  CHECK_FALSE(ReviewHead::read(R"({"apiVersion":"v1","uid":"7"})"));
}

}  // namespace
}  // namespace portcullis::test
