#include "rbac/spelling.hpp"

#include <fmt/format.h>

#include <array>
#include <boost/container/small_vector.hpp>
#include <optional>

#include "portcullis/discovery.hpp"
#include "portcullis/platform.hpp"

namespace portcullis {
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

const ApiResource* find_resource(const ApiGroup* group, std::string_view name) {
  return group == nullptr ? nullptr : find_in(group->resources, name);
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

std::string suggest_subresource(const ApiResource& resource, std::string_view parent,
                                std::string_view suffix) {
  const std::vector<std::string_view> known(resource.subresources.begin(),
                                            resource.subresources.end());
  const auto meant = nearest(suffix.substr(suffix.empty() ? 0 : 1), known);
  return meant ? write(fmt::format("{}/{}", parent, *meant)) : "Drop it";
}

/// Checks the terms of one rule.
class RuleSpelling {
 public:
  /// Each search for a better spelling is counted in `searches`.
  RuleSpelling(const Rule& rule, const Facts& facts, bool in_namespaced_role,
               std::size_t& searches);

  /// Whether anything is known of the rule's groups. If not, any resource or verb may be right.
  [[nodiscard]] bool is_judgeable() const { return judgeable_; }

  [[nodiscard]] std::optional<Misspelling> check_group(std::string_view group) const;
  [[nodiscard]] std::optional<Misspelling> check_resource(std::string_view resource) const;
  [[nodiscard]] std::optional<Misspelling> check_name(std::string_view name) const;
  [[nodiscard]] std::optional<Misspelling> check_verb(std::string_view verb) const;

 private:
  struct Group {
    std::string_view name;
    /// Null for an add-on's.
    const ApiGroup* built_in;
    /// Null if the cluster does not serve it.
    const ApiGroup* served;

    [[nodiscard]] bool is_known() const { return built_in != nullptr || served != nullptr; }
  };
  enum class Match : std::uint8_t { None, OutOfScope, Possible };

  [[nodiscard]] Group look_up(std::string_view name) const;
  [[nodiscard]] Match match(const Group& group, std::string_view parent,
                            std::string_view sub) const;
  [[nodiscard]] std::optional<Misspelling> explain_absence(std::string_view parent,
                                                           std::string_view suffix) const;
  [[nodiscard]] std::string suggest(std::string_view parent, std::string_view suffix) const;

  const Rule& rule_;
  const Facts& facts_;
  std::size_t& searches_;
  bool in_namespaced_role_;
  boost::container::small_vector<Group, 4> groups_;
  bool judgeable_;
  bool all_built_in_ = true;
};

RuleSpelling::RuleSpelling(const Rule& rule, const Facts& facts, bool in_namespaced_role,
                           std::size_t& searches)
    : rule_(rule),
      facts_(facts),
      searches_(searches),
      in_namespaced_role_(in_namespaced_role),
      judgeable_(!rule.non_resource_urls.empty()) {
  // Each resource costs as much as the rule has groups.
  if (constexpr std::size_t most_groups = 32; rule.api_groups.size() > most_groups) {
    return;
  }
  for (const std::string_view name : rule.api_groups) {
    const Group& group = groups_.emplace_back(look_up(name));
    judgeable_ = judgeable_ || name == "*" || group.is_known();
    all_built_in_ = all_built_in_ && group.built_in != nullptr;
  }
}

RuleSpelling::Group RuleSpelling::look_up(std::string_view name) const {
  static const ApiGroup removed;
  return {name, name == "extensions" ? &removed : Discovery::built_in().group(name),
          facts_.discovery.group(name)};
}

std::optional<Misspelling> RuleSpelling::check_group(std::string_view group) const {
  const auto misspelling = [&](std::string_view why, std::string advice) {
    return Misspelling{
        fmt::format("the API group \"{}\" matches nothing: {}", printable(group), why),
        std::move(advice)};
  };
  if (group == "core" || group == "v1" || group == "core/v1") {
    return misspelling("the core group's name is empty", write(""));
  }
  const auto* const odd = std::ranges::find_if(
      group, [](char c) { return c == '/' || c == '*' || (c >= 'A' && c <= 'Z'); });
  if (odd == group.end() || group == "*") {
    return std::nullopt;
  }
  if (*odd == '/') {
    return misspelling("a group has no version", write({group.begin(), odd}));
  }
  if (*odd == '*') {
    return misspelling("* works only on its own", "List each group");
  }
  const std::string lower = lowercase(group);
  return look_up(lower).is_known()
             ? std::optional(misspelling("names are lower case", write(lower)))
             : std::nullopt;
}

RuleSpelling::Match RuleSpelling::match(const Group& group, std::string_view parent,
                                        std::string_view sub) const {
  if (const ApiResource* built_in = find_resource(group.built_in, parent);
      has_subresource(built_in, sub)) {
    const auto is_ordinary = [](std::string_view verb) {
      return contains(Names(resource_verbs).first(ordinary_verb_count), verb);
    };
    const bool out_of_scope =
        in_namespaced_role_ && !built_in->namespaced && is_beyond_namespaces(group.name, parent) &&
        rule_.verbs.size() <= ordinary_verb_count && std::ranges::all_of(rule_.verbs, is_ordinary);
    return out_of_scope ? Match::OutOfScope : Match::Possible;
  }
  // An add-on may check subresources that it does not serve.
  const bool possible =
      !group.is_known() || (group.served != nullptr && group.served->stale) ||
      has_subresource(find_resource(group.served, parent), group.built_in == nullptr ? "" : sub) ||
      is_permission_only(group.name, parent, sub) ||
      (group.name.empty() && facts_.platform.is_legacy_resource(parent));
  return possible ? Match::Possible : Match::None;
}

std::optional<Misspelling> RuleSpelling::check_resource(std::string_view resource) const {
  std::string_view sub = resource;
  const std::string_view parent = take_until(sub, '/');
  if (sub == "*") {
    return Misspelling{fmt::format("\"{}\" matches nothing: * is not a wildcard after a slash",
                                   printable(resource)),
                       parent == "*" ? write("*") : "List each subresource"};
  }
  Match best = parent == "*" || groups_.empty() ? Match::Possible : Match::None;
  for (auto group = groups_.begin(); group != groups_.end() && best != Match::Possible; ++group) {
    best = std::max(best, match(*group, parent, sub));
  }
  if (best == Match::OutOfScope) {
    return Misspelling{fmt::format("{} are cluster-scoped, so a Role cannot grant them", parent),
                       "Move them to a ClusterRole with a ClusterRoleBinding"};
  }
  return best == Match::None ? explain_absence(parent, resource.substr(parent.size()))
                             : std::nullopt;
}

std::optional<Misspelling> RuleSpelling::explain_absence(std::string_view parent,
                                                         std::string_view suffix) const {
  const auto dead = [&](std::string_view why, std::string advice) {
    return Misspelling{
        fmt::format("\"{}{}\" matches nothing: {}", printable(parent), printable(suffix), why),
        std::move(advice)};
  };
  for (const Group& group : groups_) {
    ++searches_;
    for (const ApiGroup* known : {group.built_in, group.served}) {
      if (const auto plural = plural_of(known, parent)) {
        return *plural == parent
                   ? dead(fmt::format("{} have no such subresource", parent),
                          suggest_subresource(known->resources.at(std::string(parent)), parent,
                                              suffix))
                   : dead("RBAC takes the lower-case plural",
                          write(fmt::format("{}{}", *plural, suffix)));
      }
    }
  }
  // An add-on's CRDs arrive one by one, so a name that is not there yet proves nothing.
  if (!all_built_in_) {
    return std::nullopt;
  }
  if (parent == "podsecuritypolicies") {
    return dead("they were removed in Kubernetes 1.25",
                "Drop them, and use Pod Security Admission");
  }
  return dead(groups_.size() == 1 && groups_[0].name == "extensions"
                  ? "the extensions group was removed in Kubernetes 1.22"
                  : fmt::format("the API group \"{}\" has no such resource",
                                fmt::join(rule_.api_groups, "\" or \"")),
              suggest(parent, suffix));
}

std::string RuleSpelling::suggest(std::string_view parent, std::string_view suffix) const {
  for (const Discovery* discovery : {&Discovery::built_in(), &facts_.discovery}) {
    std::optional<std::string_view> home;
    for (const auto& [name, group] : discovery->groups()) {
      if (find_in(group.resources, parent) != nullptr && (!home || name < *home)) {
        home = name;
      }
    }
    if (home) {
      return fmt::format("Put it in a rule with apiGroups: [{}]", quote(*home));
    }
  }
  std::vector<std::string_view> neighbours;
  for (const auto& [name, unused] : groups_.front().built_in->resources) {
    neighbours.push_back(name);
  }
  const auto meant = nearest(parent, neighbours);
  return meant ? write(fmt::format("{}{}", *meant, suffix))
               : "Drop it, or name the group that serves it";
}

std::optional<Misspelling> RuleSpelling::check_name(std::string_view name) const {
  // Signers do take "example.com/*", and an add-on may define patterns of its own.
  const bool is_pattern = name == "*" ? rule_.resource_names.size() == 1
                                      : all_built_in_ && !name.ends_with("/*") &&
                                            name.find('*') != std::string_view::npos;
  if (!is_pattern) {
    return std::nullopt;
  }
  return Misspelling{
      fmt::format("{} in resourceNames is a literal name, not a wildcard", printable(name)),
      name == "*" ? "Leave resourceNames out to cover every name" : "List each name"};
}

std::optional<Misspelling> RuleSpelling::check_verb(std::string_view verb) const {
  const bool on_urls = !rule_.non_resource_urls.empty();
  const Names valid = on_urls ? Names(url_verbs) : Names(resource_verbs);
  // Kubernetes' newer verbs are qualified, as in "impersonate:user-info".
  if (contains(valid, verb) || verb.find(':') != std::string_view::npos) {
    return std::nullopt;
  }
  ++searches_;
  std::optional<std::string_view> meant = nearest(verb, valid, verb.size() < 3 ? 0 : 1);
  // An add-on may define verbs of its own, so there only a slip of the finger is certain.
  if (!meant && !all_built_in_) {
    return std::nullopt;
  }
  for (const auto& [synonym, real] : verb_synonyms) {
    meant = !on_urls && synonym == verb ? real : meant;
  }
  return Misspelling{
      fmt::format("no request {}has the verb \"{}\"", on_urls ? "for a URL " : "", printable(verb)),
      meant ? write(*meant) : "Drop it"};
}

std::optional<Misspelling> check_shape(const Rule& rule) {
  const auto lacks = [](std::string_view field) {
    return Misspelling{fmt::format("the rule has no {}, so it matches nothing", field),
                       fmt::format("Add {}", field)};
  };
  if (rule.verbs.empty()) {
    return lacks("verbs");
  }
  if (rule.non_resource_urls.empty() && (rule.api_groups.empty() || rule.resources.empty())) {
    return lacks(rule.api_groups.empty() ? "apiGroups" : "resources");
  }
  return std::nullopt;
}

}  // namespace

std::vector<std::pair<std::size_t, Misspelling>> find_misspellings(Rules rules, const Facts& facts,
                                                                   bool in_namespaced_role) {
  constexpr std::size_t most_misspellings = 100;
  constexpr std::size_t most_searches = 1000;
  constexpr std::size_t most_look_ups = 50'000;
  std::vector<std::pair<std::size_t, Misspelling>> misspellings;
  std::size_t searches = 0;
  std::size_t look_ups = 0;
  const auto may_go_on = [&] {
    return misspellings.size() < most_misspellings && searches < most_searches &&
           look_ups < most_look_ups;
  };
  for (std::size_t i = 0; i < rules.size() && may_go_on(); ++i) {
    const Rule& rule = rules[i];
    const RuleSpelling spelling(rule, facts, in_namespaced_role, searches);
    const auto check_each = [&](Names terms, std::size_t cost, const auto& check) {
      for (std::size_t t = 0; t < terms.size() && may_go_on(); ++t, look_ups += cost) {
        if (auto misspelling = check(terms[t])) {
          misspellings.emplace_back(i, *std::move(misspelling));
        }
      }
    };
    if (auto misspelling = check_shape(rule)) {
      misspellings.emplace_back(i, *std::move(misspelling));
    }
    check_each(rule.api_groups, 1, [&](auto group) { return spelling.check_group(group); });
    check_each(rule.resource_names, 1, [&](auto name) { return spelling.check_name(name); });
    if (spelling.is_judgeable()) {
      check_each(rule.resources, rule.api_groups.size(),
                 [&](auto name) { return spelling.check_resource(name); });
      check_each(rule.verbs, 1, [&](auto verb) { return spelling.check_verb(verb); });
    }
  }
  return misspellings;
}

}  // namespace portcullis
