#pragma once

#include <map>
#include <string>

#include "admission/sources.hpp"

namespace portcullis {

/// Where the API server has told one review that the cache was behind. The cache moves on while the
/// review waits, so each correction applies only until the cache has passed it.
class Corrections {
 public:
  /// `cached` is the cache as it was when `read` was asked for.
  void add(const Answers::Read& read, const Snapshot& cached);
  void apply_to(Snapshot& cache) const;

  [[nodiscard]] bool empty() const { return objects_.empty(); }

 private:
  struct Correction {
    /// Empty if there is no such object.
    StoredObject found;
    /// What the cache had instead; empty if it had nothing.
    StoredObject cached;
  };

  std::map<ObjectName, Correction> objects_;
};

}  // namespace portcullis
