#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "portcullis/discovery.hpp"
#include "portcullis/finding.hpp"
#include "portcullis/settings.hpp"
#include "portcullis/string_map.hpp"

namespace portcullis {

/// A Kubernetes distribution, as the `platforms` table describes it.
struct Platform {
  std::string name;
  std::string title;
  /// How sure it is that a cluster without the markers never serves the groups.
  Severity severity = Severity::Warn;
  /// "group" or "group/resource". Any one shows the platform, unless one of `unless` is served.
  std::vector<std::string> markers;
  std::vector<std::string> unless;
  /// Users that install and upgrade the platform itself.
  std::vector<std::string> reconcilers;
};

class PlatformTable {
 public:
  /// `declared` is "auto", "kubernetes" or a platform's name.
  PlatformTable(const Settings& platforms, const Settings& declared);

 private:
  friend class ClusterPlatform;
  using Set = std::uint64_t;  // one bit for each of platforms_

  std::vector<Platform> platforms_;
  std::vector<std::string> common_reconcilers_;
  StringMap<Set> group_owners_;
  StringMap<Set> legacy_resource_owners_;
  StringMap<Set> reconciler_owners_;
  bool detect_ = true;
  Set declared_ = 0;
};

/// The platforms that one cluster is. Few reviews depend on that, so it is worked out when first
/// needed. For one thread at a time.
class ClusterPlatform {
 public:
  /// If `discovery` is not complete, finding no marker proves nothing.
  ClusterPlatform(const PlatformTable& table, const Discovery& discovery, bool complete)
      : table_(&table), discovery_(&discovery), complete_(complete) {}

  [[nodiscard]] bool known() const { return !table_->detect_ || complete_ || current() != 0; }
  /// Such as "GKE", or "Kubernetes" for a cluster that is none of the table's.
  [[nodiscard]] std::string title() const;

  /// The platform that `group` belongs to, if this cluster is another and does not serve it.
  [[nodiscard]] const Platform* foreign_owner(std::string_view group) const;
  /// Likewise for a resource that a platform once kept in the core group.
  [[nodiscard]] const Platform* foreign_legacy_owner(std::string_view resource) const;
  [[nodiscard]] bool is_legacy_resource(std::string_view resource) const;
  /// Whether `user` is part of Kubernetes' own control plane, or of this cluster's platform.
  [[nodiscard]] bool is_reconciler(std::string_view user) const;

 private:
  [[nodiscard]] PlatformTable::Set current() const;
  [[nodiscard]] const Platform* foreign(const PlatformTable::Set* owners) const;

  const PlatformTable* table_;
  const Discovery* discovery_;
  bool complete_;
  mutable std::optional<PlatformTable::Set> current_;
};

}  // namespace portcullis
