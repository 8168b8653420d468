#include "rbac/store.hpp"

#include <catch2/catch.hpp>
// After Catch2, which it needs.
#include <rapidcheck/catch.h>

#include <array>
#include <map>
#include <set>

#include "portcullis/discovery.hpp"

namespace portcullis {
namespace {

TEST_CASE("a persistent map") {
  rc::prop("acts as a map, and its copies never change", [] {
    PersistentMap<int> map;
    std::map<std::string, int> model;
    std::vector<std::pair<PersistentMap<int>, std::map<std::string, int>>> copies;
    for (int step = *rc::gen::inRange(0, 400); step >= 0; --step) {
      const std::string key = std::to_string(*rc::gen::inRange(0, 200));
      if (step % 3 == 0) {
        map.erase(key);
        model.erase(key);
      } else {
        map[key] = model[key] = step;
      }
      if (step % 40 == 0) {
        copies.emplace_back(map, model);
      }
    }
    for (const auto& [copy, expected] : copies) {
      std::map<std::string, int> content;
      copy.for_each([&](std::string_view key, int value) { content.emplace(key, value); });
      RC_ASSERT(content == expected);
      RC_ASSERT(copy.empty() == expected.empty());
      for (const auto& [key, value] : expected) {
        RC_ASSERT(*copy.find(key) == value);
      }
    }
  });
}

TEST_CASE("a set of objects") {
  rc::prop("holds each once, whichever of them came first", [] {
    // Names repeat, as those of an object's pending versions do.
    std::vector<Binding> objects(60);
    for (std::size_t i = 0; i < objects.size(); ++i) {
      objects[i].meta.name = request_verbs.at(i % 2 == 0 ? 0 : i % request_verbs.size());
    }
    ObjectSet<Binding> set;
    std::multiset<const Binding*> model;
    for (int step = *rc::gen::inRange(0, 200); step >= 0; --step) {
      const Binding& object = objects[*rc::gen::inRange<std::size_t>(0, objects.size())];
      model.erase(&object);
      if (step % 3 == 0) {
        set.erase(object);
      } else {
        set.add(object);
        model.insert(&object);
      }
    }
    std::multiset<const Binding*> members;
    set.for_each([&](const Binding* member) { members.insert(member); });
    RC_ASSERT(members == model);
    RC_ASSERT(set.empty() == model.empty());
  });
}

TEST_CASE("the indexes follow each change, and an earlier snapshot does not") {
  static constexpr std::array<Subject, 2> both{{{false, "ann"}, {true, "ops"}}};
  static constexpr std::array<std::string_view, 1> ops{"ops"};
  const ObjectRef view{Kind::ClusterRole, "", "view"};
  const auto binding = [&](std::string_view ns, std::span<const Subject> subjects) {
    return StoredObject{.binding =
                            std::make_shared<const Binding>(Binding{{ns, "b"}, view, subjects})};
  };
  RbacStore store;
  store.put(binding("a", both));
  store.put(binding("", std::span(both).last(1)));
  const RbacStore earlier = store;
  store.put(binding("a", std::span(both).last(1)));

  CHECK(earlier.bindings_of({.name = "ann"}, "a").size() == 1);
  CHECK(store.bindings_of({.name = "ann"}, "a").empty());
  CHECK(store.bindings_of({.name = "ops"}, "a").empty());
  CHECK(store.bindings_of({.name = "x", .groups = ops}, "a").size() == 2);
  CHECK(store.bindings_of({.name = "x", .groups = ops}, "b").size() == 1);

  store.replace(Kind::RoleBinding, std::nullopt, {});
  CHECK(store.bindings_to(view).size() == 1);
  CHECK(store.namespaces().empty());
  CHECK(earlier.bindings_to(view).size() == 2);
}

}  // namespace
}  // namespace portcullis
