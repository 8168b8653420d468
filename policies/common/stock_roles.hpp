#pragma once

#include "portcullis/rbac.hpp"

namespace portcullis::policies {

/// The role that `binding` names, or null. Files seldom include `view`, `edit`, `admin` or
/// `cluster-admin`, so for those it falls back on what Kubernetes itself puts in them.
const Role* bound_role(const Binding& binding, const Rbac& rbac);

}  // namespace portcullis::policies
