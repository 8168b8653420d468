portcullis_library(policies
  SOURCES built_in.cpp common/chain.cpp common/grants.cpp common/spelling.cpp
          cpo_capabilities/cpo_capabilities.cpp dead_rules/dead_rules.cpp forbidden_grants.cpp
          gcp_resource_tags.cpp platform_rules/platform_rules.cpp
          rbac_delegation/rbac_delegation.cpp rbac_escalation.cpp rbac_exposure.cpp
          required_permissions.cpp
  EMBEDS cpo_capabilities/capabilities.yaml dead_rules/stock_exemptions.yaml
         platform_rules/hypershift_exemptions.yaml rbac_delegation/hypershift_chain.yaml
  USES portcullis_facts)
