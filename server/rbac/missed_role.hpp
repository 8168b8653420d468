#pragma once

#include <optional>

#include "rbac/near_miss.hpp"

// A roleRef that misses its role.
namespace portcullis {

/// Whether a role was written to be bound, and is not.
bool is_unbound(const Role& role, const Rbac& rbac);

/// What is wrong with a binding whatever else is written, before or after it. It costs no more
/// than reading the binding.
std::optional<NearMiss> misnamed_stock_role(const Binding& binding, const Rbac& rbac);

/// For a binding whose role does not exist: the role that nothing binds and that it probably
/// means. A role that grants some of `wanted` need not have a like name.
struct RoleMeant {
  const Role* role = nullptr;
  NearMiss miss;
};
std::optional<RoleMeant> role_meant(const Binding& binding, const Rbac& rbac, Rules wanted = {});

}  // namespace portcullis
