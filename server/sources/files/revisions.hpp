#pragma once

#include <string>

#include "rbac/store.hpp"

namespace portcullis {

/// A cluster's RBAC with one revision of some files applied, and with the next. An object that did
/// not change is the same object in both, so the second costs only as much as what changed.
struct Revisions {
  RbacStore before;
  RbacStore after;
};

/// Lays each path over `cluster`, from which the new one deletes what only the old one has. Either
/// may hold nothing, as before a chart's first install. Throws InputError.
Revisions read_revisions(const RbacStore& cluster, const std::string& old_path,
                         const std::string& new_path, const std::string& default_ns);

}  // namespace portcullis
