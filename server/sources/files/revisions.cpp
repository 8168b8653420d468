#include "sources/files/revisions.hpp"

#include <fmt/format.h>

#include <boost/unordered/unordered_flat_set.hpp>

#include "base/error.hpp"
#include "rbac/versions.hpp"
#include "sources/files/file_cluster.hpp"

namespace portcullis {
namespace {

void each_rbac_object(const std::string& path, const std::string& default_ns,
                      const std::function<void(const StoredObject&)>& visit) {
  read_manifests({&path, 1}, default_ns, [&](const Manifest& manifest) {
    if (is_role(manifest.kind) || is_binding(manifest.kind)) {
      const StoredObject object = decode_rbac(manifest);
      reject_invalid(object);
      visit(object);
    }
  });
}

/// `kubectl apply` would keep the first, since a roleRef cannot change, and other tools the last.
void reject_second_role(const StoredObject& earlier, const StoredObject& later) {
  if (later.binding && later.binding->role != earlier.binding->role) {
    throw InputError(fmt::format(
        "{} is given twice, for {} and for {}; compare one overlay at a time",
        describe(later.ref()), describe(earlier.binding->role), describe(later.binding->role)));
  }
}

}  // namespace

Revisions read_revisions(const RbacStore& cluster, const std::string& old_path,
                         const std::string& new_path, const std::string& default_ns) {
  RbacStore before = cluster;
  std::vector<StoredObject> old_objects;
  each_rbac_object(old_path, default_ns, [&](const StoredObject& object) {
    before.put(object);
    old_objects.push_back(object);
  });

  RbacStore after = before;
  // The objects whose names the new files have, each by the address of its metadata.
  boost::unordered_flat_set<const Metadata*> named_in_new(old_objects.size());
  each_rbac_object(new_path, default_ns, [&](const StoredObject& object) {
    const StoredObject current = after.find(object.ref());
    if (current && !named_in_new.insert(&current.meta()).second) {
      reject_second_role(current, object);
    }
    if (!current || !same_content(current.view(), object.view())) {
      after.put(object);
      named_in_new.insert(&object.meta());
    }
  });
  for (const StoredObject& object : old_objects) {
    // Of two old objects with one name, only the later is in `before`.
    if (!named_in_new.contains(&object.meta()) &&
        &before.find(object.ref()).meta() == &object.meta()) {
      after.erase(object.ref());
    }
  }
  before.settle();
  after.settle();
  return {std::move(before), std::move(after)};
}

}  // namespace portcullis
