#pragma once

#include <boost/container/small_vector.hpp>
#include <boost/unordered/unordered_flat_map.hpp>

#include "rbac/powers.hpp"

namespace portcullis {

/// What a binding to a role gives. A search meets the same few roles again and again, so each is
/// looked up, and its aggregation followed, only once.
class RoleContents {
 public:
  struct Content {
    /// Each version of the role, followed by the roles that it aggregates.
    boost::container::small_vector<const Role*, 4> sources;
    Powers powers;
  };

  /// `rbac` must outlive this.
  explicit RoleContents(const Rbac& rbac) : rbac_(rbac) {}

  /// The result lasts until the next call.
  const Content& of(const ObjectRef& role);
  /// What the binding gives, in its scope, of the powers that certain steps need.
  PowerSet certain_powers_from(const Binding& binding);

 private:
  struct Hash {
    using is_avalanching = void;
    std::size_t operator()(const ObjectRef& role) const { return hash_of(role); }
  };

  const Rbac& rbac_;
  boost::unordered_flat_map<ObjectRef, Content, Hash> known_;
};

}  // namespace portcullis
