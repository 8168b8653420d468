#include "admission/corrections.hpp"

#include <set>

#include "rbac/versions.hpp"

namespace portcullis {

void Corrections::add(const Answers::Read& read, const Snapshot& cached) {
  std::set<ObjectRef> found;
  for (const StoredObject& object : read.found) {
    found.insert(object.ref());
    if (const StoredObject known = cached.rbac.find(object.ref());
        !known || cached.uncached.contains(object.ref()) ||
        known.meta().resource_version != object.meta().resource_version) {
      objects_.insert_or_assign(ObjectName(object.ref()), Correction{object, StoredObject()});
    }
  }
  const ObjectRef asked = read.name.ref();
  for (const StoredObject& object : asked.name.empty() ? cached.rbac.list(asked.kind, asked.ns)
                                                       : std::vector{cached.rbac.find(asked)}) {
    if (object && !found.contains(object.ref())) {
      objects_.insert_or_assign(ObjectName(object.ref()), Correction{StoredObject(), object});
    }
  }
}

void Corrections::apply_to(Snapshot& cache) const {
  for (const auto& [name, correction] : objects_) {
    const StoredObject current = cache.rbac.find(name.ref());
    if (correction.found) {
      if (!current || !is_later(current.meta(), correction.found.meta())) {
        cache.rbac.put(correction.found);
        cache.uncached.erase(name.ref());
      }
    } else if (current && !is_later(current.meta(), correction.cached.meta())) {
      cache.rbac.erase(name.ref());
      cache.uncached.erase(name.ref());
    }
  }
}

}  // namespace portcullis
