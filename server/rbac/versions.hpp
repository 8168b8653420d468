#pragma once

#include <cstddef>

#include "rbac/store.hpp"

// Copying and comparing the versions of one role or binding.
namespace portcullis {

/// `object` must be a role or a binding.
inline const Metadata& meta_of(const Object& object) {
  return object.role != nullptr ? object.role->meta : object.binding->meta;
}

/// Whether `left` has the later resource version. Kubernetes' own are decimal numbers that only
/// grow.
inline bool is_later(const Metadata& left, const Metadata& right) {
  return std::pair(left.resource_version.size(), left.resource_version) >
         std::pair(right.resource_version.size(), right.resource_version);
}

/// Whether both say the same about who can do what.
bool same_content(const Object& left, const Object& right);

/// A copy that owns its text, in one block of exactly the size that it needs.
StoredObject copy_of(const Object& object);

/// The bytes that a copy takes, apart from any index.
std::size_t size_of(const Object& object);

}  // namespace portcullis
