#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "portcullis/json.hpp"
#include "portcullis/string_map.hpp"

namespace portcullis {

struct ApiResource {
  bool namespaced = true;
  /// What people write for it that RBAC does not accept: its singular, kind and short names.
  std::vector<std::string> aliases{};
  std::vector<std::string> subresources{};
};

struct ApiGroup {
  /// Its server is not answering, so its resources are unknown rather than absent.
  bool stale = false;
  StringMap<ApiResource> resources{};
};

/// The API groups that a cluster serves, all versions merged.
class Discovery {
 public:
  /// What every kube-apiserver can serve, gated APIs included.
  static const Discovery& built_in();

  [[nodiscard]] const ApiGroup* group(std::string_view name) const {
    return find_in(groups_, name);
  }
  [[nodiscard]] const StringMap<ApiGroup>& groups() const { return groups_; }

  /// Adds an APIGroupDiscoveryList.
  void add_listing(Json listing);
  /// Adds a CustomResourceDefinition. Its name alone is enough.
  void add_definition(Json definition);
  /// Adds "plural.group".
  ApiResource& add_resource(std::string_view qualified_name);

 private:
  StringMap<ApiGroup> groups_;
};

/// Whether `resource` is one of Kubernetes' own that no grant in a namespace reaches.
bool is_beyond_namespaces(std::string_view group, std::string_view resource);

}  // namespace portcullis
