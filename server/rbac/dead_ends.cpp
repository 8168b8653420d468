#include "rbac/dead_ends.hpp"

#include <boost/unordered/unordered_flat_set.hpp>

#include "rbac/steps.hpp"

namespace portcullis {
namespace {

/// In place of a namespace: what every account is given, wherever it is.
constexpr std::string_view both_groups;

}  // namespace

DeadEnds::Exits DeadEnds::exits_through(std::span<const Binding* const> bindings) {
  Exits exits;
  for (const Binding* binding : bindings) {
    const PowerSet powers = roles_.certain_powers_from(*binding);
    if (binding->meta.ns.empty()) {
      exits.cluster_wide |= powers;
    } else if (powers != 0) {
      exits.namespaces.push_back(binding->meta.ns);
    }
  }
  return exits;
}

const DeadEnds::Exits* DeadEnds::exits_of(std::string_view group) {
  if (group != authenticated_group.name && group != service_accounts_group.name) {
    return nullptr;
  }
  std::optional<Exits>& known = group_exits_.at(group == authenticated_group.name ? 0 : 1);
  return known ? &*known : &known.emplace(exits_through(rbac_.bindings_naming({true, group})));
}

std::optional<PowerSet> DeadEnds::cluster_wide_powers_of(std::string_view group) {
  const Exits* const exits = exits_of(group);
  return exits == nullptr ? std::nullopt : std::optional(exits->cluster_wide);
}

bool DeadEnds::has_group(std::string_view group) {
  const Exits* const exits = exits_of(group);
  if (exits == nullptr) {
    return false;
  }
  const auto gives_nothing = [](const Exits& each) {
    return each.cluster_wide == 0 && each.namespaces.empty();
  };
  return (gives_nothing(*exits) && gives_nothing(*exits_of(authenticated_group.name))) ||
         has(both_groups);
}

bool DeadEnds::has(std::string_view ns) {
  if (const bool* const known = find_in(is_dead_end_, ns)) {
    return *known;
  }
  struct Visit {
    std::string_view ns;
    std::size_t from;
  };
  boost::container::small_vector<Visit, 8> visits{{ns, 0}};
  boost::unordered_flat_set<std::string_view, TextHash> seen;
  const Exits& everyone = *exits_of(authenticated_group.name);
  const Exits& accounts = *exits_of(service_accounts_group.name);
  for (std::size_t i = 0; i < visits.size(); ++i) {
    const std::string_view here = visits[i].ns;
    const bool* const known = find_in(is_dead_end_, here);
    if (known != nullptr && *known) {
      continue;
    }
    const Exits exits = here == both_groups ? Exits() : exits_through(rbac_.bindings_leaving(here));
    const PowerSet cluster_wide =
        exits.cluster_wide | everyone.cluster_wide | accounts.cluster_wide;
    if (known != nullptr || here == "kube-system" || may_take_step(cluster_wide) ||
        !steps_stay_in_namespace(cluster_wide)) {
      for (; i != 0; i = visits[i].from) {
        is_dead_end_.emplace(visits[i].ns, false);
      }
      is_dead_end_.emplace(ns, false);
      return false;
    }
    const auto follow = [&](std::string_view next) {
      if (next != ns && seen.insert(next).second) {
        visits.push_back({next, i});
      }
    };
    if (here == both_groups) {
      std::ranges::for_each(everyone.namespaces, follow);
      std::ranges::for_each(accounts.namespaces, follow);
    } else if (!everyone.namespaces.empty() || !accounts.namespaces.empty()) {
      follow(both_groups);
    }
    std::ranges::for_each(exits.namespaces, follow);
  }
  for (const Visit& visit : visits) {
    is_dead_end_.emplace(visit.ns, true);
  }
  return true;
}

}  // namespace portcullis
