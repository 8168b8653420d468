#include "rbac/role_contents.hpp"

#include "portcullis/text.hpp"
#include "rbac/aggregation.hpp"

namespace portcullis {

const RoleContents::Content& RoleContents::of(const ObjectRef& role) {
  if (const auto found = known_.find(role); found != known_.end()) {
    return found->second;
  }
  Content content;
  for (const Role* version : rbac_.versions_of(role)) {
    if (version->aggregates.empty()) {
      content.sources.push_back(version);
    } else {
      const auto tree = AggregationTree::below(*version, rbac_);
      content.sources.insert(content.sources.end(), tree.roles().begin(), tree.roles().end());
    }
  }
  for (const Role* source : content.sources) {
    content.powers |= powers_of(*source);
  }
  return known_.emplace(role, std::move(content)).first->second;
}

PowerSet RoleContents::certain_powers_from(const Binding& binding) {
  const Powers powers = of(binding.role).powers;
  return (binding.meta.ns.empty() ? powers : powers.in_a_namespace()).any() & certain_powers;
}

}  // namespace portcullis
