#include "admission/corrections.hpp"

#include <set>

#include "rbac/versions.hpp"

namespace portcullis {

void Corrections::add(const Answers::Read& read, const RbacStore& cached) {
  std::set<ObjectRef> found;
  for (const StoredObject& object : read.found) {
    found.insert(object.ref());
    if (const StoredObject known = cached.find(object.ref());
        !known || known.meta().resource_version != object.meta().resource_version) {
      objects_.insert_or_assign(ObjectName(object.ref()), Correction{object, {}});
    }
  }
  const ObjectRef asked = read.name.ref();
  for (const StoredObject& object :
       asked.name.empty() ? cached.list(asked.kind, asked.ns) : std::vector{cached.find(asked)}) {
    if (object && !found.contains(object.ref())) {
      objects_.insert_or_assign(ObjectName(object.ref()), Correction{{}, object});
    }
  }
}

void Corrections::apply_to(RbacStore& cache) const {
  for (const auto& [name, correction] : objects_) {
    const StoredObject current = cache.find(name.ref());
    if (correction.found) {
      if (!current || !is_later(current.meta(), correction.found.meta())) {
        cache.put(correction.found);
      }
    } else if (current && !is_later(current.meta(), correction.cached.meta())) {
      cache.erase(name.ref());
    }
  }
}

}  // namespace portcullis
