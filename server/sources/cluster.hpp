#pragma once

#include <functional>
#include <memory>

#include "admission/sources.hpp"

namespace portcullis {

class PendingWrites;

/// Roles and bindings that a watch has shown, and the cache before and after them.
struct StoredWrites {
  std::shared_ptr<const Snapshot> before;
  std::shared_ptr<const Snapshot> after;
  std::vector<StoredObject> objects{};
};

/// A cluster, running or described in files.
class Cluster : public ObjectSource {
 public:
  /// Never null, and never waits.
  [[nodiscard]] virtual std::shared_ptr<const Snapshot> snapshot() const = 0;
  /// For how long the snapshot may have been missing changes.
  [[nodiscard]] virtual Clock::duration staleness() const { return {}; }
  /// What its large objects take, which is bounded.
  [[nodiscard]] virtual std::size_t large_object_bytes() const { return 0; }
  /// Both null if the snapshot cannot go stale.
  [[nodiscard]] virtual Confirmer* confirmer() { return nullptr; }
  [[nodiscard]] virtual PendingWrites* pending_writes() { return nullptr; }
  /// Hurries to a snapshot that has all that was stored by `time`. It does not wait for that.
  virtual void catch_up(Clock::time_point /*time*/) {}

  /// The object lives only during the call.
  virtual void each_hosted_cluster(const std::function<void(Json)>& visit) = 0;
};

}  // namespace portcullis
