#include "admission/admission.hpp"

#include <catch2/catch.hpp>

#include "admission/simulation.hpp"

namespace portcullis::test {
namespace {

using namespace std::chrono_literals;
using Holder = Leadership::Holder;

const std::string pods = rule("", "pods", "get");
const std::string secrets = rule("", "secrets", "get");
const std::string exposing = binding("b", "r", group("system:authenticated"));

TEST_CASE("a harmless write asks nothing, and is pending until the watch shows it") {
  Simulation world;
  const Clock::time_point start = world.now;
  CHECK(world.write(role("r", secrets)) == "allowed");
  CHECK(world.write(binding("b", "r", user("ann"))) == "allowed");
  CHECK(world.write(binding("c", "missing", user("ann"))) == "allowed");
  CHECK((world.asked.empty() && world.now == start));
  CHECK(world.pending.size() == 3);
  world.catch_up();
  CHECK(world.pending.size() == 0);
}

TEST_CASE("a denial reads only its witnesses again, and leaves nothing behind") {
  Simulation world;
  world.install({role("r", secrets), role("other", secrets)});
  SECTION("the API server agrees") {
    CHECK(world.write(exposing) == "denied");
    REQUIRE(world.asked.size() == 1);
    CHECK(world.asked[0].reads == std::set{ObjectName({Kind::ClusterRole, "", "r"})});
    CHECK(world.pending.size() == 0);
  }
  SECTION("the cache is behind") {
    world.store(stored(role("r", pods)));
    CHECK(world.write(exposing) == "allowed");
  }
  SECTION("it does not answer") {
    world.api_server_answers = false;
    const Deadline deadline = world.now + Simulation::time_to_answer;
    CHECK(world.write(exposing) == "refused: unconfirmed");
    CHECK(world.now == deadline);
  }
}

TEST_CASE("a role that was stored unseen does not slip past its binding") {
  Simulation world;
  world.store(stored(role("r", secrets)));
  world.api_server_answers = GENERATE(true, false);
  CHECK(world.write(exposing) == (world.api_server_answers ? "denied" : "refused: unconfirmed"));
}

TEST_CASE("an escalation takes access reviews and no list") {
  Simulation world;
  const std::string escalating = role("a/r", pods);
  SECTION("the API server agrees") {
    CHECK(world.write(escalating, "ann") == "denied");
    REQUIRE(world.asked.size() == 1);
    CHECK((world.asked[0].reads.empty() && world.asked[0].access_reviews.size() == 2));
  }
  SECTION("it knows of a binding, and then a role, that the cache lacks") {
    world.store(stored(role("reader", pods)));
    world.store(stored(binding("a/b", "reader", user("ann"))));
    world.authorizer = [](const std::string& review) {
      return review.find("pods") != std::string::npos;
    };
    CHECK(world.write(escalating, "ann") == "allowed");
  }
  SECTION("the binding is pending, and the authorizer has not seen it either") {
    world.install({role("reader", pods)});
    CHECK(world.write(binding("a/b", "reader", user("ann"))) == "allowed");
    CHECK(world.write(escalating, "ann") == "allowed");
  }
  SECTION("a binding that was admitted and never stored lets nothing pass") {
    world.install({role("reader", pods)});
    CHECK(world.finish(*world.start(binding("a/b", "reader", user("ann")))) == "allowed");
    CHECK(world.write(escalating, "ann") == "denied");
  }
  SECTION("unconfirmed, it is left to the API server, and still takes its place in the order") {
    world.api_server_answers = false;
    CHECK(world.write(escalating, "ann") == "allowed: unconfirmed");
    CHECK(world.pending.size() == 1);
  }
}

TEST_CASE("of two writes that are forbidden together, the second waits for the first") {
  Simulation world;
  const std::array pair{role("r", secrets), exposing};
  const std::size_t first = GENERATE(0U, 1U);
  const auto earlier = world.start(pair.at(first));
  REQUIRE(world.finish(*earlier) == "allowed");
  const std::string& later = pair.at(1 - first);
  SECTION("it is stored") {
    world.commit(*earlier);
    world.watch_works = GENERATE(true, false);
    CHECK(world.write(later) == "denied");
  }
  SECTION("it is never stored") {
    CHECK(world.write(later) == "refused: conflict");
    world.now += PendingWrites::longest_write;
    CHECK(world.write(later) == "allowed");
  }
  SECTION("time alone does not show that, while the watch is silent") {
    world.commit(*earlier);
    world.watch_works = world.api_server_answers = false;
    world.now += 10min;
    CHECK(world.write(later) == "refused: conflict");
  }
}

TEST_CASE("a path that only the cache still has excuses no new one") {
  const auto selecting = [](const std::string& selectors) {
    return "aggregationRule: {clusterRoleSelectors: [" + selectors + "]}";
  };
  const std::string via_middle = "{matchLabels: {middle: z}}";
  const std::string direct = "{matchLabels: {source: z}}";
  Simulation world;
  world.install({role("r", "", selecting(via_middle)),
                 role("middle", "", selecting(direct), "middle: z"),
                 role("source", secrets, "", "source: z")});
  world.watch_works = false;
  world.remove({Kind::ClusterRole, "", "middle"});
  CHECK(world.write(exposing) == "allowed");
  CHECK(world.write(role("r", "", selecting(via_middle + ", " + direct))) == "denied");
}

TEST_CASE("a dry run, and a write under maxMode: warn, leave nothing behind") {
  Simulation world;
  CHECK(world.finish(*world.start(role("r", secrets), "", {}, true)) == "allowed");
  Simulation warning("maxMode: warn");
  warning.cache.freshness.interrupted = true;
  warning.watch_works = warning.api_server_answers = false;
  CHECK(warning.write(role("r", secrets)) == "allowed");
  CHECK(warning.write(exposing) == "allowed");
  CHECK(world.pending.size() + warning.pending.size() == 0);
}

TEST_CASE("two revocations may not together break a contract") {
  Simulation world(
      "policies: {required-permissions: {contracts: [{name: c, subject: ann, needs: "
      "[{apiGroups: [''], resources: [pods], verbs: [get]}]}]}}");
  world.install({role("one", pods), role("two", pods), binding("one", "one", user("ann")),
                 binding("two", "two", user("ann"))});
  CHECK(world.write(role("one", "")) == "allowed");
  CHECK(world.write(role("two", "")) == "denied");
}

TEST_CASE("after a lost watch only what takes access away is judged at once") {
  Simulation world;
  world.install({role("r", pods + secrets)});
  world.cache.freshness.interrupted = true;
  SECTION("the watch comes back") { CHECK(world.write(role("new", pods)) == "allowed"); }
  SECTION("it does not") {
    world.watch_works = false;
    const Clock::time_point start = world.now;
    CHECK(world.write(role("r", pods)) == "allowed");
    CHECK(world.now == start);
    CHECK(world.write(role("new", pods)) == "refused: not_ready");
  }
  SECTION("Portcullis has lost its rights, which an administrator must be able to restore") {
    world.watch_works = world.api_server_answers = false;
    world.cache.freshness.forbidden = true;
    CHECK(world.write(binding("portcullis", "r", user("portcullis"))) == "allowed");
    CHECK(world.write(exposing) == "denied");
    CHECK(world.write(role("a/new", ""), "ann") == "refused: not_ready");
  }
}

TEST_CASE("a new holder catches up with what the last one admitted") {
  Simulation world;
  world.install({role("r", pods)});
  world.store(stored(role("r", secrets)));
  world.now += 1s;
  world.leader.since = world.now;
  CHECK(world.write(exposing) == "denied");
}

TEST_CASE("a follower relays, and decides alone only once it has caught up") {
  Simulation world;
  world.install({role("r", pods)});
  world.now += 1min;
  world.leader = {.holder = Holder::Other, .address = "holder:8443"};
  const auto write = world.start(exposing);
  REQUIRE(std::holds_alternative<Admission::Relay>(world.step(*write)));
  CHECK(world.pending.size() == 0);

  world.store(stored(role("r", secrets)));
  write->admission->on_relay_failed(world.now, true);
  CHECK(world.finish(*write) == "denied");
  CHECK(write->admission->decided_alone());

  CHECK(std::holds_alternative<Admission::Decline>(
      world.step(*world.start(exposing, "", {.relayed = true}))));
}

struct Broken final : Policy {
  void evaluate(const Review& /*review*/, const Facts& /*facts*/,
                Findings& /*findings*/) const override {
    throw std::runtime_error("boom");
  }
};

TEST_CASE("a policy that fails refuses once, with nothing to confirm") {
  Simulation world(
      "", {{.name = "broken", .summary = "", .kinds = role_kinds, .make = make_policy<Broken>}});
  world.api_server_answers = false;
  world.install({role("old", pods + secrets)});
  CHECK(world.write(role("r", pods)) == "refused: failed");
  CHECK(world.write(role("old", pods)) == "allowed: failed");
  CHECK(world.asked.empty());
}

struct NeedsImage final : Policy {
  void evaluate(const Review& /*review*/, const Facts& facts, Findings& findings) const override {
    if (const auto image = facts.images.find({.image = "i"}); !image->failure.empty()) {
      findings.push_back({.message = image->failure, .transient = image->transient});
    }
  }
};

TEST_CASE("an image that does not come in time is a refusal to retry") {
  Simulation world(
      "", {{.name = "image", .summary = "", .kinds = role_kinds, .make = make_policy<NeedsImage>}});
  const auto write = world.start(role("r", pods));
  REQUIRE(std::holds_alternative<Admission::FetchImage>(world.step(*write)));
  SECTION("it comes") {
    write->admission->on_image(std::make_shared<const ImageFacts>());
    CHECK(world.finish(*write) == "allowed");
  }
  SECTION("it does not") {
    world.now += Simulation::time_to_answer;
    CHECK(world.finish(*write) == "refused: timed_out");
    CHECK(write->verdict().decisions.at(0).finding.transient);
  }
}

}  // namespace
}  // namespace portcullis::test
