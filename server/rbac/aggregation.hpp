#pragma once

#include <cstddef>
#include <vector>

#include "portcullis/rbac.hpp"

namespace portcullis {

/// Whether one of the aggregator's selectors matches the role's labels.
bool selects(const Role& aggregator, const Role& role);

/// The roles that aggregation connects to one role, in one direction and however deep.
class AggregationTree {
 public:
  /// `root` and the roles whose rules flow into it. With `unlike`, another version of the root,
  /// only by way of the neighbours that that version does not have.
  static AggregationTree below(const Role& root, const Rbac& rbac, const Role* unlike = nullptr);
  /// Likewise, `root` and the roles that its rules flow into.
  static AggregationTree above(const Role& root, const Rbac& rbac, const Role* unlike = nullptr);

  /// The root comes first.
  [[nodiscard]] const std::vector<const Role*>& roles() const { return roles_; }
  /// Null if no role of that name is in the tree.
  [[nodiscard]] const Role* find(const ObjectRef& ref) const;
  /// Whether the root is connected to itself through other roles.
  [[nodiscard]] bool has_cycle() const { return has_cycle_; }
  /// Appends `roles()[index]` and the roles between it and the root, unless they are there.
  void add_path(std::size_t index, std::vector<const Role*>& path) const;

 private:
  template <typename Neighbours>
  AggregationTree(const Role& root, const Neighbours& each_neighbour);

  std::vector<const Role*> roles_;
  std::vector<std::size_t> parents_;
  bool has_cycle_ = false;
};

}  // namespace portcullis
