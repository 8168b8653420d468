#include "portcullis/platform.hpp"

#include <bit>
#include <limits>

namespace portcullis {
namespace {

bool is_served(const Discovery& discovery, std::string_view marker) {
  const ApiGroup* const group = discovery.group(take_until(marker, '/'));
  return group != nullptr &&
         (marker.empty() || group->stale || find_in(group->resources, marker) != nullptr);
}

bool is_shown(const Platform& platform, const Discovery& discovery) {
  const auto served = [&](const std::string& marker) { return is_served(discovery, marker); };
  return std::ranges::any_of(platform.markers, served) &&
         std::ranges::none_of(platform.unless, served);
}

}  // namespace

PlatformTable::PlatformTable(const Settings& platforms, const Settings& declared) {
  for (const auto& [name, entry] : platforms.entries()) {
    if (name == "kubernetes") {
      common_reconcilers_ = entry["reconcilers"].texts();
      continue;
    }
    if (platforms_.size() == std::numeric_limits<Set>::digits) {
      entry.fail("there can be at most 64 platforms");
    }
    const Set bit = Set{1} << platforms_.size();
    platforms_.push_back({.name = name,
                          .title = printable(entry["title"].text(name)),
                          .severity = entry["severity"].severity(Severity::Warn),
                          .markers = entry["markers"].texts(),
                          .unless = entry["unless"].texts(),
                          .reconcilers = entry["reconcilers"].texts()});
    for (const std::string& user : platforms_.back().reconcilers) {
      reconciler_owners_[user] |= bit;
    }
    for (const std::string& group : entry["groups"].texts()) {
      group_owners_[group] |= bit;
    }
    for (const std::string& resource : entry["legacyResources"].texts()) {
      legacy_resource_owners_[resource] |= bit;
    }
  }

  std::vector<std::string_view> choices{"auto", "kubernetes"};
  const std::size_t first_platform = choices.size();
  for (const Platform& platform : platforms_) {
    choices.push_back(platform.name);
  }
  const std::size_t chosen = declared.choice(choices, 0);
  detect_ = chosen == 0;
  declared_ = chosen < first_platform ? 0 : Set{1} << (chosen - first_platform);
}

PlatformTable::Set ClusterPlatform::current() const {
  if (current_) {
    return *current_;
  }
  PlatformTable::Set found = table_->declared_;
  for (std::size_t i = 0; table_->detect_ && i < table_->platforms_.size(); ++i) {
    // A partial list of groups cannot show that one of `unless` is absent.
    const Platform& platform = table_->platforms_[i];
    if ((complete_ || platform.unless.empty()) && is_shown(platform, *discovery_)) {
      found |= PlatformTable::Set{1} << i;
    }
  }
  return current_.emplace(found);
}

std::string ClusterPlatform::title() const {
  std::string title;
  for (auto left = current(); left != 0; left &= left - 1) {
    title += title.empty() ? "" : " and ";
    title += table_->platforms_[static_cast<std::size_t>(std::countr_zero(left))].title;
  }
  return title.empty() ? "Kubernetes" : title;
}

const Platform* ClusterPlatform::foreign(const PlatformTable::Set* owners) const {
  if (owners == nullptr || (*owners & current()) != 0) {
    return nullptr;
  }
  return &table_->platforms_[static_cast<std::size_t>(std::countr_zero(*owners))];
}

const Platform* ClusterPlatform::foreign_owner(std::string_view group) const {
  const Platform* const owner = foreign(find_in(table_->group_owners_, group));
  return owner != nullptr && discovery_->group(group) == nullptr ? owner : nullptr;
}

const Platform* ClusterPlatform::foreign_legacy_owner(std::string_view resource) const {
  return foreign(find_in(table_->legacy_resource_owners_, resource));
}

bool ClusterPlatform::is_legacy_resource(std::string_view resource) const {
  return find_in(table_->legacy_resource_owners_, resource) != nullptr;
}

bool ClusterPlatform::is_reconciler(std::string_view user) const {
  const PlatformTable::Set* const owners = find_in(table_->reconciler_owners_, user);
  return (owners != nullptr && (*owners & current()) != 0) ||
         std::ranges::find(table_->common_reconcilers_, user) != table_->common_reconcilers_.end();
}

}  // namespace portcullis
