#include "admission/pending_writes.hpp"

#include <catch2/catch.hpp>

#include "admission/simulation.hpp"

namespace portcullis::test {
namespace {

/// How many writes are entered before one finds no room.
std::size_t fill(PendingWrites& pending, const std::string& name, bool one_object) {
  const User requester{.name = name};
  for (std::size_t count = 0;; ++count) {
    const std::string number = name + std::to_string(count);
    const StoredObject object = stored(role(one_object ? "r" : number, rule("", number, "get")));
    PendingWrites::Turn turn(
        pending, {.target = object.ref(), .user = &requester, .object = object.view()}, true);
    if (turn.found_no_room()) {
      return count;
    }
    turn.admit({});
  }
}

TEST_CASE("one requester cannot take all the room, and gets it back when its writes expire") {
  PendingWrites pending(std::size_t{100} * 1024);
  const std::size_t first = fill(pending, "system:serviceaccount:a:one", false);
  CHECK((first > 30 && first < 50));
  CHECK(fill(pending, "system:serviceaccount:a:two", false) == 0);
  CHECK(fill(pending, "ann", false) > first / 3);
  pending.expire(Clock::time_point() + PendingWrites::longest_write);
  CHECK(pending.size() == 0);
  CHECK(fill(pending, "system:serviceaccount:a:one", false) == first);
}

TEST_CASE("nor all the versions of one object") {
  PendingWrites pending;
  CHECK(fill(pending, "ann", true) == PendingWrites::most_versions_per_requester);
  CHECK(fill(pending, "bob", true) == PendingWrites::most_versions_per_requester);
}

TEST_CASE("a write is not mistaken for an earlier object of its name") {
  Simulation world;
  const std::string object = role("r", rule("", "pods", "get"));
  world.store(stored(object));
  world.remove({Kind::ClusterRole, "", "r"});
  REQUIRE(world.write(object) == "allowed");
  world.deliver(Kind::ClusterRole);
  world.deliver(Kind::ClusterRole);
  CHECK(world.pending.size() == 1);
  world.deliver(Kind::ClusterRole);
  CHECK(world.pending.size() == 0);
}

}  // namespace
}  // namespace portcullis::test
