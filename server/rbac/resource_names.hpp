#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>

#include "portcullis/discovery.hpp"

// Finds the resource that a name stands for, or was meant to. A null group has no resources.
namespace portcullis {

inline const ApiResource* find_resource(const ApiGroup* group, std::string_view name) {
  return group == nullptr ? nullptr : find_in(group->resources, name);
}

inline bool has_subresource(const ApiResource* resource, std::string_view sub) {
  return resource != nullptr &&
         (sub.empty() || sub == "finalizers" ||
          std::ranges::find(resource->subresources, sub) != resource->subresources.end());
}

/// Whether any of Kubernetes' own groups has it, whatever subresource follows.
bool is_built_in_resource(std::string_view resource);

/// The plural that `name` is a singular, kind, short name or capitalisation of.
std::optional<std::string_view> plural_of(const ApiGroup* group, std::string_view name);

/// A resource of some group that a term may have been meant to name.
struct ResourceReading {
  std::string_view group;
  /// With the subresource.
  std::string spelling;
  bool is_certain;
};

/// `sub` as a subresource of `plural`, which the group called `name` must have.
std::optional<ResourceReading> read_subresource(std::string_view name, const ApiGroup& group,
                                                std::string_view plural, std::string_view sub);

/// The group that does serve a resource, Kubernetes' own before any add-on's.
std::optional<ResourceReading> find_home(std::string_view resource, const Discovery& served);

}  // namespace portcullis
