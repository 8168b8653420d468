#include "rbac/reach.hpp"

#include <fmt/format.h>

#include <catch2/catch.hpp>
// After Catch2, which it needs.
#include <rapidcheck/catch.h>

#include <array>
#include <map>
#include <random>
#include <set>

#include "policies/scenario.hpp"
#include "rbac/access_map.hpp"
#include "rbac/new_routes.hpp"
#include "rbac/pending_views.hpp"
#include "rbac/route_text.hpp"

namespace portcullis::test {
namespace {

constexpr std::array<std::string_view, 3> scopes{"", "a", "b"};
constexpr std::array<std::string_view, 2> namespaces{"a", "b"};
constexpr auto everyone = std::to_array<Subject>({
    {false, "ann"},
    {false, "bob"},
    {true, "ops"},
    {false, "system:serviceaccount:a:x"},
    {false, "system:serviceaccount:a:y"},
    {false, "system:serviceaccount:b:x"},
    {true, "system:serviceaccounts:b"},
});

/// Small clusters in which halves, names, aggregation and routes of several steps are all common.
class Generator {
 public:
  explicit Generator(unsigned seed) : random_(seed) {}

  StoredObject object() {
    const auto ns = pick<std::string>({"", "", "a/", "a/", "b/"});
    if (random_() % 5 < 2) {
      const bool aggregates = ns.empty() && random_() % 6 == 0;
      return stored(role(
          ns + role_name(), aggregates ? "" : some_rule() + some_rule(),
          aggregates ? "aggregationRule: {clusterRoleSelectors: [{matchLabels: {in: it}}]}" : "",
          ns.empty() && random_() % 3 == 0 ? "in: it" : ""));
    }
    const Subject& subject = everyone.at(random_() % everyone.size());
    const std::string name(subject.name);
    const std::string to = random_() % 12 == 0 ? "cluster-admin" : role_name();
    return stored(binding(fmt::format("{}b{}", ns, random_() % 5),
                          !ns.empty() && random_() % 2 == 0 ? "Role/" + role_name() : to,
                          subject.is_group ? group(name) : user(name)));
  }

  RbacStore cluster() {
    RbacStore store;
    store.put(stored(role("cluster-admin", rule("*", "*", "*"))));
    for (int i = 0; i < 30; ++i) {
      store.put(object());
    }
    return store;
  }

 private:
  template <typename T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[random_() % choices.size()];
  }

  std::string role_name() { return pick<std::string>({"r", "s", "t"}); }

  std::string some_rule() {
    const std::string rbac(rbac_group);
    const auto named = [](const std::string& rule, const std::string& name) {
      return fmt::format("{}  resourceNames: [{}]\n", rule, quote(name));
    };
    const auto account = pick<std::string>({"x", "y"});
    const auto roles = pick<std::string>({"roles", "clusterroles"});
    return pick({rule("", "configmaps", "get"), rule("", "configmaps", "list"),
                 rule("", "pods", "create"), named(rule("", "pods", "create"), "p"),
                 rule("", "pods", "patch"), rule("", "secrets", "create"),
                 rule("", "secrets", "list"), named(rule("", "*/token", "create"), account),
                 named(rule("", "serviceaccounts", "impersonate"), account),
                 named(rule("", "users", "impersonate"), "bob"),
                 named(rule("", "groups", "impersonate"), "ops"),
                 rule(rbac, "rolebindings", "create"), rule(rbac, "rolebindings", "create"),
                 rule(rbac, "clusterrolebindings", "create"), rule(rbac, "roles", "bind"),
                 named(rule(rbac, roles, "bind"), role_name()),
                 named(rule(rbac, roles, "escalate update"), role_name())});
  }

  std::mt19937 random_;
};

std::vector<StoredObject> everything_in(const RbacStore& store) {
  std::vector<StoredObject> objects;
  for (const Kind kind :
       {Kind::Role, Kind::ClusterRole, Kind::RoleBinding, Kind::ClusterRoleBinding}) {
    std::ranges::copy(store.list(kind), std::back_inserter(objects));
  }
  return objects;
}

/// Who is cluster-admin, by asking one permission at a time with no index, until nothing changes.
class NaiveSearch {
 public:
  explicit NaiveSearch(const RbacStore& store) : objects_(everything_in(store)) {
    for (std::size_t known = 1; known != administrators_.size();) {
      known = administrators_.size();
      for (const Subject& subject : everyone) {
        if (becomes_admin(subject)) {
          administrators_.insert(subject.name);
        }
      }
    }
  }

