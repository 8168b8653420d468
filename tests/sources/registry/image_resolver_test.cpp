#include "sources/registry/image_resolver.hpp"

#include <atomic>
#include <catch2/catch.hpp>
#include <future>
#include <latch>

namespace portcullis {
namespace {

using namespace std::chrono_literals;
using Answer = std::shared_ptr<const ImageFacts>;

/// Holds every look-up until it is released, and then fails it before any registry is asked.
class StalledApiServer final : public ObjectSource {
 public:
  Fetched secret(const std::string& /*ns*/, const std::string& /*name*/) override {
    return {Outcome::Missing};
  }
  Fetched mirror_sets() override {
    ++calls;
    released.wait();
    return {Outcome::Failed, "timed out"};
  }

  std::latch released{1};
  std::atomic<int> calls = 0;
};

struct Resolving {
  const ImageQuery query{.image = "127.0.0.1/a:b", .ns = "tenant"};
  const Deadline later = Clock::now() + 1h;
  StalledApiServer api_server;
  std::atomic<int> timed_out = 0;
  ImageResolver resolver{api_server, {}, {.on_lookup = [this](ImageResolver::Outcome outcome) {
                           timed_out += outcome == ImageResolver::Outcome::TimedOut ? 1 : 0;
                         }}};

  std::future<Answer> request(const ImageQuery& asked) {
    const auto promise = std::make_shared<std::promise<Answer>>();
    resolver.request(asked, later, [this, promise](Answer answer) {
      static_cast<void>(resolver.cache_size());  // Would hang under the resolver's lock.
      promise->set_value(std::move(answer));
    });
    return promise->get_future();
  }
};

TEST_CASE_METHOD(Resolving, "requests return at once, and share one look-up") {
  auto first = request(query);
  auto second = request(query);
  CHECK(first.wait_for(0s) == std::future_status::timeout);
  api_server.released.count_down();
  const Answer answer = first.get();
  CHECK(answer->failure == "the ImageDigestMirrorSets could not be read: timed out");
  CHECK(answer->transient);
  CHECK(second.get() == answer);
  CHECK(api_server.calls == 1);
}

TEST_CASE_METHOD(Resolving, "callbacks past their deadline are counted and let go") {
  const auto calls = std::make_shared<int>(0);
  for (int i = 0; i < 5000; ++i) {
    resolver.request(query, Clock::now(), [calls](const Answer& /*answer*/) { ++*calls; });
  }
  auto patient = request(query);
  CHECK(calls.use_count() == 1);
  CHECK(timed_out == 5000);
  api_server.released.count_down();
  patient.wait();
  CHECK(*calls == 0);
}

TEST_CASE_METHOD(Resolving, "a full queue is a passing failure, for that namespace alone") {
  for (int i = 0; i < 128; ++i) {
    request({.image = "127.0.0.1/a:" + std::to_string(i), .ns = "tenant"});
  }
  const Answer refusal = request(query).get();
  CHECK(refusal->failure == "too many look-ups are waiting");
  CHECK(refusal->transient);
  CHECK(request({.image = query.image, .ns = "other"}).wait_for(0s) == std::future_status::timeout);
  api_server.released.count_down();
}

}  // namespace
}  // namespace portcullis
