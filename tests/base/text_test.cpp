#include "portcullis/text.hpp"

#include <catch2/catch.hpp>
// After Catch2, which it needs.
#include <rapidcheck/catch.h>

#include "base/crypto.hpp"
#include "base/json_document.hpp"
#include "base/time.hpp"
#include "base/yaml.hpp"

namespace portcullis {
namespace {

using namespace std::chrono_literals;

TEST_CASE("printable leaves nothing that a terminal acts on") {
  CHECK(printable("a\nb\x1b[2J\x7f") == "a\\nb\\u001b[2J\\u007f");
  CHECK(printable("équipe") == "équipe");
  CHECK(printable("\xc2\x9b") == "\\u009b");
  CHECK(printable("\xff") == "\\ufffd");
  CHECK(printable("abcdef", 3) == "abc...");
  rc::prop("for any bytes", [](const std::string& bytes) {
    RC_ASSERT(std::ranges::none_of(printable(bytes), [](char c) { return c >= 0 && c < ' '; }));
    RC_ASSERT(printable(printable(bytes, 9999), 9999) == printable(bytes, 9999));
  });
}

TEST_CASE("quoted text reads back from YAML unchanged") {
  rc::prop("for any ASCII", [] {
    const auto text = *rc::gen::container<std::string>(rc::gen::inRange<char>(0, 127)) + "é\u2028";
    std::string read;
    yaml::parse("key: " + quote(text), "test",
                [&](const yaml::Node& node) { read = node.children.at(0).text; });
    RC_ASSERT(read == text);
  });
}

TEST_CASE("quoted text reads back from JSON unchanged") {
  rc::prop("wherever in a long text the special characters are", [] {
    const auto special = *rc::gen::container<std::string>(rc::gen::inRange<char>(0, 127));
    const std::string plain(*rc::gen::inRange<std::size_t>(0, 70), 'x');
    const std::string text = plain + special + plain + "é\u2028" + plain;
    RC_ASSERT(JsonDocument(quote(text)).root().text() == text);
  });
}

TEST_CASE("globs") {
  CHECK(glob_match("team-*", "team-a"));
  CHECK(glob_match("*", ""));
  CHECK(glob_match("a*b*c", "a-c-b-c"));
  CHECK_FALSE(glob_match("a*a", "a"));
  CHECK_FALSE(glob_match("a*b*c", "a-c"));
  CHECK_FALSE(glob_match("team-*", "my-team-a"));
}

TEST_CASE("times and durations") {
  CHECK(parse_duration("1m30s") == Clock::duration(90s));
  CHECK(parse_duration("250ms") == Clock::duration(250ms));
  for (const char* bad : {"", "10", "s", "-1s", "nans", "1e30h"}) {
    CHECK_FALSE(parse_duration(bad));
  }
  CHECK(parse_time("1970-01-02") == WallTime(24h));
  CHECK(parse_time(format_time(WallTime(1234567s))) == WallTime(1234567s));
  CHECK(parse_time("1970-01-01T12:00:00+02:00") == WallTime(10h));
  CHECK(parse_time("1970-01-01T00:00:01.999999999Z") == WallTime(1s));
  CHECK(parse_time("9999-12-31T23:59:59Z") == WallTime(253402300799s));
  for (const char* bad : {"2030-02-30", "2030-01-01T12:00:00", "2030-01-01 soon", ""}) {
    CHECK_FALSE(parse_time(bad));
  }
}

TEST_CASE("base64") {
  rc::prop("round trip, with or without padding", [](const std::string& bytes) {
    std::string text = base64_encode(bytes);
    RC_ASSERT(base64_decode(text) == bytes);
    std::erase(text, '=');
    RC_ASSERT(base64_decode(text) == bytes);
  });
  CHECK_FALSE(base64_decode("a$b!"));
}

}  // namespace
}  // namespace portcullis
