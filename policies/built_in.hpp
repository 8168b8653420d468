#pragma once

#include "portcullis/policy.hpp"

namespace portcullis::policies {

PolicyDefinition rbac_escalation();
PolicyDefinition rbac_delegation();
PolicyDefinition required_permissions();
PolicyDefinition platform_rules();
PolicyDefinition forbidden_grants();
PolicyDefinition rbac_reach();
PolicyDefinition rbac_exposure();
PolicyDefinition dead_rules();
PolicyDefinition broken_bindings();
PolicyDefinition gcp_resource_tags();
PolicyDefinition cpo_capabilities();

}  // namespace portcullis::policies
