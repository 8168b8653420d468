#pragma once

#include <cstddef>
#include <memory>
#include <mutex>

#include "portcullis/string_map.hpp"
#include "rbac/store.hpp"

namespace portcullis {

/// Bounds the memory that large Roles and RoleBindings take, since tenants choose their size. Safe
/// to use from any thread.
class LargeObjects {
 public:
  struct Limits {
    std::size_t total;
    std::size_t per_namespace;
  };

  /// Up to this, with its indexes, an object is ordinary and is not counted.
  static constexpr std::size_t ordinary_bytes = std::size_t{16} * 1024;

  explicit LargeObjects(Limits limits) : limits_(limits) {}

  /// The object without its repeats, counted for as long as it lives. Empty if there is no room.
  [[nodiscard]] StoredObject keep(const StoredObject& object);
  [[nodiscard]] std::size_t bytes() const;

 private:
  /// Shared with the objects, which may outlive this.
  struct Usage {
    std::mutex mutex;
    std::size_t total = 0;
    StringMap<std::size_t> by_namespace;
  };
  class Counted;

  Limits limits_;
  std::shared_ptr<Usage> usage_ = std::make_shared<Usage>();
};

/// What stands in for an object that there was no room for: no more, and no less, than it grants.
struct Outline {
  explicit Outline(const StoredObject& object);

  StoredObject at_least;
  StoredObject at_most;
};

}  // namespace portcullis
