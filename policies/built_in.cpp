#include "built_in.hpp"

namespace portcullis {

std::vector<PolicyDefinition> built_in_policies() {
  // In the order of their findings.
  return {
      policies::rbac_escalation(),       //
      policies::rbac_delegation(),       //
      policies::required_permissions(),  //
      policies::platform_rules(),        //
      policies::forbidden_grants(),      //
      policies::rbac_reach(),            //
      policies::rbac_exposure(),         //
      policies::dead_rules(),            //
      policies::broken_bindings(),       //
      policies::gcp_resource_tags(),     //
      policies::cpo_capabilities(),      //
  };
}

}  // namespace portcullis
