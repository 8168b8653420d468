#pragma once

#include "admission/engine.hpp"
#include "base/published.hpp"
#include "base/worker_pool.hpp"
#include "sources/cluster.hpp"
#include "webhook/metrics.hpp"

namespace portcullis {

/// Judges each write again as the watch shows it, and reports the grants that should never have got
/// in: those made while Portcullis was down or bypassed, or by a replica that decided alone.
class StoredViolations {
 public:
  StoredViolations(const Published<Engine>& engine, Metrics& metrics)
      : engine_(engine), metrics_(metrics) {}

  /// Returns at once. In a flood some are left to the periodic audit.
  void check(StoredWrites writes);

 private:
  void report(const StoredWrites& writes, const StoredObject& object);

  const Published<Engine>& engine_;
  Metrics& metrics_;
  WorkerPool worker_{1};
};

}  // namespace portcullis
