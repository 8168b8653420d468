#include "rbac/question.hpp"

#include <fmt/format.h>

#include <boost/unordered/unordered_flat_set.hpp>

#include "base/error.hpp"
#include "rbac/rule_fields.hpp"
#include "rbac/rule_words.hpp"

namespace portcullis {
namespace {

using Words = boost::unordered_flat_set<std::string_view, TextHash>;

/// What Kubernetes asks its authorizer about, besides the resources that it serves.
const RuleList& unlisted_requests() {
  static const RuleList rules = rules_from({
      {"", "users groups", "get list watch create update patch delete deletecollection *"},
      {"", "nodes/log nodes/metrics nodes/stats", "impersonate bind escalate use proxy"},
      {"authentication.k8s.io", "uids userextras", "impersonate"},
      {"certificates.k8s.io", "signers", "approve sign attest"},
  });
  return rules;
}

[[noreturn]] void reject(std::string_view what, std::string_view word,
                         std::vector<std::string_view> known) {
  std::ranges::sort(known);
  const auto meant = nearest(lowercase(word), known);
  throw InputError(
      fmt::format("neither the API nor any role knows the {} \"{}\"{}", what, printable(word),
                  meant ? fmt::format("; did you mean \"{}\"?", printable(*meant)) : ""));
}

/// The words that a question may use. Roles count too, as files seldom include the CRDs.
class Vocabulary {
 public:
  Vocabulary(const Discovery& discovery, const Rbac& rbac) : discovery_(discovery) {
    learn(unlisted_requests());
    auto scopes = rbac.namespaces();
    scopes.emplace_back();
    for (const std::string_view ns : scopes) {
      for (const Role* role : rbac.roles_in(ns)) {
        learn(role->rules);
      }
    }
  }

  void check_verb(std::string_view verb, bool on_url) const {
    Words known = verbs_;
    if (on_url) {
      known.insert({"head", "post", "put", "options"});
    }
    if (!known.contains(verb)) {
      reject("verb", verb, {known.begin(), known.end()});
    }
  }

  /// The group and the plural that "deployments.apps", "deployments" or "deploy" stands for.
  [[nodiscard]] std::pair<std::string_view, std::string_view> resolve(
      std::string_view typed) const {
    std::string_view group = typed;
    const std::string_view word = take_until(group, '.');
    if (word == "*") {
      return {typed == "*" ? typed : checked_group(group), word};
    }
    std::vector<std::pair<std::string_view, std::string_view>> found =
        served_as(word, group, typed);
    const bool is_served = !found.empty();
    for (const auto& [name, resources] : named_) {
      // Offline, all that may be known of an add-on's group is a wildcard.
      const bool is_open = word != typed && name == group && resources.contains("*") &&
                           discovery_.group(group) == nullptr;
      if (!is_served && (word == typed ? name != "*" : name == group) &&
          (is_open || resources.contains(word))) {
        found.emplace_back(name, word);
      }
    }
    std::ranges::sort(found);
    if (found.empty()) {
      reject_resource(typed, word != typed);
    }
    if (found.size() > 1 && !found.front().first.empty()) {
      throw InputError(
          fmt::format(R"("{0}" is in several API groups; write "{1}.{2}" or "{3}.{4}")",
                      printable(typed), printable(found[0].second), printable(found[0].first),
                      printable(found[1].second), printable(found[1].first)));
    }
    return found.front();
  }

  void check_subresource(std::string_view group, std::string_view resource,
                         std::string_view subresource) const {
    std::vector<std::string_view> known{"finalizers", "scale", "status"};
    const ApiGroup* const served = discovery_.group(group);
    if (const auto* const parent =
            served == nullptr ? nullptr : find_in(served->resources, resource)) {
      known.insert(known.end(), parent->subresources.begin(), parent->subresources.end());
    }
    for (std::string_view named : with_subresources_) {
      if (const auto parent = take_until(named, '/');
          parent == resource || parent == "*" || resource == "*") {
        known.push_back(named);
      }
    }
    if (!contains(known, subresource) && resource != "userextras") {
      reject("subresource", subresource, std::move(known));
    }
  }

