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
  const auto gives_nothing_new = [&](const Role* role) {
    const Role* const old = role == nullptr ? nullptr : from.role(role->ref());
    if (old == role || old == nullptr) {
      return old == role;
    }
    const auto [known, is_new] = is_unchanged.emplace(role, false);
    if (is_new) {
      known->second = std::ranges::equal(old->rules, role->rules);
    }
    return known->second;
  };
  auto scopes = to.namespaces();
  scopes.emplace_back();
  for (const std::string_view ns : scopes) {
    // A binding that both sides share gives nothing new, unless its role has changed.
    auto earlier = from.bindings_in(ns);
    std::ranges::sort(earlier);
    auto bindings = to.bindings_in(ns);
    std::erase_if(bindings, [&](const Binding* binding) {
      return std::ranges::binary_search(earlier, binding) &&
             gives_nothing_new(to.role(binding->role));
    });
    auto holders = holders_of(bindings);
    sort(holders);
    for (const auto& [binding, subject] : holders) {
      const Role* const role = to.role(binding->role);
      const auto held = holdings(from, reach.user_of(*subject), ns);
      const bool was_bound = std::ranges::any_of(
          held, [&](const Holding& each) { return each.binding->role == binding->role; });
      if (was_bound && gives_nothing_new(role)) {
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

/// Those of `answers` who are no administrators in `other_rbac`, whose own are `others`.
std::vector<Answer> only_in(std::span<const Answer> answers, std::span<const Answer> others,
                            const Rbac& other_rbac) {
  boost::unordered_flat_set<Target> known(others.size());
  for (const Answer& answer : others) {
    known.insert(Target::of(answer.subject));
  }
  Reach reach(other_rbac);
  std::vector<Answer> found;
  // `others` has only those whom a binding names.
  std::ranges::copy_if(answers, std::back_inserter(found), [&](const Answer& answer) {
    return !known.contains(Target::of(answer.subject)) && !reach.route_to_admin(answer.subject);
  });
  return found;
}

}  // namespace

AccessDiff::AccessDiff(const Rbac& before, const Rbac& after)
    : after_(after),
      old_map_(before, AccessMap::Steps::Certain),
      new_map_(after, AccessMap::Steps::Certain) {
  const std::vector<Answer> old_administrators = old_map_.administrators();
  const std::vector<Answer> new_administrators = new_map_.administrators();
  promoted_ = only_in(new_administrators, old_administrators, before);
  demoted_ = only_in(old_administrators, new_administrators, after);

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
