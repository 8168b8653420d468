#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "sources/cluster.hpp"
#include "sources/files/manifests.hpp"

namespace portcullis {

/// The role or binding that a manifest is. Throws InputError if it is broken.
StoredObject decode_rbac(const Manifest& manifest);
/// Throws InputError for a binding that the API server would refuse.
void reject_invalid(const StoredObject& object);

/// Cluster facts from `--state`, and from a bundle laid over another cluster.
class FileCluster final : public Cluster {
 public:
  /// A cluster that has only what Kubernetes serves. Throws InputError.
  static std::unique_ptr<FileCluster> read(std::span<const std::string> paths,
                                           const std::string& default_ns);

  /// Starts as `beneath` is now, which must outlive it; null for an empty cluster.
  explicit FileCluster(Cluster* beneath);

  /// Returns the role or binding, if it is one. An invalid binding is not stored.
  StoredObject add(const Manifest& manifest);
  /// Call once, after the last `add`.
  void settle();

  [[nodiscard]] std::shared_ptr<const Snapshot> snapshot() const override { return snapshot_; }
  void each_hosted_cluster(const std::function<void(Json)>& visit) override;
  Fetched secret(const std::string& ns, const std::string& name) override;
  Fetched mirror_sets() override;

 private:
  Cluster* beneath_;
  std::shared_ptr<Snapshot> snapshot_;
  std::shared_ptr<Discovery> discovery_;
  std::shared_ptr<Inventory> inventory_ = std::make_shared<Inventory>();
  std::map<std::pair<std::string, std::string>, std::string> secrets_;
  std::vector<std::string> hosted_clusters_;
  std::vector<std::string> mirror_sets_;
};

}  // namespace portcullis
