#include "portcullis/discovery.hpp"

#include <algorithm>

#include "base/json_document.hpp"
#include "embedded/built_in_resources.hpp"

namespace portcullis {
namespace {

void add_once(std::vector<std::string>& names, std::string_view name) {
  if (!name.empty() && std::ranges::find(names, name) == names.end()) {
    names.emplace_back(name);
  }
}

void add_aliases(ApiResource& resource, Json singular, Json kind, Json short_names) {
  add_once(resource.aliases, singular.text());
  add_once(resource.aliases, lowercase(kind.text()));
  for (const Json name : short_names.items()) {
    add_once(resource.aliases, name.text());
  }
}

/// Where a subresource's verbs are in ApiResource::verbs.
std::size_t position_of(const ApiResource& resource, std::string_view subresource) {
  const auto& names = resource.subresources;
  return subresource.empty()
             ? 0
             : 1 + static_cast<std::size_t>(std::ranges::find(names, subresource) - names.begin());
}

void add_verbs(ApiResource& resource, std::string_view subresource, Json verbs) {
  add_once(resource.subresources, subresource);
  resource.verbs.resize(1 + resource.subresources.size());
  for (const Json verb : verbs.items()) {
    resource.verbs[position_of(resource, subresource)] |= request_verb(verb.text());
  }
}

}  // namespace

std::vector<std::string_view> names_of(RequestVerbs verbs) {
  std::vector<std::string_view> names(request_verbs.begin(), request_verbs.end());
  std::erase_if(names, [&](std::string_view name) { return (request_verb(name) & verbs).none(); });
  return names;
}

RequestVerbs ApiResource::verbs_of(std::string_view subresource) const {
  const std::size_t position = position_of(*this, subresource);
  return position < verbs.size() ? verbs[position] : RequestVerbs();
}

const Discovery& Discovery::built_in() {
  static const Discovery table = [] {
    Discovery read;
    read.add_listing(JsonDocument(std::string(embedded::built_in_resources)).root());
    return read;
  }();
  return table;
}

void Discovery::add_listing(Json listing) {
  for (const Json item : listing["items"].items()) {
    ApiGroup& group = groups_[std::string(item.at("metadata.name").text())];
    for (const Json version : item["versions"].items()) {
      group.stale = group.stale || version["freshness"].text() == "Stale";
      for (const Json entry : version["resources"].items()) {
        ApiResource& resource = group.resources[std::string(entry["resource"].text())];
        resource.namespaced = entry["scope"].text() != "Cluster";
        add_aliases(resource, entry["singularResource"], entry.at("responseKind.kind"),
                    entry["shortNames"]);
        add_verbs(resource, "", entry["verbs"]);
        for (const Json subresource : entry["subresources"].items()) {
          add_verbs(resource, subresource["subresource"].text(), subresource["verbs"]);
        }
      }
    }
  }
}

void Discovery::add_definition(Json definition) {
  ApiResource& resource = add_resource(definition.at("metadata.name").text());
  const Json names = definition.at("spec.names");
  resource.namespaced = definition.at("spec.scope").text() != "Cluster";
  add_aliases(resource, names["singular"], names["kind"], names["shortNames"]);
}

ApiResource& Discovery::add_resource(std::string_view qualified_name) {
  const std::string_view plural = take_until(qualified_name, '.');
  return groups_[std::string(qualified_name)].resources[std::string(plural)];
}

bool is_beyond_namespaces(std::string_view group, std::string_view resource) {
  const std::string_view parent = take_until(resource, '/');
  const ApiGroup* const built_in = Discovery::built_in().group(group);
  const auto* const known = built_in == nullptr ? nullptr : find_in(built_in->resources, parent);
  // A RoleBinding does reach its own namespace, and `bind` on a ClusterRole.
  return known != nullptr && !known->namespaced && parent != "namespaces" &&
         parent != "clusterroles";
}

}  // namespace portcullis
