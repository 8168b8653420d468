#pragma once

#include <string>
#include <vector>

#include "rbac/steps.hpp"

// Routes in words, safe to print.
namespace portcullis {

/// "User", "Group" or "ServiceAccount".
std::string_view kind_name(const Subject& subject);
/// "ServiceAccount ci/deployer".
std::string describe(const Subject& subject);
std::string describe(const Target& target);

/// The roles that a witness's rules pass through, from the bound one.
std::vector<const Role*> roles_of(const Witness& witness, const Rbac& rbac);
/// The subject of `binding` through which it applies to `actor`; null if Kubernetes' own groups do
/// not explain it.
const Subject* subject_for(const Subject& actor, const Binding& binding);

/// "RoleBinding ci/devs binds ClusterRole edit: create on pods".
std::string describe(const Witness& witness, const Subject& actor, const Rbac& rbac);
/// "User ann can run a pod as ServiceAccount ci/deployer".
std::string describe(const RouteStep& step);
/// Numbered steps, each with its witnesses beneath it, and every line after `indent`.
std::string describe(const Route& route, std::string_view indent, const Rbac& rbac);

/// Each binding and role that the route rests on, once.
std::vector<ObjectRef> objects_on(const Route& route, const Rbac& rbac);

}  // namespace portcullis