 private:
  void learn(Rules rules) {
    for (const Rule& rule : rules) {
      verbs_.insert(rule.verbs.begin(), rule.verbs.end());
      groups_.insert(rule.api_groups.begin(), rule.api_groups.end());
      for (const std::string_view resource : rule.resources) {
        const std::string_view suffix = subresource_suffix(resource);
        if (!suffix.empty()) {
          with_subresources_.insert(resource);
        }
        for (const std::string_view group : rule.api_groups) {
          named_[group].insert(resource.substr(0, resource.size() - suffix.size()));
        }
      }
    }
  }

  [[nodiscard]] std::vector<std::pair<std::string_view, std::string_view>> served_as(
      std::string_view word, std::string_view group, std::string_view typed) const {
    std::vector<std::pair<std::string_view, std::string_view>> found;
    for (const auto& [name, served] : discovery_.groups()) {
      for (const auto& [plural, resource] : served.resources) {
        if ((word == typed || name == group) &&
            (plural == word ||
             std::ranges::find(resource.aliases, word) != resource.aliases.end())) {
          found.emplace_back(name, plural);
        }
      }
    }
    // Kubernetes means its own by these, though OpenShift serves resources of the same names.
    if (typed == "users" || typed == "groups") {
      found.emplace_back("", word);
    }
    return found;
  }

  [[nodiscard]] std::string_view checked_group(std::string_view group) const {
    if (group != "*" && discovery_.group(group) == nullptr && !groups_.contains(group)) {
      std::vector<std::string_view> known(groups_.begin(), groups_.end());
      for (const auto& [name, unused] : discovery_.groups()) {
        known.push_back(name);
      }
      reject("API group", group, std::move(known));
    }
    return group;
  }

  [[noreturn]] void reject_resource(std::string_view typed, bool with_group) const {
    std::vector<std::string> known;
    const auto add = [&](std::string_view group, std::string_view resource) {
      known.push_back(with_group && !group.empty() ? fmt::format("{}.{}", resource, group)
                                                   : std::string(resource));
    };
    for (const auto& [name, served] : discovery_.groups()) {
      for (const auto& [plural, unused] : served.resources) {
        add(name, plural);
      }
    }
    for (const auto& [name, resources] : named_) {
      for (const std::string_view resource : resources) {
        add(name, resource);
      }
    }
    reject("resource", typed, {known.begin(), known.end()});
  }

  const Discovery& discovery_;
  Words verbs_;
  Words groups_;
  Words with_subresources_;
  /// The resources that roles name, by group.
  StringMap<Words, std::string_view> named_;
};

}  // namespace

Question Question::read(std::string_view verb, std::string_view resource, std::string_view name,
                        std::string_view ns, const Discovery& discovery, const Rbac& rbac) {
  const Vocabulary vocabulary(discovery, rbac);
  const bool is_url = resource.starts_with('/');
  vocabulary.check_verb(verb, is_url);
  Question question;
  if (is_url) {
    if (!name.empty()) {
      throw InputError("a request for a URL has no name");
    }
    question.request.add(Rule{.non_resource_urls = {&resource, 1}, .verbs = {&verb, 1}});
    return question;
  }
  const std::string_view suffix = subresource_suffix(resource);
  const auto [group, plural] =
      vocabulary.resolve(resource.substr(0, resource.size() - suffix.size()));
  if (!suffix.empty()) {
    vocabulary.check_subresource(group, plural, suffix.substr(1));
  }
  const std::string whole = fmt::format("{}{}", plural, suffix);
  const std::string_view term = whole;
  question.request.add(Rule{.api_groups = {&group, 1},
                            .resources = {&term, 1},
                            .resource_names = {&name, name.empty() ? 0U : 1U},
                            .verbs = {&verb, 1}});
  question.ns = is_beyond_namespaces(group, term) ? "" : ns;
  return question;
}

bool Question::is_allowed_by(const Role& role) const {
  // RBAC matches a request that names no object to the name "".
  static constexpr std::string_view no_name;
  Rule asked = *request.begin();
  if (!asked.resources.empty() && asked.resource_names.empty()) {
    asked.resource_names = {&no_name, 1};
  }
  // Asked once, so an index of the role would cost more than it saves.
  RuleList common;
  for (const Rule& rule : role.rules) {
    intersect(rule, asked, common);
  }
  return !common.empty() && Permissions(common).covers(asked);
}

}  // namespace portcullis
