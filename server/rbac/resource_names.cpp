#include "rbac/resource_names.hpp"

#include <fmt/format.h>

#include "portcullis/text.hpp"
#include "rbac/misspelling.hpp"

namespace portcullis {

bool is_built_in_resource(std::string_view resource) {
  static const auto names = [] {
    StringMap<bool> all;
    for (const auto& [unused, group] : Discovery::built_in().groups()) {
      for (const auto& entry : group.resources) {
        all[entry.first] = true;
      }
    }
    return all;
  }();
  return find_in(names, take_until(resource, '/')) != nullptr;
}

std::optional<std::string_view> plural_of(const ApiGroup* group, std::string_view name) {
  const std::string lower = lowercase(name);
  if (group != nullptr) {
    for (const auto& [plural, resource] : group->resources) {
      if (plural == lower || std::ranges::find(resource.aliases, lower) != resource.aliases.end()) {
        return plural;
      }
    }
  }
  return std::nullopt;
}

std::optional<ResourceReading> read_subresource(std::string_view name, const ApiGroup& group,
                                                std::string_view plural, std::string_view sub) {
  const ApiResource* const resource = find_resource(&group, plural);
  const std::vector<std::string_view> known(resource->subresources.begin(),
                                            resource->subresources.end());
  // A CRD's name alone does not tell its subresources.
  if (has_subresource(resource, sub) || Discovery::built_in().group(name) == nullptr) {
    return ResourceReading{name, fmt::format("{}{}{}", plural, sub.empty() ? "" : "/", sub), true};
  }
  if (const auto meant = nearest(sub, known)) {
    return ResourceReading{name, fmt::format("{}/{}", plural, *meant),
                           is_only_reading(sub, *meant, known)};
  }
  return nearest(sub, std::to_array<std::string_view>({"finalizers"}), 1)
             ? std::optional(ResourceReading{name, fmt::format("{}/finalizers", plural), true})
             : std::nullopt;
}

std::optional<ResourceReading> find_home(std::string_view resource, const Discovery& served) {
  const std::string_view parent = take_until(resource, '/');
  std::optional<ResourceReading> home;
  for (const auto& [name, group] : Discovery::built_in().groups()) {
    if (const auto plural = plural_of(&group, parent); plural && (!home || name < home->group)) {
      home = read_subresource(name, group, *plural, resource);
    }
  }
  if (home) {
    return home;
  }
  // Add-ons share such names as "clusters", so theirs is only a guess.
  for (const auto& [name, group] : served.groups()) {
    if (find_resource(&group, parent) != nullptr && (!home || name < home->group)) {
      home = read_subresource(name, group, parent, resource);
    }
  }
  if (home) {
    home->is_certain = false;
  }
  return home;
}

}  // namespace portcullis
