#pragma once

#include <functional>
#include <memory>

#include "admission/sources.hpp"

namespace portcullis {

/// A cluster, running or described in files.
class Cluster : public ObjectSource {
 public:
  /// Never null, and never waits.
  [[nodiscard]] virtual std::shared_ptr<const Snapshot> snapshot() const = 0;
  /// Whether the snapshot has been complete at least once.
  [[nodiscard]] virtual bool synced() const { return true; }
  /// For how long the snapshot may have been missing changes.
  [[nodiscard]] virtual Clock::duration staleness() const { return {}; }
  /// Null if the snapshot cannot go stale.
  [[nodiscard]] virtual Confirmer* confirmer() { return nullptr; }

  /// The object lives only during the call.
  virtual void each_hosted_cluster(const std::function<void(Json)>& visit) = 0;
};

}  // namespace portcullis
