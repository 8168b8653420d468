#pragma once

#include <memory>
#include <vector>

#include "portcullis/rbac.hpp"

namespace portcullis {

/// What `rbac` lacks of `view`, `edit`, `admin`, the roles that they aggregate, and
/// `cluster-admin`, as a new cluster has them before aggregation. Each is marked as assumed.
std::vector<std::shared_ptr<const Role>> missing_stock_roles(const Rbac& rbac);

}  // namespace portcullis
