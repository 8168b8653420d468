#include <catch2/catch.hpp>

#include "base/error.hpp"
#include "sources/kube/recording_sink.hpp"

namespace portcullis::test {
namespace {

using namespace std::chrono_literals;
using Catch::Contains;

std::string event(const std::string& type, const std::string& name, const std::string& version) {
  return R"({"type":")" + type + R"(","object":{"metadata":{"name":")" + name +
         R"(","resourceVersion":")" + version + "\"}}}\n";
}

struct Protocol {
  RecordingSink sink;
  Reflector reflector{sink, 1};

  bool receive(std::string_view bytes, std::size_t piece = 1) {
    reflector.on_open();
    for (; !bytes.empty(); bytes.remove_prefix(std::min(piece, bytes.size()))) {
      if (!reflector.on_data(bytes.substr(0, piece))) {
        return false;
      }
    }
    return true;
  }

  void page(const std::string& name, const std::string& token) {
    receive(R"({"metadata":{"resourceVersion":"7","continue":")" + token +
            R"("},"items":[{"metadata":{"name":")" + name + "\"}}]}");
    reflector.on_end({});
  }

  void start_watching() {
    reflector.next();
    page("a", "");
    reflector.next();
    sink.calls.clear();
  }
};

TEST_CASE_METHOD(Protocol, "it lists page by page, and then watches from the list's version") {
  CHECK(reflector.next().query == "limit=500&continue=");
  page("a", "x/y=");
  CHECK(reflector.next().query == "limit=500&continue=x%2Fy%3D");
  page("b", "");
  const auto watch = reflector.next();
  CHECK(sink.calls == "start +a +b done ");
  CHECK_THAT(watch.query, Contains("watch=1&allowWatchBookmarks=true&resourceVersion=7&"));
  CHECK(watch.delay == 0s);
  CHECK(watch.timeout <= 35s);
}

TEST_CASE_METHOD(Protocol, "a page that is too large is asked for again, smaller") {
  reflector.next();
  page("a", "x");
  reflector.next();
  CHECK_FALSE(receive(std::string(max_api_reply_bytes + 1, ' '), max_api_reply_bytes));
  reflector.on_end({});
  CHECK(reflector.next().query == "limit=62&continue=x");
  page("b", "");
  CHECK(sink.calls == "start +a +b done ");
}

TEST_CASE_METHOD(Protocol, "events may be split anywhere, and a bookmark only moves the version") {
  start_watching();
  receive(event("ADDED", "b", "8") + event("DELETED", "a", "9") + event("BOOKMARK", "", "12"),
          GENERATE(1U, 7U, 1000U));
  reflector.on_end({});
  CHECK(sink.calls == "~b -a ");
  CHECK_THAT(reflector.next().query, Contains("resourceVersion=12&"));
}

TEST_CASE_METHOD(Protocol,
                 "a connection that is cut or silent resumes after its last whole event") {
  start_watching();
  receive(event("MODIFIED", "a", "8") + event("MODIFIED", "a", "9").substr(0, 30));
  reflector.on_disconnect();
  CHECK_THAT(reflector.next().query, Contains("resourceVersion=8&"));
  receive(event("MODIFIED", "b", "9"));
  CHECK(sink.calls == "~a ~b ");
}

TEST_CASE_METHOD(Protocol, "it starts over") {
  SECTION("on a 410 in the stream") {
    start_watching();
    CHECK_FALSE(
        receive("{\"type\":\"ERROR\",\"object\":{\"code\":410}}\n" + event("ADDED", "z", "9")));
    reflector.on_end({});
  }
  SECTION("on a 410 between pages") {
    reflector.next();
    page("a", "more");
    reflector.next();
    sink.calls.clear();
    reflector.on_refusal(410, std::nullopt);
  }
  SECTION("when the server was unreachable") {
    start_watching();
    reflector.on_disconnect();
  }
  SECTION("on garbage") {
    start_watching();
    CHECK_THROWS_AS(receive("<html>\n"), InputError);
    reflector.on_garbage();
  }
  CHECK(reflector.next().query == "limit=500&continue=");
  CHECK(sink.calls == "start ");
}

TEST_CASE_METHOD(Protocol, "a 429 is waited out where it stood") {
  start_watching();
  reflector.on_refusal(429, 7s);
  const auto again = reflector.next();
  CHECK(again.delay == 7s);
  CHECK(again.is_watch);
}

TEST_CASE_METHOD(Protocol, "failures back off, with jitter, up to a ceiling") {
  std::vector<Clock::duration> delays;
  for (int i = 0; i < 40; ++i) {
    delays.push_back(reflector.next().delay);
    reflector.on_disconnect();
  }
  CHECK(delays[1] <= 200ms);
  CHECK(delays[4] >= 800ms);
  CHECK(std::ranges::max(delays) <= 10s);
  CHECK(delays[38] != delays[39]);
}

TEST_CASE("only a list, or a watch that ran its full time, shows the cache to be current") {
  using namespace std::chrono_literals;
  const Clock::time_point start{1h};
  test::RecordingSink sink;
  Reflector reflector(sink, 1);
  const auto exchange = [&](Clock::time_point from, Clock::duration lasting,
                            std::string_view body) {
    reflector.on_start(from);
    reflector.on_open();
    reflector.on_data(body);
    reflector.on_end(from + lasting);
  };
  const bool is_large = GENERATE(true, false);
  std::string list = R"({"metadata":{"resourceVersion":"1"},"items":[{})";
  for (int i = 0; is_large && i < 2000; ++i) {
    list += ",{}";
  }
  list += "]}";
  reflector.next();
  exchange(start, 5s, list);
  CHECK(reflector.progress() == Reflector::Progress{start, false});

  CHECK(reflector.next().is_slow);
  exchange(start + 10s, 3s, "");
  CHECK(reflector.progress().as_of == start);

  CHECK(reflector.next(start + 1s).query.ends_with("timeoutSeconds=1"));
  reflector.on_open();
  reflector.on_disconnect();
  CHECK(reflector.progress().interrupted);
  CHECK(reflector.next().query.ends_with("timeoutSeconds=1"));
  exchange(start + 20s, 1s, "");
  if (!is_large) {
    CHECK(reflector.progress().interrupted);
    CHECK_FALSE(reflector.next().is_watch);
    exchange(start + 21s, 0s, list);
  }
  CHECK(reflector.progress() == Reflector::Progress{start + (is_large ? 20s : 21s), false});
}

}  // namespace
}  // namespace portcullis::test
