#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "portcullis/json.hpp"
#include "portcullis/settings.hpp"
#include "sources/registry/reference.hpp"

namespace portcullis {

struct Mirror {
  /// A registry, a prefix of repositories or "*.domain".
  std::string source;
  std::vector<std::string> mirrors;
  bool never_contact_source = false;

  friend bool operator==(const Mirror&, const Mirror&) = default;
};

/// The mirrors in a list of ImageDigestMirrorSets.
std::vector<Mirror> read_mirror_sets(Json list);

/// Where to look for `image`: the mirrors of its most specific sources first, and then itself.
std::vector<Reference> locations_of(const Reference& image, std::vector<Mirror> mirrors);

/// The `registries` section.
struct RegistrySettings {
  RegistrySettings() = default;
  explicit RegistrySettings(const Settings& settings);

  std::string ca_file;
  std::string ca;
  std::vector<std::string> allowed_hosts;
  std::vector<Mirror> mirrors;
  /// The administrator's word on the labels of a CPO image, or of a release's CPO image.
  std::map<std::string, std::set<std::string, std::less<>>> known_images;

  friend bool operator==(const RegistrySettings&, const RegistrySettings&) = default;
};

}  // namespace portcullis
