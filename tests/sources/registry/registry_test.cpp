#include <catch2/catch.hpp>

#include "base/crypto.hpp"
#include "base/error.hpp"
#include "base/json_document.hpp"
#include "portcullis/text.hpp"
#include "sources/registry/challenge.hpp"
#include "sources/registry/destination.hpp"
#include "sources/registry/expiring_cache.hpp"
#include "sources/registry/keyring.hpp"
#include "sources/registry/registry_settings.hpp"

namespace portcullis {
namespace {

using Catch::Contains;

const std::string digest = "sha256:" + std::string(64, 'a');

TEST_CASE("references") {
  CHECK(Reference::parse("ubuntu").text() == "docker.io/library/ubuntu:latest");
  CHECK(Reference::parse("org/app:1").api_url() == "https://registry-1.docker.io/v2/org/app");
  CHECK(Reference::parse("localhost:5000/a/b").api_url() == "https://localhost:5000/v2/a/b");
  CHECK(Reference::parse("[::1]:5000/a").host == "[::1]:5000");
  CHECK(Reference::parse("r.example/a:tag@" + digest).version == digest);
  for (const char* bad : {"", "r.example/../a", "r.example/a?x", "r.example/a#x", "u:p@r.example/a",
                          "r.example/A", "r.example/a:", "r.example/a/", "r.example/a@sha256:1",
                          "https://r.example/a", "r.example/a\r\nX: y"}) {
    CHECK_THROWS_AS(Reference::parse(bad), InputError);
  }
}

TEST_CASE("challenges") {
  const auto parsed = parse_challenges(
      R"(Basic realm=x, BEARER realm="https://t/?a=b",scope="pull,push", Service = "a\"b")");
  REQUIRE(parsed.size() == 2);
  CHECK(parsed[1].scheme == "bearer");
  CHECK(parsed[1].parameters == std::map<std::string, std::string>{{"realm", "https://t/?a=b"},
                                                                   {"scope", "pull,push"},
                                                                   {"service", "a\"b"}});
}

TEST_CASE("credentials match as in the kubelet") {
  const std::string configuration = R"({"auths": {
      "r.example": {"username": "u", "password": "p"},
      "https://r.example/v2/org": {"auth": "YTpiOmM", "username": "ignored", "password": "x"},
      "*.cloud.example:5000": {"auth": "YTpi"},
      "https://index.docker.io/v1/": {"auth": "YTpi"}}})";
  const Keyring keyring(
      JsonDocument(R"({"stringData": {".dockerconfigjson": )" + quote(configuration) + "}}")
          .root());
  const auto entries = [&](const char* image) {
    std::string found;
    for (const Credential& credential : keyring.credentials_for(Reference::parse(image))) {
      found += credential.entry + " ";
    }
    return found;
  };
  CHECK(entries("r.example/org/app") == "r.example/org r.example ");
  CHECK(entries("r.example/other") == "r.example ");
  CHECK(entries("r.example:5000/org").empty());
  CHECK(entries("r.example.evil.example/org").empty());
  CHECK(entries("eu.cloud.example:5000/a") == "*.cloud.example:5000 ");
  CHECK(entries("a.b.cloud.example:5000/a").empty());
  CHECK(entries("ubuntu") == "docker.io ");
  CHECK(keyring.credentials_for(Reference::parse("r.example/org")).front().basic ==
        base64_encode("a:b:c"));
  CHECK(keyring.fingerprint() != Keyring().fingerprint());
}

TEST_CASE("local addresses") {
  for (const char* local : {"127.0.0.1", "127.9.9.9", "0.0.0.0", "169.254.169.254", "::1",
                            "::", "fe80::1", "fe80::1%eth0", "::ffff:127.0.0.1",
                            "::ffff:169.254.0.1", "64:ff9b::7f00:1", "fd00:ec2::254", "nonsense"}) {
    CHECK(is_local_address(local));
  }
  for (const char* other :
       {"192.0.2.1", "10.0.0.1", "169.253.0.1", "128.0.0.1", "2001:db8::1", "fd00::1"}) {
    CHECK_FALSE(is_local_address(other));
  }
}

TEST_CASE("destinations are judged without being contacted") {
  const auto check = [](const std::string& url, const std::vector<std::string>& allowed = {}) {
    return check_destination(Url::parse(url).value_or(Url()), allowed).pinned_addresses;
  };
  for (const char* url : {"https://localhost/", "https://2130706433/", "https://0x7f.1/",
                          "https://[::ffff:7f00:1]/"}) {
    CHECK_THROWS_WITH(check(url), Contains("loopback or link-local"));
  }
  CHECK(check("https://192.0.2.1/") == "192.0.2.1:443:192.0.2.1");
  CHECK_THROWS_WITH(check("http://192.0.2.1/"), Contains("without TLS"));
  CHECK_NOTHROW(check("https://localhost:5000/", {"localhost:5000"}));
  CHECK_THROWS_WITH(check("https://localhost:5001/", {"localhost:5000"}),
                    Contains("not in registries.allowHosts"));
  CHECK_THROWS_WITH(check("https://localhost/", {"*"}), Contains("loopback"));
}

TEST_CASE("mirrors come first, the most specific before the rest") {
  const auto places = [](const std::vector<Mirror>& mirrors) {
    std::string found;
    for (const Reference& each : locations_of(Reference::parse("r.example/org/app:1"), mirrors)) {
      found += each.text() + " ";
    }
    return found;
  };
  CHECK(places({{"r.example", {"a.example"}},
                {"r.example/org", {"b.example/x"}},
                {"r.example/or", {"c.example"}}}) ==
        "b.example/x/app:1 a.example/org/app:1 r.example/org/app:1 ");
  CHECK(places({{"*.example", {"a.test"}, true}}) == "a.test/org/app:1 ");
}

TEST_CASE("the cache forgets the least recently used, and the expired") {
  const Clock::time_point now = Clock::now();
  const Clock::time_point later = now + std::chrono::seconds(1);
  ExpiringCache<int, int> cache(2);
  cache.put(1, 10, later);
  cache.put(2, 20, later);
  CHECK(cache.find(1, now) == 10);
  cache.put(3, 30, later);
  CHECK_FALSE(cache.find(2, now));
  CHECK(cache.find(1, now) == 10);
  CHECK_FALSE(cache.find(1, later));
}

}  // namespace
}  // namespace portcullis
