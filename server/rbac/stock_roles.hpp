#pragma once

#include <memory>
#include <vector>

#include "portcullis/rbac.hpp"

namespace portcullis {

/// `view`, `edit`, `admin` and `cluster-admin` as a cluster would have them: with Kubernetes' own
/// rules, and those of the roles in `rbac` that are labelled for aggregation into them.
std::vector<std::shared_ptr<const Role>> stock_roles(const Rbac& rbac);

}  // namespace portcullis
