#include "keeper/rotation.hpp"

#include <catch2/catch.hpp>
#include <deque>
#include <set>

#include "keeper/x509.hpp"

namespace portcullis {
namespace {

using namespace std::chrono_literals;

bool works(const Trust& told, const SecretData& mounted, WallTime now) {
  const auto serving = read_certificates(mounted.at("tls.crt"));
  const auto signed_it = [&](const Certificate& authority) {
    return X509_verify(serving[0].get(), X509_get0_pubkey(authority.get())) == 1;
  };
  return expiry_of(*serving[0]) > now &&
         std::ranges::any_of(read_certificates(told.ca_bundle), signed_it) &&
         mounted.at("token").find(told.token + "\n") != std::string::npos;
}

TEST_CASE("however far replicas and API servers lag, every pairing works") {
  RotationOptions options{
      .dns_name = "a.b.svc", .lifetime = 30min, .settle = 3min, .token_generation = "1"};
  WallTime now = wall_now();
  SecretData secret;
  Trust registered;
  std::deque<SecretData> recent;
  std::set<std::string> certificates;
  std::set<std::string> tokens;
  for (int minute = 0; minute < 100; ++minute, now += 1min) {
    options.token_generation = minute < 10 ? "1" : "2";
    secret = rotate(secret, registered, options, now);
    registered = trust_for(secret);
    recent.push_back(secret);
    if (recent.size() > 4) {
      recent.pop_front();
    }
    for (const SecretData& told : recent) {
      for (const SecretData& mounted : recent) {
        REQUIRE(works(trust_for(told), mounted, now));
      }
    }
    certificates.insert(secret["tls.crt"]);
    tokens.insert(registered.token);
  }
  CHECK(certificates.size() == 5);
  CHECK(read_certificates(registered.ca_bundle).size() <= 2);
  CHECK(tokens.size() == 3);  // the first, the second generation, and the one an hour after that
  CHECK(secret["token"] == registered.token + "\n");
}

TEST_CASE("the keeper's edge cases") {
  const RotationOptions options{.dns_name = "a.b.svc", .token_generation = ""};
  const WallTime now = wall_now();
  const SecretData secret = rotate({}, {}, options, now);
  const Trust registered = trust_for(secret);

  SECTION("nothing is written while nothing is due") {
    CHECK(rotate(secret, registered, options, now + 59min) == secret);
  }
  SECTION("a deleted Secret does not lock out the replicas that still run") {
    CHECK(works(trust_for(rotate({}, registered, options, now)), secret, now));
  }
  SECTION("a Secret from a backup does not bring its token back") {
    const SecretData later = rotate({}, {}, {.dns_name = "", .token_generation = ""}, now + 2h);
    const SecretData restored = rotate(secret, trust_for(later), options, now + 2h);
    CHECK(trust_for(restored).token == trust_for(later).token);
    CHECK(restored.at("token").find(registered.token) == std::string::npos);
  }
  SECTION("a registration from a backup does not bring its token back") {
    CHECK(rotate(secret, {registered.ca_bundle, "retired"}, options, now) == secret);
  }
  SECTION("a new certificate waits until its CA is registered") {
    SecretData waiting = secret;
    for (int day = 300; day < 310; ++day) {
      waiting = rotate(waiting, registered, options, now + std::chrono::days(day));
    }
    CHECK(waiting.at("tls.crt") == secret.at("tls.crt"));
    CHECK(waiting.contains("next.crt"));
  }
  SECTION("an expired certificate is replaced at once") {
    const WallTime late = now + std::chrono::days(400);
    const SecretData renewed = rotate(secret, registered, options, late);
    CHECK(works(trust_for(renewed), renewed, late));
  }
}

TEST_CASE("a token that a failed call showed stops working soon after the server is back") {
  const RotationOptions options{.dns_name = "", .token_generation = ""};
  // The second outage spans the switch to the token that the first one called for.
  const auto outages = GENERATE(std::set{3, 4, 5}, std::set{3, 8, 9, 10, 11, 12});
  WallTime now = wall_now();
  SecretData secret;
  std::set<std::string> shown;
  for (int minute = 0; minute <= *outages.rbegin() + 18; ++minute, now += 1min) {
    const bool down = outages.contains(minute);
    secret =
        rotate(secret, trust_for(secret), options, now, down ? Exposure::Ongoing : Exposure::None);
    if (down) {
      shown.insert(trust_for(secret).token);
    }
  }
  CHECK(secret["token"] == trust_for(secret).token + "\n");
  CHECK_FALSE(shown.contains(trust_for(secret).token));
}

TEST_CASE("a token of unknown age is replaced, and works until then") {
  const RotationOptions options{.dns_name = "", .token_generation = "1"};
  const SecretData stored{{"token", "old\n"}, {"token.active", "old"}, {"token.generation", "1"}};
  const SecretData next = rotate(stored, trust_for(stored), options, wall_now());
  CHECK(trust_for(next).token == "old");
  CHECK(next.at("token").substr(token_length) == "\nold\n");
}

}  // namespace
}  // namespace portcullis