  [[nodiscard]] bool is_admin(std::string_view name) const {
    return administrators_.contains(name);
  }

 private:
  /// A role, and "" for cluster-wide, a namespace, or "*" for each namespace.
  using Bound = std::pair<const Role*, std::string_view>;

  static bool allows(const Role& role, std::string_view verb, std::string_view resource,
                     std::string_view name) {
    // The generator gives each resource in one API group only.
    const std::string_view listed = resource == "serviceaccounts/token" ? "*/token" : resource;
    return std::ranges::any_of(role.rules, [&](const Rule& rule) {
      return rule.verbs[0] == "*" ||
             (contains(rule.verbs, verb) && rule.resources[0] == listed &&
              (rule.resource_names.empty() || rule.resource_names[0] == name));
    });
  }

  [[nodiscard]] bool can(std::string_view ns, std::string_view verb, std::string_view resource,
                         std::string_view name = {}) const {
    const auto is_allowing_source = [&](const StoredObject& each) {
      return each.role && !each.role->labels.empty() && allows(*each.role, verb, resource, name);
    };
    return std::ranges::any_of(bound_, [&](const Bound& bound) {
      const auto& [role, scope] = bound;
      return (scope.empty() || scope == ns || (scope == "*" && !ns.empty())) &&
             (role->aggregates.empty() ? allows(*role, verb, resource, name)
                                       : std::ranges::any_of(objects_, is_allowing_source));
    });
  }

  void bind_what_it_can() {
    for (std::size_t known = 0; known != bound_.size();) {
      known = bound_.size();
      for (const StoredObject& each : objects_) {
        const ObjectRef ref = each.ref();
        const std::string_view resource = info(ref.kind).resource;
        for (const std::string_view ns : {"", "*", "a", "b"}) {
          if (each.role && (ref.ns.empty() || ref.ns == ns) &&
              can(ns, "bind", resource, ref.name) &&
              can(ns, "create", ns.empty() ? "clusterrolebindings" : "rolebindings")) {
            bound_.emplace(each.role.get(), ns);
          }
        }
      }
    }
  }

  /// In "*", that is any account of any namespace, kube-system's among them.
  [[nodiscard]] bool takes_accounts_of(std::string_view ns) const {
    const bool escalates = std::ranges::any_of(bound_, [&](const Bound& bound) {
      const ObjectRef role = bound.first->ref();
      return bound.second == ns && can(role.ns, "escalate", info(role.kind).resource, role.name);
    });
    return escalates || can(ns, "create", "pods") ||
           (can(ns, "create", "pods", "p") && can(ns, "patch", "pods", "p")) ||
           (can(ns, "create", "secrets") && can(ns, "list", "secrets"));
  }

  bool becomes_admin(const Subject& subject) {
    bound_.clear();
    for (const StoredObject& each : objects_) {
      const auto is_named = [&](const Subject& named) { return includes(named, subject); };
      if (each.binding && std::ranges::any_of(each.binding->subjects, is_named)) {
        const auto role = std::ranges::find(objects_, each.binding->role, &StoredObject::ref);
        if (role != objects_.end()) {
          bound_.emplace(role->role.get(), each.binding->meta.ns);
        }
      }
    }
    bind_what_it_can();
    const auto impersonates_account = [&](std::string_view ns) {
      return can(ns, "impersonate", "serviceaccounts", "x") ||
             can(ns, "impersonate", "serviceaccounts", "y");
    };
    const bool impersonates_bob = can("", "impersonate", "users", "bob");
    if (takes_accounts_of("") || takes_accounts_of("*") || (impersonates_bob && is_admin("bob")) ||
        (can("", "impersonate", "groups", "ops") && is_admin("ops") &&
         (impersonates_bob || std::ranges::any_of(namespaces, impersonates_account)))) {
      return true;
    }
    for (const std::string_view ns : namespaces) {
      for (const std::string_view name : {"x", "y"}) {
        if ((is_admin(fmt::format("system:serviceaccount:{}:{}", ns, name)) ||
             is_admin(fmt::format("system:serviceaccounts:{}", ns))) &&
            (takes_accounts_of(ns) || can(ns, "create", "serviceaccounts/token", name) ||
             can(ns, "impersonate", "serviceaccounts", name))) {
          return true;
        }
      }
    }
    return false;
  }

