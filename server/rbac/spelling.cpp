#include "rbac/spelling.hpp"

#include <fmt/format.h>

#include <array>
#include <boost/container/small_vector.hpp>
#include <optional>

#include "portcullis/discovery.hpp"
#include "portcullis/platform.hpp"
#include "rbac/resource_names.hpp"

namespace portcullis {
namespace {

using Confidence = Misspelling::Confidence;

/// The rules of one role, and what they are checked against.
struct Context {
  Rules rules;
  const Discovery& discovery;
  /// Null if no cluster is known.
  const ClusterPlatform* platform;
  bool in_namespaced_role;
};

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

bool is_tidy_group(std::string_view name) {
  return name != "core" && name != "v1" && std::ranges::none_of(name, [](char c) {
           return c == '/' || c == '*' || (c >= 'A' && c <= 'Z');
         });
}

/// How a group is written once a version is cut off and its case is put right.
std::string tidied_group(std::string_view name) {
  const std::string group = lowercase(name.substr(0, name.find('/')));
  return group == "core" || group == "v1" ? "" : group;
}

/// Checks the terms of one rule.
class RuleSpelling {
 public:
  /// Each search for a better spelling is counted in `searches`.
  RuleSpelling(const Rule& rule, const Context& context, std::size_t& searches);

  /// Whether anything is known of the rule's groups. If not, any resource or verb may be right.
  [[nodiscard]] bool is_judgeable() const { return judgeable_; }
  [[nodiscard]] bool has_only_request_verbs() const { return only_request_verbs_; }

  [[nodiscard]] std::optional<Misspelling> check_group(const RuleTerm& term) const;
  [[nodiscard]] std::optional<Misspelling> check_resource(const RuleTerm& term) const;
  [[nodiscard]] std::optional<Misspelling> check_name(const RuleTerm& term) const;
  [[nodiscard]] std::optional<Misspelling> check_verb(const RuleTerm& term) const;

 private:
  /// The group that an entry of apiGroups was meant to be, so that one pass finds every slip.
  struct Group {
    std::string_view name;
    /// Null for an add-on's.
    const ApiGroup* built_in;
    /// Null if the cluster does not serve it.
    const ApiGroup* served;
    /// Unknown, but nothing suggests a slip.
    bool is_plausible = false;

    [[nodiscard]] bool is_known() const { return built_in != nullptr || served != nullptr; }
  };
  enum class Match : std::uint8_t { None, OtherVerbs, OutOfScope, Possible };

  [[nodiscard]] Group look_up(std::string_view name) const;
  [[nodiscard]] Group meant_by(std::string_view name) const;
  [[nodiscard]] Match match(const Group& group, std::string_view parent,
                            std::string_view sub) const;
  [[nodiscard]] std::optional<Misspelling> explain_absence(const RuleTerm& term) const;
  [[nodiscard]] Misspelling suggest_neighbour(const RuleTerm& term, std::string problem) const;
  [[nodiscard]] Misspelling explain_verbs(const RuleTerm& term) const;
  [[nodiscard]] Misspelling send_home(const RuleTerm& term, const ResourceReading& home,
                                      std::string problem) const;
  /// Whether every resource of the rule is absent from its one group and belongs in `home`.
  [[nodiscard]] bool all_belong_in(std::string_view home) const;

  /// Each costs as much as the rule has groups, or a search of every group.
  static constexpr std::size_t most_terms = 32;

