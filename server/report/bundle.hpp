#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>

#include "admission/evaluator.hpp"
#include "report/report.hpp"
#include "sources/files/file_cluster.hpp"

namespace portcullis {

/// Objects from files that are to be written to a cluster together, and so are judged together.
class Bundle {
 public:
  /// `installed` must outlive it.
  explicit Bundle(Cluster& installed)
      : installed_(&installed), before_(installed.snapshot()), cluster_(&installed) {}

  /// Throws InputError if the object is broken.
  void add(const Manifest& manifest);
  /// The cluster with the bundle in it. Call once, after the last `add`.
  Cluster& settle();

  /// Whether anything that was added is a Kubernetes object, of whatever kind.
  [[nodiscard]] bool has_objects() const { return has_objects_; }

  /// Adds each object's findings to `report`. `user` is who writes them, or null.
  void judge(const Evaluator& evaluator, const User* user, Report& report);

 private:
  struct Item {
    Origin origin;
    /// Parsed again for its turn, since a parsed document is several times this size.
    std::string json;
    StoredObject stored{};
    /// For an object that is no role or binding.
    std::unique_ptr<const ObjectName> name{};
    bool is_saved_review = false;
  };

  Review as_write(const Item& item, Json json, const User* user);
  Json installed_hosted_cluster(const ObjectRef& ref);

  Cluster* installed_;
  std::shared_ptr<const Snapshot> before_;
  FileCluster cluster_;
  std::deque<Item> items_;
  std::optional<std::map<ObjectName, JsonDocument>> hosted_clusters_;
  std::size_t passed_over_ = 0;
  bool has_objects_ = false;
};

}  // namespace portcullis
