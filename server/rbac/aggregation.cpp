#include "rbac/aggregation.hpp"

#include <boost/unordered/unordered_flat_set.hpp>

namespace portcullis {

bool selects(const Role& aggregator, const Role& role) {
  return std::ranges::any_of(aggregator.aggregates,
                             [&](Selector selector) { return matches(selector, role.labels); });
}

template <typename Neighbours>
AggregationTree::AggregationTree(const Role& root, const Neighbours& each_neighbour) {
  constexpr std::size_t usual_size = 16;
  roles_.reserve(usual_size);
  parents_.reserve(usual_size);
  roles_.push_back(&root);
  parents_.push_back(0);
  boost::unordered_flat_set<const Role*> seen;
  for (std::size_t parent = 0; parent < roles_.size(); ++parent) {
    each_neighbour(*roles_[parent], [&](const Role* next) {
      // By name, so that the stored version of a role under review never stands in for it.
      if (next->meta.name == root.meta.name) {
        has_cycle_ = has_cycle_ || parent != 0;
      } else if (seen.insert(next).second) {
        roles_.push_back(next);
        parents_.push_back(parent);
      }
    });
  }
}

AggregationTree AggregationTree::below(const Role& root, const Rbac& rbac, const Role* unlike) {
  return {root, [&](const Role& aggregator, const auto& visit) {
            for (const Selector selector : aggregator.aggregates) {
              for (const Role* source : rbac.selected_by(selector)) {
                if (unlike == nullptr || &aggregator != &root || !selects(*unlike, *source)) {
                  visit(source);
                }
              }
            }
          }};
}

AggregationTree AggregationTree::above(const Role& root, const Rbac& rbac, const Role* unlike) {
  const auto aggregators = root.meta.ns.empty() ? rbac.aggregators() : std::vector<const Role*>();
  return {root, [&](const Role& source, const auto& visit) {
            for (const Role* aggregator : aggregators) {
              if (selects(*aggregator, source) &&
                  (unlike == nullptr || &source != &root || !selects(*aggregator, *unlike))) {
                visit(aggregator);
              }
            }
          }};
}

const Role* AggregationTree::find(const ObjectRef& ref) const {
  WorkBudget::spend(roles_.size());
  const auto found = std::ranges::find(roles_, ref, &Role::ref);
  return found == roles_.end() ? nullptr : *found;
}

void AggregationTree::add_path(std::size_t index, std::vector<const Role*>& path) const {
  for (;; index = parents_[index]) {
    WorkBudget::spend(path.size());
    if (std::ranges::find(path, roles_[index]) == path.end()) {
      path.push_back(roles_[index]);
    }
    if (index == 0) {
      return;
    }
  }
}

std::string aggregation_label(std::string_view stock_role) {
  return std::string(rbac_group).append("/aggregate-to-").append(stock_role);
}

std::vector<const Role*> sources_of(const Role& role, const Rbac& rbac) {
  if (role.aggregates.empty()) {
    return {&role};
  }
  auto roles = AggregationTree::below(role, rbac).roles();
  std::erase_if(roles, [](const Role* each) { return !each->aggregates.empty(); });
  std::ranges::sort(roles, {}, [](const Role* each) { return each->meta.name; });
  return roles;
}

std::vector<const Role*> roles_reached_by(const Role& role, const Rbac& rbac) {
  return AggregationTree::above(role, rbac).roles();
}

}  // namespace portcullis
