#pragma once

#include <array>
#include <condition_variable>
#include <list>
#include <mutex>
#include <thread>

#include "admission/pending_writes.hpp"
#include "base/published.hpp"
#include "sources/cluster.hpp"
#include "sources/kube/api_confirmer.hpp"
#include "sources/kube/large_objects.hpp"
#include "sources/kube/watch.hpp"

namespace portcullis {

/// Cluster facts from an API server.
class LiveCluster final : public Cluster {
 public:
  explicit LiveCluster(ApiAccess access);
  LiveCluster(const LiveCluster&) = delete;
  LiveCluster& operator=(const LiveCluster&) = delete;
  ~LiveCluster() override = default;

  /// For a command: reads the cluster as it is now. Throws NetworkError.
  void read_once(const std::function<void(Kind, std::size_t objects_so_far)>& progress = {});
  /// For the server: keeps the snapshot current from now on, through any failure. `on_stored` is
  /// called, on a watch's thread, with the objects that were added or changed after the first list.
  void follow(std::function<void(StoredWrites)> on_stored);

  [[nodiscard]] ApiServer& api_server() { return server_; }

  [[nodiscard]] std::shared_ptr<const Snapshot> snapshot() const override {
    return published_.get();
  }
  [[nodiscard]] PendingWrites* pending_writes() override { return &pending_writes_; }
  [[nodiscard]] std::size_t large_object_bytes() const override { return large_objects_.bytes(); }
  void catch_up(Clock::time_point time) override;
  [[nodiscard]] Clock::duration staleness() const override;
  [[nodiscard]] Confirmer* confirmer() override { return &confirmer_; }
  void each_hosted_cluster(const std::function<void(Json)>& visit) override;
  Fetched secret(const std::string& ns, const std::string& name) override;
  Fetched mirror_sets() override;

 private:
  class RbacSink;
  class DiscoveryTrigger;

  /// Publishes the snapshot that `change` makes of the current one, and returns both.
  StoredWrites edit(const std::function<void(Snapshot&)>& change);
  [[nodiscard]] Freshness freshness(const Snapshot& snapshot) const;
  void follow_discovery(const std::stop_token& stop);
  Fetched fetch(const std::string& path);

  ApiServer server_;
  std::mutex edit_mutex_;
  Published<Snapshot> published_;
  /// For each of the four RBAC kinds, under `edit_mutex_`.
  std::array<Reflector::Progress, 4> progress_;
  LargeObjects large_objects_{
      {.total = std::size_t{128} * 1024 * 1024, .per_namespace = std::size_t{8} * 1024 * 1024}};
  PendingWrites pending_writes_;
  std::function<void(StoredWrites)> on_stored_;

  std::mutex discovery_mutex_;
  std::condition_variable_any discovery_changed_;
  bool discovery_outdated_ = false;

  ApiConfirmer confirmer_{server_};
  std::list<Watch> rbac_watches_;
  std::list<Watch> discovery_watches_;
  std::jthread discovery_thread_;
};

}  // namespace portcullis
