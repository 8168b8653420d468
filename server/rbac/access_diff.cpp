#include "rbac/access_diff.hpp"

#include <boost/unordered/unordered_flat_set.hpp>
#include <map>

#include "portcullis/danger.hpp"
#include "rbac/granted_rules.hpp"

namespace portcullis {
namespace {

using Changes = std::map<std::tuple<bool, std::string_view, std::string_view>, AccessChange>;

/// Notes what subjects hold in `to` and not in `from`. Swapping the two turns gains into losses.
void note_gains(const Rbac& from, const Rbac& to, RuleList AccessChange::* rules,
                std::vector<ObjectRef> AccessChange::* unknown, Changes& changes) {
  Reach reach(from);
  boost::unordered_flat_map<const Role*, bool> is_unchanged;
  const auto has_same_rules = [&](const Role* role) {
    const auto [known, is_new] = is_unchanged.emplace(role, false);
    if (const Role* const old = is_new ? from.role(role->ref()) : nullptr) {
      known->second = std::ranges::equal(old->rules, role->rules);
    }
    return known->second;
  };
  auto scopes = to.namespaces();
  scopes.emplace_back();
  for (const std::string_view ns : scopes) {
    auto holders = holders_of(to.bindings_in(ns));
    sort(holders);
    for (const auto& [binding, subject] : holders) {
      const Role* const role = to.role(binding->role);
      const auto held = holdings(from, reach.user_of(*subject), ns);
      const bool was_bound = std::ranges::any_of(
          held, [&](const Holding& each) { return each.binding->role == binding->role; });
      if (was_bound && (role == nullptr || has_same_rules(role))) {
        continue;
      }
      AccessChange& change =
          changes.try_emplace({subject->is_group, subject->name, ns}, AccessChange{*subject, ns})
              .first->second;
      if (role == nullptr) {
        (change.*unknown).push_back(binding->role);
      } else {
        (change.*rules).add(stored_permissions(held).missing(granted_by(*binding, *role)));
      }
    }
  }
}

/// The administrators of `map` who are none in `other`.
std::vector<Answer> only_in(const AccessMap& map, const AccessMap& other, const Rbac& other_rbac) {
  boost::unordered_flat_set<Target> known;
  for (const Answer& answer : other.administrators()) {
    known.insert(Target::of(answer.subject));
  }
  auto answers = map.administrators();
  Reach reach(other_rbac);
  // The other map lists only those whom a binding names.
  std::erase_if(answers, [&](const Answer& answer) {
    return known.contains(Target::of(answer.subject)) || reach.route_to_admin(answer.subject);
  });
  return answers;
}

}  // namespace

AccessDiff::AccessDiff(const Rbac& before, const Rbac& after)
    : after_(after),
      old_map_(before, AccessMap::Steps::Certain),
      new_map_(after, AccessMap::Steps::Certain),
      promoted_(only_in(new_map_, old_map_, before)),
      demoted_(only_in(old_map_, new_map_, after)) {
  Changes changes;
  note_gains(before, after, &AccessChange::gained, &AccessChange::unknown_gained, changes);
  note_gains(after, before, &AccessChange::lost, &AccessChange::unknown_lost, changes);
  for (auto& [key, change] : changes) {
    change.gained = compact(change.gained);
    change.lost = compact(change.lost);
    change.dangers = dangers_in(change.gained);
    if (!change.gained.empty() || !change.lost.empty() || !change.unknown_gained.empty() ||
        !change.unknown_lost.empty()) {
      changes_.push_back(std::move(change));
    }
  }
  std::ranges::stable_partition(changes_,
                                [](const AccessChange& each) { return !each.dangers.empty(); });
}

}  // namespace portcullis
