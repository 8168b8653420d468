#include "rbac/identity_access.hpp"

#include <boost/unordered/unordered_flat_set.hpp>

namespace portcullis {

IdentityAccess IdentityAccess::of(const Subject& subject, Names groups, Reach& reach) {
  boost::unordered_flat_set<const Binding*> seen;
  const auto add_unseen = [&](const Subject& named, std::vector<const Binding*>& bindings) {
    std::ranges::copy_if(reach.rbac().bindings_naming(named), std::back_inserter(bindings),
                         [&](const Binding* binding) { return seen.insert(binding).second; });
    std::ranges::sort(bindings, {}, [](const Binding* each) {
      return std::pair(each->meta.ns, each->meta.name);
    });
  };
  IdentityAccess access{subject};
  add_unseen(subject, access.bindings);
  for (const std::string_view group : reach.user_of(subject, groups).groups) {
    add_unseen({true, group}, access.bindings);
  }
  reach.explore(subject, groups, [&](const Target& target, const auto& route) {
    Reached next{target, route()};
    if (target == cluster_admin) {
      if (is_certain(next.route)) {
        access.reached.clear();
      }
      access.reached.push_back(std::move(next));
      return false;
    }
    if (target.is_subject()) {
      add_unseen(target.subject(), next.bindings);
    }
    if (!next.bindings.empty() || target.type == Target::Type::Role ||
        target.type == Target::Type::Everything) {
      access.reached.push_back(std::move(next));
    }
    return true;
  });
  return access;
}

}  // namespace portcullis
