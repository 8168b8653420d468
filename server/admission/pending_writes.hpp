#pragma once

#include <cstddef>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/time.hpp"
#include "portcullis/string_map.hpp"
#include "rbac/store.hpp"

namespace portcullis {

/// The writes that have been admitted and that the cache does not show yet. A review enters its
/// write before it is judged, and is judged against those that entered earlier, which puts all of
/// them in one order without a lock around the judging. Safe to use from any thread.
///
/// Read this first and the cache second, and change them in the opposite order: then no write is
/// ever in neither.
class PendingWrites {
  struct Write;

 public:
  /// An object's second pending version is in the second store, and so on.
  using Versions = std::vector<RbacStore>;

  /// The API server gives a write up after 34 s.
  static constexpr std::chrono::seconds longest_write{35};
  static constexpr std::size_t most_versions_per_requester = 256;

  explicit PendingWrites(std::size_t capacity_bytes = std::size_t{64} * 1024 * 1024)
      : free_bytes_(capacity_bytes) {}

  /// One review's place in the order. Unless it is admitted, its write is withdrawn when it goes.
  class Turn {
   public:
    /// Enters the review's write, if `writes` and if it changes anything.
    Turn(PendingWrites& pending, const Review& review, bool writes);
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn();

    [[nodiscard]] const Versions& earlier() const { return *earlier_; }
    /// The requester has used its share of the room, so the write was not entered.
    [[nodiscard]] bool found_no_room() const { return found_no_room_; }
    void admit(Clock::time_point now) { admitted_ = now; }

   private:
    PendingWrites& pending_;
    std::shared_ptr<const Versions> earlier_;
    Write* write_ = nullptr;
    bool found_no_room_ = false;
    Clock::time_point admitted_ = Clock::time_point::min();
  };

  /// The cache now shows this version of the object, or that this was its last.
  void observe(const StoredObject& object, bool deleted);
  /// The cache has all that was stored by `as_of`, so what was admitted long before and is still
  /// here was never stored.
  void expire(Clock::time_point as_of);

  [[nodiscard]] std::size_t size() const;

 private:
  struct Write {
    StoredObject object;
    std::size_t store = 0;
    std::string requester;
    std::size_t bytes = 0;
    /// An update can be stored only on top of the version that it names.
    bool is_update = false;
    /// False once several requests, for other incarnations or versions, have shared it.
    bool is_recognisable = true;
    unsigned turns = 0;
    /// The minimum if it was never admitted, or the cache has shown it since.
    Clock::time_point admitted = Clock::time_point::min();
  };
  using Writes = std::list<Write>;

  Write* enter(const Review& review);
  /// Forgets the object's writes that `is_over` accepts, once no review has a turn with them.
  template <typename Predicate>
  void forget(const ObjectRef& object, const Predicate& is_over);
  Versions& edit_versions();

  /// Hashes and compares names, so that they can be sought by an ObjectRef.
  struct ByName {
    using is_transparent = void;
    static ObjectRef key(const ObjectRef& ref) { return ref; }
    static ObjectRef key(const ObjectName& name) { return name.ref(); }
    std::size_t operator()(const auto& name) const { return hash_of(key(name)); }
    bool operator()(const auto& left, const auto& right) const { return key(left) == key(right); }
  };

  mutable std::mutex mutex_;
  std::unordered_map<ObjectName, Writes, ByName, ByName> writes_;
  std::shared_ptr<const Versions> versions_ = std::make_shared<const Versions>();
  StringMap<std::size_t> bytes_by_requester_;
  std::size_t free_bytes_;
  std::size_t count_ = 0;
};

/// Who shares a limit: a user, or all the service accounts of a namespace, since whoever can make
/// one can make many.
std::string_view tenant_of(const User& user);

}  // namespace portcullis
