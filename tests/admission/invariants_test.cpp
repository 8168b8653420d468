// What the gate promises, over random writes and faults.
#include <catch2/catch.hpp>
#include <random>

#include "admission/evaluator.hpp"
#include "admission/simulation.hpp"

namespace portcullis::test {
namespace {

using namespace std::chrono_literals;

const std::string config =
    "policies: {forbidden-grants: {rules: [{name: no-exec, namespaces: [team], clusterWide: false, "
    "grants: [{apiGroups: [''], resources: [pods/exec], verbs: [create]}]}]}}";

/// Few names, so that writes often meet.
class Writes {
 public:
  explicit Writes(unsigned seed) : random_(seed) {}

  std::size_t below(std::size_t limit) { return random_() % limit; }

  std::string next() {
    const std::string name = one_of({"a", "b", "c"});
    const std::string rules = one_of(
        {"", rule("", "pods", "get"), rule("", "secrets", "get"), rule("", "pods/exec", "create")});
    if (below(5) < 2) {
      // A binding's role cannot change, so its name says which that is.
      const bool to_role = below(4) == 0;
      return binding((to_role ? "team/own-" : one_of({"", "team/"})) + name,
                     (to_role ? "Role/" : "") + name,
                     one_of({"", user("ann"), group("system:authenticated")}));
    }
    if (below(5) == 0) {
      return role("team/" + name, rules);
    }
    const std::string selector =
        one_of({"", "", "{matchLabels: {x: z}}", "{matchLabels: {w: z}}",
                "{matchLabels: {x: z}, matchExpressions: [{key: w, operator: DoesNotExist}]}"});
    return role(
        name, rules,
        selector.empty() ? "" : "aggregationRule: {clusterRoleSelectors: [" + selector + "]}",
        one_of({"", "x: z", "w: z", "x: z, w: z",
                "rbac.authorization.k8s.io/aggregate-to-view: 'true'"}));
  }

 private:
  std::string one_of(const std::vector<std::string>& choices) {
    return choices[below(choices.size())];
  }

