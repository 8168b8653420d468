#include "dead_rules/spelling.hpp"

#include <fmt/format.h>

#include <array>

#include "portcullis/discovery.hpp"
#include "portcullis/platform.hpp"

namespace portcullis::policies {
namespace {

/// The most common first.
constexpr auto resource_verbs = std::to_array<std::string_view>(
    {"get", "list", "watch", "create", "update", "patch", "delete", "*", "deletecollection", "use",
     "bind", "escalate", "impersonate", "approve", "sign", "attest", "proxy",
     "request-serviceaccounts-token-audience", "unsafe-delete-ignore-read-errors"});
constexpr std::size_t ordinary_verb_count = 9;
constexpr auto url_verbs = std::to_array<std::string_view>(
    {"get", "*", "head", "post", "put", "patch", "delete", "options"});

constexpr std::array<std::pair<std::string_view, std::string_view>, 8> verb_synonyms{{
    {"describe", "get"},
    {"read", "get"},
    {"add", "create"},
    {"post", "create"},
    {"put", "update"},
    {"edit", "patch"},
    {"apply", "patch"},
    {"remove", "delete"},
}};

/// Kubernetes authorizes against these, but serves none of them.
bool is_permission_only(std::string_view group, std::string_view parent, std::string_view sub) {
  static constexpr auto subresources = std::to_array<std::string_view>(
      {"certificatesigningrequests/nodeclient", "certificatesigningrequests/selfnodeclient",
       "endpoints/restricted", "endpointslices/restricted", "resourceclaims/binding",
       "resourceclaims/driver"});
  if (group.empty() && (parent == "users" || parent == "groups" || parent == "nodes")) {
    return parent != "nodes" || !sub.empty();  // The kubelet's endpoints are nodes' subresources.
  }
  if (group == "authentication.k8s.io") {
    return contains(std::to_array<std::string_view>(
                        {"userextras", "uids", "users", "groups", "serviceaccounts", "nodes"}),
                    parent);
  }
  return (group == "certificates.k8s.io" && parent == "signers") ||
         contains(subresources, fmt::format("{}/{}", parent, sub));
}

bool is_built_in(std::string_view group) {
  return group == "extensions" || Discovery::built_in().group(group) != nullptr;
}

const ApiResource* find_resource(const Discovery& discovery, std::string_view group,
                                 std::string_view name) {
  const ApiGroup* const found = discovery.group(group);
  return found == nullptr ? nullptr : find_in(found->resources, name);
}

bool has_subresource(const ApiResource* resource, std::string_view sub) {
  return resource != nullptr &&
         (sub.empty() || sub == "finalizers" ||
          std::ranges::find(resource->subresources, sub) != resource->subresources.end());
}

/// The plural that `name` is a singular, kind, short name or capitalisation of.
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

std::string write(std::string_view spelling) { return "Write " + quote(spelling); }

}  // namespace

bool RuleSpelling::is_known(std::string_view group) const {
  return is_built_in(group) || facts_.discovery.group(group) != nullptr;
}

std::optional<Slip> RuleSpelling::check_group(std::string_view group) const {
  const auto slip = [&](std::string_view why, std::string advice) {
    return Slip{fmt::format("the API group \"{}\" matches nothing: {}", printable(group), why),
                std::move(advice)};
  };
  if (group == "core" || group == "v1" || group == "core/v1") {
    return slip("the core group's name is empty", write(""));
  }
  const auto* const odd = std::ranges::find_if(
      group, [](char c) { return c == '/' || c == '*' || (c >= 'A' && c <= 'Z'); });
  if (odd == group.end() || group == "*") {
    return std::nullopt;
  }
  if (*odd == '/') {
    return slip("a group has no version", write({group.begin(), odd}));
  }
  if (*odd == '*') {
    return slip("* works only on its own", "List each group");
  }
  const std::string lower = lowercase(group);
  return is_known(lower) ? std::optional(slip("names are lower case", write(lower))) : std::nullopt;
}

std::optional<Slip> RuleSpelling::check_resource(const Rule& rule,
                                                 std::string_view resource) const {
  std::string_view sub = resource;
  const std::string_view parent = take_until(sub, '/');
  if (sub == "*" && std::ranges::any_of(rule.api_groups, [&](std::string_view group) {
        return group == "*" || is_known(group);
      })) {
    return Slip{fmt::format("\"{}\" matches nothing: * is not a wildcard after a slash",
                            printable(resource)),
                parent == "*" ? write("*") : "List each subresource"};
  }
  if (parent == "*") {
    return std::nullopt;
  }
  bool out_of_scope = false;
  for (const std::string_view group : rule.api_groups) {
    const ApiResource* const built_in = find_resource(Discovery::built_in(), group, parent);
    if (has_subresource(built_in, sub)) {
      // A RoleBinding does reach its own namespace, and `bind` on a ClusterRole.
      out_of_scope = in_namespaced_role_ && !built_in->namespaced && parent != "namespaces" &&
                     parent != "clusterroles" &&
                     std::ranges::all_of(rule.verbs, [](std::string_view verb) {
                       return contains(Names(resource_verbs).first(ordinary_verb_count), verb);
                     });
      if (out_of_scope) {
        continue;
      }
      return std::nullopt;
    }
    const ApiGroup* const served = facts_.discovery.group(group);
    const ApiResource* const found = find_resource(facts_.discovery, group, parent);
    // An add-on may check subresources that it does not serve.
    if (!is_known(group) || (served != nullptr && served->stale) ||
        has_subresource(found, is_built_in(group) ? sub : "") ||
        is_permission_only(group, parent, sub) ||
        (group.empty() && facts_.platform.is_legacy_resource(parent))) {
      return std::nullopt;
    }
  }
  if (out_of_scope) {
    return Slip{fmt::format("{} are cluster-scoped, so a Role cannot grant them", parent),
                "Move them to a ClusterRole with a ClusterRoleBinding"};
  }
  return explain_absence(rule, parent, resource.substr(parent.size()));
}

std::optional<Slip> RuleSpelling::explain_absence(const Rule& rule, std::string_view parent,
                                                  std::string_view suffix) const {
  const std::string resource = printable(fmt::format("{}{}", parent, suffix));
  for (const std::string_view group : rule.api_groups) {
    for (const Discovery* discovery : {&Discovery::built_in(), &facts_.discovery}) {
      const auto plural = plural_of(discovery->group(group), parent);
      if (plural == parent) {
        return Slip{
            fmt::format("\"{}\" matches nothing: {} have no such subresource", resource, parent),
            "Drop it"};
      }
      if (plural) {
        return Slip{
            fmt::format("\"{}\" matches nothing: RBAC takes the lower-case plural", resource),
            write(fmt::format("{}{}", *plural, suffix))};
      }
    }
  }
  // An add-on's CRDs arrive one by one, so a name that is not there yet proves nothing.
  if (rule.api_groups.empty() || !std::ranges::all_of(rule.api_groups, is_built_in)) {
    return std::nullopt;
  }
  if (parent == "podsecuritypolicies") {
    return Slip{"podsecuritypolicies were removed in Kubernetes 1.25",
                "Drop them, and use Pod Security Admission"};
  }
  const std::string problem =
      fmt::format("\"{}\" matches nothing: the API group \"{}\" has no such resource", resource,
                  fmt::join(rule.api_groups.first(std::min<std::size_t>(rule.api_groups.size(), 4)),
                            "\" or \""));
  for (const Discovery* discovery : {&Discovery::built_in(), &facts_.discovery}) {
    std::optional<std::string_view> home;
    for (const auto& [name, group] : discovery->groups()) {
      if (find_in(group.resources, parent) != nullptr && (!home || name < *home)) {
        home = name;
      }
    }
    if (home) {
      return Slip{problem, fmt::format("Put it in a rule with apiGroups: [{}]", quote(*home))};
    }
  }
  std::vector<std::string_view> neighbours;
  if (const ApiGroup* group = Discovery::built_in().group(rule.api_groups.front())) {
    for (const auto& [name, unused] : group->resources) {
      neighbours.push_back(name);
    }
  }
  const auto meant = nearest(parent, neighbours);
  return Slip{problem, meant ? write(fmt::format("{}{}", *meant, suffix))
                             : "Drop it, or name the group that serves it"};
}

std::optional<Slip> RuleSpelling::check_verb(const Rule& rule, std::string_view verb) const {
  const bool on_urls = !rule.non_resource_urls.empty();
  const Names valid = on_urls ? Names(url_verbs) : Names(resource_verbs);
  // Kubernetes' newer verbs are qualified, as in "impersonate:user-info".
  if (contains(valid, verb) || verb.find(':') != std::string_view::npos) {
    return std::nullopt;
  }
  // An add-on may define verbs of its own, so there only a slip of the finger is certain.
  const bool closed_set = on_urls || std::ranges::all_of(rule.api_groups, is_built_in);
  std::optional<std::string_view> meant = nearest(verb, valid, verb.size() < 3 ? 0 : 1);
  if (!closed_set && (!meant || std::ranges::none_of(rule.api_groups, [&](std::string_view group) {
        return group == "*" || is_known(group);
      }))) {
    return std::nullopt;
  }
  for (const auto& [synonym, real] : verb_synonyms) {
    meant = !on_urls && synonym == verb ? real : meant;
  }
  return Slip{
      fmt::format("no request {}has the verb \"{}\"", on_urls ? "for a URL " : "", printable(verb)),
      meant ? write(*meant) : "Drop it"};
}

}  // namespace portcullis::policies