  std::vector<StoredObject> objects_;
  std::set<Bound> bound_;
  std::set<std::string_view> administrators_;
};

/// What the look-ups for reach answer, in a form that can be compared.
std::map<std::string, std::set<ObjectRef>> look_ups(const Rbac& rbac) {
  std::map<std::string, std::set<ObjectRef>> answers;
  const auto note = [&](const std::string& question, const auto& objects) {
    for (const auto* each : objects) {
      answers[question].insert(each->ref());
    }
  };
  for (const Subject& subject : everyone) {
    note(fmt::format("naming {}", subject.name), rbac.bindings_naming(subject));
    note(fmt::format("at {}", subject.name),
         rbac.roles_aimed_at({Kind::Other, "", short_name(subject)}));
  }
  for (const std::string_view ns : scopes) {
    note(fmt::format("in {}", ns), rbac.bindings_in(ns));
    note(fmt::format("roles in {}", ns), rbac.roles_in(ns));
    note(fmt::format("leaving {}", ns), rbac.bindings_leaving(ns));
    note(fmt::format("at the roles of {}", ns), rbac.roles_aimed_at({Kind::Role, ns, ""}));
  }
  for (const std::string_view name : {"r", "s", "t"}) {
    note(fmt::format("at role {}", name), rbac.roles_aimed_at({Kind::ClusterRole, "", name}));
  }
  return answers;
}

unsigned any_seed() {
  return *rc::gen::noShrink(rc::gen::resize(100, rc::gen::arbitrary<unsigned>()));
}

TEST_CASE("the indexes for reach") {
  rc::prop("are the same after any changes as when built from scratch, and in every view", [] {
    Generator generate(any_seed());
    RbacStore store = generate.cluster();
    for (int i = 0; i < 8; ++i) {
      store.erase(generate.object().ref());
    }
    const StoredObject written = generate.object();
    RbacStore pending;
    pending.put(written);
    RbacStore changed = store;
    changed.put(written);
    RbacStore scratch;
    for (const StoredObject& each : everything_in(changed)) {
      scratch.put(each);
    }
    RC_ASSERT(look_ups(changed) == look_ups(scratch));
    // This view tests the written object itself, with no index.
    RC_ASSERT(look_ups(RbacWith(store, written.ref(), written.view())) == look_ups(scratch));
    changed.erase(written.ref());
    RC_ASSERT(look_ups(RbacAtLeast(store, {&pending, 1})) == look_ups(changed));
    RC_ASSERT(look_ups(RbacAtMost(changed, {&pending, 1})) == look_ups(scratch));
  });
}

TEST_CASE("reach agrees with a naive search") {
  rc::prop("for one subject, for the whole cluster, and for each write", [] {
    Generator generate(any_seed());
    const RbacStore before = generate.cluster();
    const NaiveSearch was(before);
    const AccessMap map(before, AccessMap::Steps::Certain);
    const auto answers = map.administrators();
    Reach reach(before);
    for (const Subject& subject : everyone) {
      RC_ASSERT(reach.route_to_admin(subject).has_value() == was.is_admin(subject.name));
      const bool is_listed = std::ranges::find(answers, subject, &Answer::subject) != answers.end();
      RC_ASSERT(is_listed ==
                (was.is_admin(subject.name) && !before.bindings_naming(subject).empty()));
    }

    for (int i = 0; i < 3; ++i) {
      const StoredObject written = generate.object();
      RbacStore after = before;
      after.put(written);
      const NaiveSearch is(after);
      const Review review{.target = written.ref(),
                          .authorized = true,
                          .object = written.view(),
                          .old = before.find(written.ref()).view()};
      const Change change(before, before, review);
      // With everyone else an administrator, the search has to pass through them.
      for (const Subject& unlisted : std::span(everyone).first(3)) {
        NewRoutes routes(review, change);
        const auto opened =
            routes.to_admin([&](const Subject& each) { return each == unlisted; }, false, 1);
        RC_ASSERT(!opened.empty() == (is.is_admin(unlisted.name) && !was.is_admin(unlisted.name)));
      }
    }
  });
}

}  // namespace
}  // namespace portcullis::test
