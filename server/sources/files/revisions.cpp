#include "sources/files/revisions.hpp"

#include <boost/unordered/unordered_flat_set.hpp>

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

bool grant_the_same(const StoredObject& left, const StoredObject& right) {
  return left.role ? std::ranges::equal(left.role->rules, right.role->rules) &&
                         same_aggregation(*left.role, *right.role)
                   : left.binding->role == right.binding->role &&
                         std::ranges::equal(left.binding->subjects, right.binding->subjects);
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
  // The objects of `before` whose names the new files have, each by the address of its metadata.
  boost::unordered_flat_set<const Metadata*> named_again(old_objects.size());
  each_rbac_object(new_path, default_ns, [&](const StoredObject& object) {
    const StoredObject current = after.find(object.ref());
    if (current) {
      named_again.insert(&current.meta());
    }
    if (!current || !grant_the_same(current, object)) {
      after.put(object);
    }
  });
  for (const StoredObject& object : old_objects) {
    // Of two old objects with one name, only the later is in `before`.
    if (!named_again.contains(&object.meta()) &&
        &before.find(object.ref()).meta() == &object.meta()) {
      after.erase(object.ref());
    }
  }
  before.settle();
  after.settle();
  return {std::move(before), std::move(after)};
}

}  // namespace portcullis
