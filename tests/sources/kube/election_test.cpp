#include "sources/kube/election.hpp"

#include <catch2/catch.hpp>

namespace portcullis {
namespace {

using namespace std::chrono_literals;
using Holder = Leadership::Holder;
using Move = Election::Move;

const Clock::time_point start{1h};

TEST_CASE("a free Lease is claimed, and renewing it in time is no change of holder") {
  Election election("me:1", start);
  REQUIRE(election.on_read({}, start) == Move::Claim);
  election.on_claimed(start, start + 1s);
  REQUIRE(election.on_read({"1", "me:1"}, start + 2s) == Move::Claim);
  election.on_claimed(start + 2s, start + 3s);
  CHECK(election.leadership().holder == Holder::Self);
  CHECK(election.leadership().since == start + 1s);
  CHECK(election.leadership().valid_until == start + 2s + Election::validity);

  election.on_claimed(start + 20s, start + 21s);
  CHECK(election.leadership().since == start + 21s);
}

TEST_CASE("another's hold lasts until it has been seen not to change") {
  Election election("me:1", start);
  CHECK(election.on_read({"1", "other:1", "key"}, start) == Move::Follow);
  CHECK(election.leadership().address == "other:1");
  CHECK(election.on_read({"2", "other:1"}, start + 7s) == Move::Follow);
  SECTION("it hangs") {
    CHECK(election.on_read({"2", "other:1"}, start + 14s) == Move::Follow);
    CHECK(election.on_read({"2", "other:1"}, start + 15s) == Move::Claim);
  }
  SECTION("it releases the Lease") {
    CHECK(election.on_read({"3", ""}, start + 8s) == Move::Claim);
  }
  SECTION("the Lease is deleted") {
    CHECK(election.on_read({}, start + 8s) == Move::Follow);
    CHECK(election.on_read({}, start + 16s) == Move::Claim);
  }
}

TEST_CASE("a replica that has resigned only follows") {
  Election election("me:1", start);
  election.on_claimed(start, start);
  CHECK(election.resign(start + 1s));
  election.on_claimed(start + 1s, start + 2s);
  CHECK(election.leadership().holder == Holder::Nobody);
  CHECK(election.on_read({"2", ""}, start + 1min) == Move::Follow);
}

TEST_CASE("a replica that cannot judge neither takes the Lease nor keeps it") {
  Election election("me:1", start);
  CHECK(election.on_read({}, start, false) == Move::Follow);
  REQUIRE(election.on_read({}, start, true) == Move::Claim);
  election.on_claimed(start, start);
  CHECK(election.on_read({"1", "me:1"}, start + 2s, false) == Move::Claim);
  CHECK(election.on_read({"2", "me:1"}, start + 4s, false) == Move::Release);
  CHECK(election.leadership().holder == Holder::Nobody);
}

TEST_CASE("a holder is unreachable from its first failure until it answers") {
  Election election("me:1", start);
  election.on_read({"1", "other:1"}, start);
  CHECK_FALSE(election.on_relay("earlier:1", false, start));
  CHECK(election.on_relay("other:1", false, start + 1s));
  CHECK_FALSE(election.on_relay("other:1", false, start + 2s));
  CHECK(election.leadership().unreachable_since == start + 1s);
  CHECK(election.on_relay("other:1", true, start + 3s));
  CHECK(election.leadership().unreachable_since == Clock::time_point::max());
}

}  // namespace
}  // namespace portcullis
