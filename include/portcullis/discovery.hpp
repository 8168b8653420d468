#pragma once

#include <array>
#include <bitset>
#include <string>
#include <string_view>
#include <vector>

#include "portcullis/json.hpp"
#include "portcullis/string_map.hpp"
#include "portcullis/text.hpp"

namespace portcullis {

/// The verbs that requests for resources have, the most common first. Any other verb is one that
/// some component asks the authorizer about, as the RBAC API does with `bind`.
inline constexpr auto request_verbs = std::to_array<std::string_view>(
    {"get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"});
using RequestVerbs = std::bitset<request_verbs.size()>;

/// The set that holds only `verb`; empty if that is not one of `request_verbs`.
inline RequestVerbs request_verb(std::string_view verb) {
  return RequestVerbs(1) << position_in<request_verbs>(verb);
}
std::vector<std::string_view> names_of(RequestVerbs verbs);

struct ApiResource {
  /// The verbs that it, or one of its subresources, is served with; empty if they are unknown.
  [[nodiscard]] RequestVerbs verbs_of(std::string_view subresource) const;

  bool namespaced = true;
  /// What people write for it that RBAC does not accept: its singular, kind and short names.
  std::vector<std::string> aliases{};
  std::vector<std::string> subresources{};
  /// Its own, and then those of each of `subresources`.
  std::vector<RequestVerbs> verbs{};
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
