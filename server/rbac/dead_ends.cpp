#include "rbac/dead_ends.hpp"

#include <boost/unordered/unordered_flat_set.hpp>

#include "rbac/steps.hpp"

namespace portcullis {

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

const DeadEnds::Exits& DeadEnds::common_exits() {
  if (common_exits_) {
    return *common_exits_;
  }
  auto bindings = rbac_.bindings_naming(authenticated_group);
  std::ranges::copy(rbac_.bindings_naming(service_accounts_group), std::back_inserter(bindings));
  return common_exits_.emplace(exits_through(bindings));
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
  boost::unordered_flat_set<std::string_view, TextHash> seen{ns};
  const Exits& common = common_exits();
  for (std::size_t i = 0; i < visits.size(); ++i) {
    const std::string_view here = visits[i].ns;
    const bool* const known = find_in(is_dead_end_, here);
    if (known != nullptr && *known) {
      continue;
    }
    const Exits exits = here.empty() ? common : exits_through(rbac_.bindings_leaving(here));
    const PowerSet cluster_wide = exits.cluster_wide | common.cluster_wide;
    if (known != nullptr || here == "kube-system" || may_take_step(cluster_wide) ||
        !steps_stay_in_namespace(cluster_wide)) {
      for (; i != 0; i = visits[i].from) {
        is_dead_end_.emplace(visits[i].ns, false);
      }
      is_dead_end_.emplace(ns, false);
      return false;
    }
    const auto follow = [&](std::string_view next) {
      if (seen.insert(next).second) {
        visits.push_back({next, i});
      }
    };
    follow("");
    std::ranges::for_each(exits.namespaces, follow);
  }
  for (const Visit& visit : visits) {
    is_dead_end_.emplace(visit.ns, true);
  }
  return true;
}

}  // namespace portcullis