  const Rule& rule_;
  const Context& context_;
  std::size_t& searches_;
  boost::container::small_vector<Group, 4> groups_;
  RequestVerbs verbs_;
  bool only_request_verbs_ = true;
  bool judgeable_;
  bool all_built_in_ = true;
};

RuleSpelling::RuleSpelling(const Rule& rule, const Context& context, std::size_t& searches)
    : rule_(rule),
      context_(context),
      searches_(searches),
      judgeable_(!rule.non_resource_urls.empty()) {
  if (rule.api_groups.size() > most_terms) {
    return;
  }
  for (const std::string_view name : rule.api_groups) {
    const Group& group = groups_.emplace_back(meant_by(name));
    judgeable_ = judgeable_ || name == "*" || group.is_known();
    all_built_in_ = all_built_in_ && group.built_in != nullptr;
  }
  if (!judgeable_) {
    return;
  }
  for (const std::string_view verb : rule.verbs) {
    const RequestVerbs one = verb == "*" ? ~RequestVerbs() : request_verb(verb);
    verbs_ |= one;
    only_request_verbs_ = only_request_verbs_ && one.any();
  }
}

RuleSpelling::Group RuleSpelling::look_up(std::string_view name) const {
  static const ApiGroup removed;
  return {name, name == "extensions" ? &removed : Discovery::built_in().group(name),
          context_.discovery.group(name)};
}

RuleSpelling::Group RuleSpelling::meant_by(std::string_view name) const {
  const Group written = look_up(name);
  if (written.is_known() || name == "*" || rule_.resources.empty()) {
    return written;
  }
  if (is_tidy_group(name) && !is_built_in_resource(rule_.resources.front())) {
    return {name, nullptr, nullptr, true};
  }
  const std::string tidied = tidied_group(name);
  for (const auto& [known, group] : Discovery::built_in().groups()) {
    // "app" or "rbac" could be an add-on's, but not with the very resources of the real group.
    const auto is_there = [&](std::string_view resource) {
      return find_resource(&group, take_until(resource, '/')) != nullptr;
    };
    const std::string_view candidate = known;
    const bool is_short_form =
        candidate.starts_with(tidied) && candidate.substr(tidied.size()).starts_with('.');
    const bool may_be_slip =
        !known.empty() && known.size() + 1 >= tidied.size() && tidied.size() + 1 >= known.size();
    if (known == tidied ||
        ((is_short_form || may_be_slip) && std::ranges::all_of(rule_.resources, is_there) &&
         (is_short_form || is_slip_for(tidied, candidate)))) {
      return look_up(known);
    }
  }
  const auto served = context_.discovery.groups().find(tidied);
  return served == context_.discovery.groups().end() ? written : look_up(served->first);
}

std::optional<Misspelling> RuleSpelling::check_group(const RuleTerm& term) const {
  const std::string_view written = term.text();
  const bool is_judged = term.index < groups_.size();
  const bool is_as_meant = is_judged && groups_[term.index].name == written;
  if (written == "*" ||
      (is_as_meant && (groups_[term.index].is_known() || groups_[term.index].is_plausible))) {
    return std::nullopt;
  }
  const auto problem = [&](std::string_view why) {
    return fmt::format("the API group \"{}\" matches nothing: {}", printable(written), why);
  };
  if (written.find('*') != std::string_view::npos) {
    return Misspelling{problem("* works only on its own"), "List the groups that are needed"};
  }
  const bool has_version = written.find('/') != std::string_view::npos;
  if (!is_judged || !groups_[term.index].is_known()) {
    return has_version ? std::optional(term.rewrite(problem("a group has no version"),
                                                    tidied_group(written), true))
                       : std::nullopt;
  }
  const std::string_view meant = groups_[term.index].name;
  std::string_view why = lowercase(written) == meant ? "names are lower case" : "it is misspelt";
  if (meant.empty() || has_version) {
    why = meant.empty() ? "the core group's name is empty" : "a group has no version";
  }
  return term.rewrite(problem(why), meant, true);
}

RuleSpelling::Match RuleSpelling::match(const Group& group, std::string_view parent,
                                        std::string_view sub) const {
  if (const ApiResource* built_in = find_resource(group.built_in, parent);
      has_subresource(built_in, sub)) {
    if (!only_request_verbs_ || verbs_.none()) {
      return Match::Possible;
    }
    if (context_.in_namespaced_role && !built_in->namespaced &&
        is_beyond_namespaces(group.name, parent)) {
      return Match::OutOfScope;
    }
    // Many good rules list more verbs than one of their resources has, so one verb is enough.
    const RequestVerbs served = built_in->verbs_of(sub);
    // Kubernetes' view role reads bindings, which can only be created, and so do its many copies.
    return served.none() || (served & verbs_).any() || parent == "bindings" ? Match::Possible
                                                                            : Match::OtherVerbs;
  }
  // An add-on may check subresources that it does not serve.
  const ClusterPlatform* const platform = context_.platform;
  const bool possible =
      !group.is_known() || (group.served != nullptr && group.served->stale) ||
      has_subresource(find_resource(group.served, parent), group.built_in == nullptr ? "" : sub) ||
      is_permission_only(group.name, parent, sub) ||
      (group.name.empty() && platform != nullptr && platform->is_legacy_resource(parent));
  return possible ? Match::Possible : Match::None;
}

std::optional<Misspelling> RuleSpelling::check_resource(const RuleTerm& term) const {
  std::string_view sub = term.text();
  const std::string_view parent = take_until(sub, '/');
  if (sub == "*") {
    return Misspelling{
        fmt::format("\"{}\" matches nothing: * is not a wildcard after a slash",
                    printable(term.text())),
        fmt::format("List the {}resources that are needed", parent == "*" ? "" : "sub")};
  }
  Match best = parent == "*" || groups_.empty() ? Match::Possible : Match::None;
  for (auto group = groups_.begin(); group != groups_.end() && best != Match::Possible; ++group) {
    best = std::max(best, match(*group, parent, sub));
  }
  if (best == Match::OutOfScope) {
    Misspelling inert =
        term.drop(fmt::format("{} are cluster-scoped, so a Role cannot grant them", parent),
                  fmt::format("Drop {} from the rule", term.text()));
    inert.alternative =
        "Or, if they are needed, grant only the verbs in use through a ClusterRole and a "
        "ClusterRoleBinding";
    return inert;
  }
  if (best == Match::OtherVerbs) {
    return explain_verbs(term);
  }
  return best == Match::None ? explain_absence(term) : std::nullopt;
}

Misspelling RuleSpelling::explain_verbs(const RuleTerm& term) const {
  std::string_view sub = term.text();
  const std::string_view parent = take_until(sub, '/');
  RequestVerbs served;
  for (const Group& group : groups_) {
    if (const ApiResource* resource = find_resource(group.built_in, parent)) {
      served |= resource->verbs_of(sub);
    }
  }
  return term.drop(fmt::format("{} has only {}", term.text(), fmt::join(names_of(served), ", ")),
                   fmt::format("Drop {} from the rule, which has none of these", term.text()));
}

std::optional<Misspelling> RuleSpelling::explain_absence(const RuleTerm& term) const {
  std::string_view sub = term.text();
  const std::string_view parent = take_until(sub, '/');
  const auto problem = [&](std::string_view why) {
    return fmt::format("\"{}\" matches nothing: {}", printable(term.text()), why);
  };
  for (const Group& group : groups_) {
    ++searches_;
    for (const ApiGroup* known : {group.built_in, group.served}) {
      if (const auto plural = plural_of(known, parent)) {
        const auto meant = read_subresource(group.name, *known, *plural, sub);
        std::string why = problem(*plural == parent || !meant
                                      ? fmt::format("{} have no such subresource", *plural)
                                      : "RBAC takes the lower-case plural");
        return meant ? term.rewrite(std::move(why), meant->spelling, meant->is_certain)
                     : term.drop(std::move(why));
      }
    }
  }
  // An add-on's CRDs arrive one by one, so a name that is not there yet proves nothing.
  if (!all_built_in_) {
    return std::nullopt;
  }
  if (parent == "podsecuritypolicies") {
    return term.drop(problem("they were removed in Kubernetes 1.25"),
                     "Drop them, and use Pod Security Admission");
  }
  std::string absent = problem(
      groups_.size() == 1 && groups_[0].name == "extensions"
          ? "the extensions group was removed in Kubernetes 1.22"
          : fmt::format("the API group \"{}\" has no such resource",
                        printable(fmt::format("{}", fmt::join(rule_.api_groups, "\" or \"")))));
  if (const auto home = find_home(term.text(), context_.discovery)) {
    return send_home(term, *home, std::move(absent));
  }
  return suggest_neighbour(term, std::move(absent));
}

Misspelling RuleSpelling::suggest_neighbour(const RuleTerm& term, std::string problem) const {
  std::string_view sub = term.text();
  const std::string_view parent = take_until(sub, '/');
  for (const Group& group : groups_) {
    std::vector<std::string_view> neighbours;
    for (const auto& [name, unused] : group.built_in->resources) {
      neighbours.push_back(name);
    }
    std::ranges::sort(neighbours);
    const auto plural = nearest(parent, neighbours);
    if (const auto meant =
            plural ? read_subresource(group.name, *group.built_in, *plural, sub) : std::nullopt) {
      return term.rewrite(std::move(problem), meant->spelling,
                          meant->is_certain && is_only_reading(parent, *plural, neighbours));
    }
  }
  return term.drop(std::move(problem), "Drop it, or name the group that serves it");
}

bool RuleSpelling::all_belong_in(std::string_view home) const {
  return groups_.size() == 1 && std::ranges::all_of(rule_.resources, [&](std::string_view name) {
           const std::string_view parent = name.substr(0, name.find('/'));
           return !plural_of(groups_[0].built_in, parent) &&
                  plural_of(look_up(home).built_in, parent);
         });
}

Misspelling RuleSpelling::send_home(const RuleTerm& term, const ResourceReading& home,
                                    std::string problem) const {
  const bool is_respelt = home.spelling != term.text();
  Misspelling moved{
      .problem = std::move(problem),
      .advice = fmt::format("Put it in a rule with apiGroups: [{}]", quote(home.group)),
      .confidence = home.is_certain ? Confidence::Mistake : Confidence::DeadHere};
  // A second group must bring to life nothing but the resources that were dead.
  const auto would_gain_a_meaning = [&](std::string_view name) {
    const std::string_view parent = take_until(name, '/');
    const auto matches = [&](const Group& group) {
      return match(group, parent, name) != Match::None;
    };
    return parent == "*" || (find_resource(look_up(home.group).built_in, parent) != nullptr &&
                             std::ranges::any_of(groups_, matches));
  };
  if (context_.in_namespaced_role && is_beyond_namespaces(home.group, home.spelling)) {
    return term.drop(std::move(moved.problem), "Drop it; a Role could not grant it in any group");
  }
  // Its author has moved it already, and chose the verbs there.
  const auto is_moved = [&](std::string_view resource) {
    return std::ranges::any_of(context_.rules, [&](const Rule& other) {
      return contains(other.api_groups, home.group) && contains(other.resources, resource);
    });
  };
  if (is_moved(home.spelling)) {
    return term.drop(
        std::move(moved.problem),
        fmt::format("Drop it; another rule has it in the API group {}", quote(home.group)));
  }
  if (home.is_certain && rule_.resources.size() <= most_terms &&
      std::ranges::none_of(rule_.resources, is_moved)) {
    searches_ += rule_.resources.size() / 4;
    if (all_belong_in(home.group) && groups_[0].name == rule_.api_groups[0]) {
      moved.advice = fmt::format("Write apiGroups: [{}]", quote(home.group));
      moved.edits = {RuleTerm{"apiGroups", rule_.api_groups, 0}.replaced_by(home.group)};
    } else if (std::ranges::none_of(rule_.resources, would_gain_a_meaning)) {
      moved.advice = fmt::format("Add {} to apiGroups", quote(home.group));
      moved.edits = {Edit::add({}, "apiGroups", std::string(home.group))};
    }
  }
  if (!moved.edits.empty()) {
    moved.confidence = Confidence::Certain;
  }
  if (is_respelt) {
    moved.advice += fmt::format(", and write {}", quote(home.spelling));
    if (!moved.edits.empty()) {
      moved.edits.push_back(term.replaced_by(home.spelling));
    }
  }
  return moved;
}

std::optional<Misspelling> RuleSpelling::check_name(const RuleTerm& term) const {
  const std::string_view name = term.text();
  // Signers do take "example.com/*", and an add-on may define patterns of its own.
  const bool is_pattern = name == "*" ? rule_.resource_names.size() == 1
                                      : all_built_in_ && !name.ends_with("/*") &&
                                            name.find('*') != std::string_view::npos;
  if (!is_pattern) {
    return std::nullopt;
  }
  return Misspelling{
      .problem =
          fmt::format("{} in resourceNames is a literal name, not a wildcard", printable(name)),
      .advice = "List the names that are needed",
      .alternative = name == "*" ? "Or leave resourceNames out, to cover every name" : ""};
}

std::optional<Misspelling> RuleSpelling::check_verb(const RuleTerm& term) const {
  searches_ += request_verb(term.text()).none() ? 1U : 0U;
  return portcullis::check_verb(term, !rule_.non_resource_urls.empty(), all_built_in_);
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

Misspellings check_rules(const Context& context) {
  const Rules rules = context.rules;
  constexpr std::size_t most_misspellings = 100;
  constexpr std::size_t most_searches = 1000;
  constexpr std::size_t most_look_ups = 50'000;
  Misspellings misspellings;
  std::size_t searches = 0;
  std::size_t look_ups = 0;
  const auto may_go_on = [&] {
    return misspellings.size() < most_misspellings && searches < most_searches &&
           look_ups < most_look_ups;
  };
  for (std::size_t i = 0; i < rules.size() && may_go_on(); ++i) {
    const Rule& rule = rules[i];
    const RuleSpelling spelling(rule, context, searches);
    const auto check_each = [&](std::string_view list, Names terms, std::size_t cost, auto check) {
      for (std::size_t t = 0; t < terms.size() && may_go_on(); ++t, look_ups += cost) {
        if (auto misspelling = (spelling.*check)(RuleTerm{list, terms, t})) {
          misspellings.emplace_back(i, *std::move(misspelling));
        }
      }
    };
    if (auto misspelling = check_shape(rule)) {
      misspellings.emplace_back(i, *std::move(misspelling));
    }
    check_each("apiGroups", rule.api_groups, 1, &RuleSpelling::check_group);
    check_each("resourceNames", rule.resource_names, 1, &RuleSpelling::check_name);
    if (!spelling.is_judgeable()) {
      continue;
    }
    check_each("resources", rule.resources, rule.api_groups.size(), &RuleSpelling::check_resource);
    if (!spelling.has_only_request_verbs() || !rule.non_resource_urls.empty()) {
      check_each("verbs", rule.verbs, 1, &RuleSpelling::check_verb);
    }
  }
  return misspellings;
}

}  // namespace

Misspellings find_misspellings(Rules rules, const Facts& facts, bool in_namespaced_role) {
  return check_rules({rules, facts.discovery, &facts.platform, in_namespaced_role});
}

Misspellings find_misspellings(Rules rules) {
  return check_rules({rules, Discovery::built_in(), nullptr, false});
}

}  // namespace portcullis
