#include "built_in.hpp"

namespace portcullis {

std::vector<PolicyDefinition> built_in_policies() {
  using namespace policies;
  return {rbac_escalation(), rbac_delegation(),   required_permissions(),
          platform_rules(),  forbidden_grants(),  rbac_exposure(),
          dead_rules(),      gcp_resource_tags(), cpo_capabilities()};
}

}  // namespace portcullis