  std::mt19937 random_;
};

std::vector<StoredObject> all_objects(const RbacStore& rbac) {
  std::vector<StoredObject> objects;
  for (const KindInfo& kind : all_kinds().first(4)) {
    std::ranges::move(rbac.list(kind.kind), std::back_inserter(objects));
  }
  return objects;
}

/// The objects that an audit would deny.
std::set<std::string> audit(Simulation& world, const RbacStore& rbac) {
  Snapshot snapshot = world.cache;
  snapshot.rbac = rbac;
  std::set<std::string> denied;
  for (const StoredObject& object : all_objects(rbac)) {
    if (!Evaluator{world.engine, snapshot, world}
             .by({}, {.target = object.ref(), .object = object.view()})
             .allowed()) {
      denied.insert(describe(object.ref()));
    }
  }
  return denied;
}

/// As the aggregation controller does for one role.
void aggregate(Simulation& world, const std::string& name) {
  const Role* const role = world.truth.role({Kind::ClusterRole, "", name});
  if (role == nullptr || role->aggregates.empty()) {
    return;
  }
  RuleList rules;
  for (const Role* source : world.truth.selected_by(role->aggregates.front())) {
    rules.add(source == role ? Rules() : source->rules);
  }
  Role filled = *role;
  const RuleList distinct = compact(rules);
  filled.rules = distinct;
  if (!distinct.empty() && !std::ranges::equal(distinct, role->rules)) {
    world.store(copy_of({.role = &filled}));
  }
}

const std::string view = role("view", "",
                              "aggregationRule: {clusterRoleSelectors: [{matchLabels: "
                              "{rbac.authorization.k8s.io/aggregate-to-view: 'true'}}]}");

/// Interleaves reviews, commits, watch events and faults. Returns how each review ended.
std::vector<std::string> run(Simulation& world, Writes& writes) {
  struct Request {
    std::unique_ptr<Simulation::Write> write;
    Deadline abandoned;
  };
  std::vector<Request> requests;
  std::vector<std::string> outcomes;
  for (int turn = 0; turn < 120; ++turn) {
    const std::size_t event = writes.below(20);
    if (event < 5) {
      requests.push_back({world.start(writes.next()), world.now + 34s});
    } else if (event < 15 && !requests.empty()) {
      const auto request =
          requests.begin() + static_cast<std::ptrdiff_t>(writes.below(requests.size()));
      if (!request->write->responded) {
        world.step(*request->write);
        continue;
      }
      outcomes.push_back(request->write->outcome());
      if (request->write->verdict().allowed() && world.now < request->abandoned &&
          writes.below(8) != 0) {
        world.commit(*request->write);
      }
      requests.erase(request);
    } else if (event < 17) {
      world.deliver(static_cast<Kind>(writes.below(4)));
    } else if (event == 17) {
      aggregate(world, std::array{"a", "b", "c", "view"}.at(writes.below(4)));
    } else if (event == 18) {
      world.remove(stored(writes.next()).ref());
    } else {
      world.api_server_answers = writes.below(3) != 0;
      world.watch_works = writes.below(3) != 0;
      world.cache.freshness.interrupted = writes.below(6) == 0;
      world.now += writes.below(6) == 0 ? 40s : 0s;
    }
  }
  return outcomes;
}

constexpr unsigned cases = PORTCULLIS_PROPERTY_CASES;

TEST_CASE("from a clean cluster, whatever is admitted leaves it clean") {
  std::map<std::string, unsigned> outcomes;
  for (unsigned seed = 0; seed < cases; ++seed) {
    Simulation world(config);
    world.install({view});
    Writes writes(seed);
    for (const std::string& outcome : run(world, writes)) {
      ++outcomes[outcome];
    }
    for (int round = 0; round < 12; ++round) {
      aggregate(world, std::array{"a", "b", "c", "view"}.at(static_cast<std::size_t>(round) % 4));
    }
    const std::set<std::string> denied = audit(world, world.truth);
    CAPTURE(seed, denied);
    REQUIRE(denied.empty());
  }
  for (const char* outcome :
       {"allowed", "denied", "refused: conflict", "refused: unconfirmed", "refused: not_ready"}) {
    INFO(outcome);
    CHECK(outcomes[outcome] > cases / 30);
  }
}

TEST_CASE("check denies a bundle whenever an audit after it would newly deny") {
  Simulation world(config);
  unsigned newly_denied = 0;
  for (unsigned seed = 0; seed < 5 * cases; ++seed) {
    Writes writes(seed);
    Snapshot installed = world.cache;
    for (int i = 0; i < 6; ++i) {
      installed.rbac.put(stored(writes.next()));
    }
    installed.rbac.settle();
    Snapshot bundled = installed;
    std::map<ObjectName, StoredObject> bundle;
    for (std::size_t i = writes.below(3); i < 3; ++i) {
      const StoredObject object = stored(writes.next());
      bundled.rbac.put(bundle[ObjectName(object.ref())] = object);
    }
    bundled.rbac.settle();

    if (std::ranges::includes(audit(world, installed.rbac), audit(world, bundled.rbac))) {
      continue;
    }
    ++newly_denied;
    const Evaluator check{world.engine, bundled, world, nullptr, &installed.rbac};
    INFO("seed " << seed);
    REQUIRE(std::ranges::any_of(bundle, [&](const auto& entry) {
      const StoredObject old = installed.rbac.find(entry.first.ref());
      return !check
                  .by({}, {.operation = old ? Operation::Update : Operation::Create,
                           .target = entry.first.ref(),
                           .object = entry.second.view(),
                           .old = old.view()})
                  .allowed();
    }));
  }
  CHECK(newly_denied > 2 * cases / 3);
}

}  // namespace
}  // namespace portcullis::test
