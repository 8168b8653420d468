#pragma once

#include <atomic>
#include <condition_variable>
#include <list>
#include <mutex>
#include <thread>

#include "base/published.hpp"
#include "sources/cluster.hpp"
#include "sources/kube/api_confirmer.hpp"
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
  /// For the server: keeps the snapshot current from now on, through any failure.
  void follow();

  [[nodiscard]] std::shared_ptr<const Snapshot> snapshot() const override {
    return published_.get();
  }
  [[nodiscard]] bool synced() const override { return unsynced_parts_ == 0; }
  [[nodiscard]] Clock::duration staleness() const override;
  [[nodiscard]] Confirmer* confirmer() override { return &confirmer_; }
  void each_hosted_cluster(const std::function<void(Json)>& visit) override;
  Fetched secret(const std::string& ns, const std::string& name) override;
  Fetched mirror_sets() override;

 private:
  class RbacSink;
  class DiscoveryTrigger;

  /// Publishes the snapshot that `change` makes of the current one.
  void edit(const std::function<void(Snapshot&)>& change);
  void follow_discovery(const std::stop_token& stop);
  Fetched fetch(const std::string& path);

  ApiServer server_;
  std::mutex edit_mutex_;
  Published<Snapshot> published_;
  /// The four RBAC kinds and discovery.
  std::atomic<int> unsynced_parts_ = 5;

  std::mutex discovery_mutex_;
  std::condition_variable_any discovery_changed_;
  bool discovery_outdated_ = false;

  ApiConfirmer confirmer_{server_};
  std::list<Watch> rbac_watches_;
  std::list<Watch> discovery_watches_;
  std::jthread discovery_thread_;
};

}  // namespace portcullis
