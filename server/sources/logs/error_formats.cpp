#include "sources/logs/error_formats.hpp"

#include <fmt/format.h>

#include <array>

#include "portcullis/discovery.hpp"
#include "portcullis/objects.hpp"
#include "portcullis/text.hpp"
#include "rbac/rule_fields.hpp"

namespace portcullis {
namespace {

/// Room for the prefix that a log collector puts on each line of a long error.
constexpr std::size_t longest_line_prefix = 256;
/// Room for a denial's message and advice, which come before its rules.
constexpr std::size_t longest_advice = 4096;

constexpr std::string_view escalation_phrase =
    "is attempting to grant RBAC permissions not currently held:";

/// A rule's lists, in the order of rule_fields.
using Lists = std::array<std::vector<std::string>, rule_fields.size()>;
using FieldLabels = std::array<std::string_view, rule_fields.size()>;

constexpr FieldLabels go_labels{
    "APIGroups:", "Resources:", "ResourceNames:", "NonResourceURLs:", "Verbs:"};
constexpr FieldLabels yaml_labels{
    "apiGroups:", "resources:", "resourceNames:", "nonResourceURLs:", "verbs:"};

void add_rule(const Lists& lists, RuleList& rules) {
  std::array<std::vector<std::string_view>, rule_fields.size()> views;
  Rule rule;
  for (std::size_t i = 0; i < lists.size(); ++i) {
    views.at(i).assign(lists.at(i).begin(), lists.at(i).end());
    rule.*rule_fields.at(i).names = views.at(i);
  }
  if (!rule.verbs.empty() && rule.resources.empty() != rule.non_resource_urls.empty()) {
    rules.add(rule);
  }
}

struct Request {
  std::string group{};
  std::string resource{};
  std::string name{};

  void add_to(RuleList& rules, std::initializer_list<std::string_view> verbs) const {
    const std::array<std::string_view, 3> terms{group, resource, name};
    rules.add(Rule{.api_groups = Names(terms).first(1),
                   .resources = Names(terms).subspan(1, 1),
                   .resource_names = Names(terms).last(name.empty() ? 0 : 1),
                   .verbs = verbs});
  }
  [[nodiscard]] Request unnamed() const { return {group, resource}; }
};

/// From `roles.rbac.authorization.k8s.io "reader" is forbidden: `, which comes before the reason.
struct Preamble {
  /// It ends with the resource or kind, without RBAC's own group.
  std::string lead;
  std::string name;
};

/// `ending` is all that lies between the name and the cursor.
Preamble read_preamble(const LogCursor& cursor, std::string_view ending) {
  constexpr std::size_t reach = longest_name + 128;
  std::string before = cursor.behind(reach).rest();
  std::erase(before, ' ');
  if (!before.ends_with(ending)) {
    return {};
  }
  before.resize(before.size() - ending.size());
  const std::size_t open = before.rfind('"');
  if (open == std::string::npos) {
    return {};
  }
  Preamble preamble{before.substr(0, open), before.substr(open + 1)};
  if (const std::string group = fmt::format(".{}", rbac_group); preamble.lead.ends_with(group)) {
    preamble.lead.resize(open - group.size());
  }
  return preamble;
}

bool is_cluster_scoped(const Preamble& preamble) {
  return preamble.lead.ends_with("clusterroles") || preamble.lead.ends_with("clusterrolebindings");
}

/// `[clusterrole.rbac.authorization.k8s.io "a" not found, ...]`.
void read_roles_not_found(LogCursor& cursor, ApiError& error) {
  for (cursor.accept("["); cursor.sees("clusterrole") || cursor.sees("role"); cursor.accept(",")) {
    const Kind kind = cursor.accept("cluster") ? Kind::ClusterRole : Kind::Role;
    cursor.until({"\""});
    const std::string name = cursor.quoted();
    if (!cursor.accept("not found")) {
      return;
    }
    error.roles_not_found.push_back(describe({kind, kind == Kind::Role ? error.ns : "", name}));
  }
}

/// A client stops at its first refusal, though some are known to need more.
void add_needed_next(std::string_view verb, const Request& request, const LogCursor& context,
                     ApiError& error) {
  if (!request.name.empty() && (verb == "get" || verb == "update") &&
      (request.resource == "leases" || request.resource == "configmaps" ||
       request.resource == "endpoints") &&
      context.mentions({"resource lock", "update lock", "leaderelection", "leader election"})) {
    request.add_to(error.needed_next, {"get", "update"});
    request.unnamed().add_to(error.needed_next, {"create"});
    error.note =
        "Leader election reads, creates and updates its lock, and create cannot be "
        "limited by name";
  } else if ((verb == "list" || verb == "watch") &&
             context.mentions({"ailed to list", "ailed to watch", "reflector", "nformer"})) {
    request.add_to(error.needed_next, {"list", "watch"});
    error.note = "An informer both lists and watches";
  } else if (request.resource == "events" && (verb == "create" || verb == "patch") &&
             context.mentions({"rejected event", "will not retry"})) {
    request.unnamed().add_to(error.needed_next, {"create", "patch"});
    error.note = "An event recorder creates events, and patches those that repeat";
  }
}

/// `deployments.apps/scale`.
Request old_request(std::string_view text) {
  std::string_view group = take_until(text, '/');
  const std::string_view resource = take_until(group, '.');
  return {std::string(group), fmt::format("{}{}{}", resource, text.empty() ? "" : "/", text)};
}

bool read_refusal(LogCursor& cursor, const LogCursor& start, ApiError& error) {
  constexpr std::size_t longest_verb = 64;
  LogCursor modern = cursor;
  std::string verb = modern.skip_to({"resource \"", "path \""}, longest_verb).value_or(" ");
  error.old_format = verb.find_first_of(" \"") != std::string::npos;
  Request request;
  if (error.old_format) {
    verb = cursor.word();
    const std::string what =
        cursor.until({"in the namespace", "in project", "at the cluster", "in the cluster"});
    request = old_request(what.starts_with("all ") ? what.substr(what.find(' ') + 1) : what);
  } else if (cursor = modern; cursor.accept("path")) {
    add_rule({{{}, {}, {}, {cursor.quoted()}, {verb}}}, error.missing);
    return static_cast<bool>(cursor);
  } else {
    cursor.expect("resource");
    request.resource = cursor.quoted();
    cursor.expect("in API group");
    request.group = cursor.quoted();
  }
  if (cursor.accept_any({"in the namespace", "in project"})) {
    error.ns = cursor.quoted();
  } else if (!cursor.accept_any({"at the cluster scope", "in the cluster"})) {
    return false;
  }
  if (!cursor || request.resource.empty() ||
      request.resource.find_first_of(" \"") != std::string::npos) {
    return false;
  }
  request.name = read_preamble(start, "\"isforbidden:User\"").name;
  request.add_to(error.missing, {verb});
  LogCursor context = start.line();
  // A wrapped error has its context on the line before.
  if (constexpr std::size_t wrapped = 100; start.position() - context.position() < wrapped &&
                                           !context.mentions({"is forbidden: User"})) {
    context = start.behind(longest_line_prefix);
  }
  add_needed_next(verb, request, context, error);
  return true;
}

/// Fields with `labels`, in any order.
void read_rule(LogCursor& cursor, const FieldLabels& labels, RuleList& rules) {
  Lists lists;
  const auto accepted = [&](std::string_view label) { return cursor.accept(label); };
  for (const auto* label = labels.begin();
       (label = std::ranges::find_if(labels, accepted)) != labels.end(); cursor.accept(",")) {
    lists.at(static_cast<std::size_t>(label - labels.begin())) = cursor.quoted_list();
  }
  if (cursor) {
    add_rule(lists, rules);
  }
}

/// Moves to the next of `starts`, unless another error comes first. Returns what it passed.
std::optional<std::string> next_rule(LogCursor& cursor, LogCursor::Phrases starts,
                                     std::size_t reach) {
  LogCursor moved = cursor;
  auto passed = moved.skip_to(starts, reach);
  if (!passed || passed->find("ser \"") != std::string::npos ||
      passed->find("[rbac-escalation]") != std::string::npos ||
      passed->find("extra privileges") != std::string::npos) {
    return std::nullopt;
  }
  cursor = moved;
  return passed;
}

void read_escalation(LogCursor& cursor, const LogCursor& start, ApiError& error) {
  error.type = ApiError::Type::Grant;
  error.groups = cursor.quoted_list();
  cursor.expect(")");
  cursor.expect(escalation_phrase);
  error.ns_unstated = !is_cluster_scoped(read_preamble(start, "\"isforbidden:user\""));
  while (next_rule(cursor, {"{APIGroups:", "{NonResourceURLs:"}, longest_line_prefix)) {
    cursor.expect("{");
    read_rule(cursor, go_labels, error.missing);
  }
  if (cursor.accept("}; resolution errors:")) {
    read_roles_not_found(cursor, error);
  }
}

/// `[PolicyRule{Verbs:["get"], ...} ...]`, or `[{[get] [apps] [deployments] [] []} ...]`.
RuleList read_old_rules(LogCursor& cursor) {
  RuleList rules;
  for (cursor.expect("["); cursor && !cursor.accept("]"); cursor.expect("}")) {
    if (cursor.accept("PolicyRule{")) {
      read_rule(cursor, go_labels, rules);
      continue;
    }
    cursor.expect("{");
    Lists lists;
    lists.back() = cursor.bare_list();
    for (auto& list : std::span(lists).first(lists.size() - 1)) {
      list = cursor.bare_list();
    }
    // The core group's name prints as nothing.
    if (lists.front().empty() && !lists.at(1).empty()) {
      lists.front().emplace_back();
    }
    add_rule(lists, rules);
  }
  return rules;
}

/// Whether `text` holds the "[policy] " that starts a finding.
bool starts_a_finding(std::string_view text) {
  for (take_until(text, '['); !text.empty(); take_until(text, '[')) {
    const std::size_t end = text.find_first_not_of("-abcdefghijklmnopqrstuvwxyz0123456789");
    if (end != std::string_view::npos && text.substr(end).starts_with("] ")) {
      return true;
    }
  }
  return false;
}

/// The value of a field of a JSON or logfmt line.
std::optional<std::string> field_of(LogCursor line, LogCursor::Phrases keys) {
  if (!line.skip_past(keys)) {
    return std::nullopt;
  }
  std::string value = line.sees("\"") ? line.quoted() : line.word(",}");
  return line ? std::optional(std::move(value)) : std::nullopt;
}

/// What to do instead, if the reason after a refusal shows that no role is the remedy.
std::optional<std::string_view> other_remedy(const LogCursor& reason, std::string_view user) {
  if (reason.sees(": GKE Warden authz") || reason.sees(": GKEAutopilot authz")) {
    return "GKE forbids that whatever RBAC grants, so do without the call";
  }
  if (user.starts_with("system:node:") && reason.sees(": no relationship found")) {
    return "A node may read only what its own pods use, and this passes once such a pod has "
           "started or gone. Grant it nothing";
  }
  return std::nullopt;
}

std::optional<ApiError> if_any_missing(ApiError error) {
  return error.missing.empty() ? std::nullopt : std::optional(std::move(error));
}

ApiError other(std::string note) {
  return {.type = ApiError::Type::Other, .note = std::move(note)};
}

/// The verb of a request whose line may name its method.
std::optional<std::string_view> verb_of(const LogCursor& line, bool named, bool watch) {
  if (watch) {
    return "watch";
  }
  if (line.mentions({"POST", "Post \""})) {
    return "create";
  }
  if (line.mentions({"PUT", "Put \""})) {
    return "update";
  }
  if (line.mentions({"PATCH", "Patch \""})) {
    return "patch";
  }
  if (line.mentions({"DELETE", "Delete \""})) {
    return named ? "delete" : "deletecollection";
  }
  if (line.mentions({"GET", "Get \""})) {
    return named ? "get" : "list";
  }
  return std::nullopt;
}

bool says_forbidden(const LogCursor& line) {
  if (line.mentions({"orbidden", "FORBIDDEN"})) {
    return true;
  }
  if (!line.mentions({"403"})) {
    return false;
  }
  // Not as part of a time, a name or another number.
  const std::string text = line.rest() + " ";
  for (std::size_t at = 1; (at = text.find("403", at)) != std::string::npos; ++at) {
    if (std::string_view(" =([:\"").find(text[at - 1]) != std::string_view::npos &&
        std::string_view(" ,)]}:\"").find(text[at + 3]) != std::string_view::npos) {
      return true;
    }
  }
  return false;
}

}  // namespace

std::optional<ApiError> read_api_server_error(LogCursor& cursor) {
  const LogCursor start = cursor;
  ApiError error{.user = cursor.until({"\""})};
  if (cursor.accept("\" cannot")) {
    if (!read_refusal(cursor, start, error)) {
      cursor = start;
      return std::nullopt;
    }
    if (const auto remedy = other_remedy(cursor, error.user)) {
      return other(fmt::format("{} was refused {}. {}", printable(error.user),
                               describe(error.missing), *remedy));
    }
    if (cursor.accept(": RBAC:")) {
      read_roles_not_found(cursor, error);
    }
  } else if (cursor.accept("\" (groups=")) {
    read_escalation(cursor, start, error);
  } else {
    cursor = start;
  }
  return if_any_missing(std::move(error));
}

std::optional<ApiError> read_old_escalation(LogCursor& cursor) {
  ApiError error{.type = ApiError::Type::Grant, .old_format = true};
  error.ns_unstated =
      !is_cluster_scoped(read_preamble(cursor, "\"isforbidden:attempttograntextraprivileges:"));
  error.missing = read_old_rules(cursor);
  if (cursor.accept("user=&{")) {
    const std::string name_and_uid = cursor.until({"["});
    error.user = name_and_uid.substr(0, name_and_uid.find(' '));
    error.groups = cursor.bare_list();
  }
  if (cursor.skip_past({"ownerrules="})) {
    read_old_rules(cursor);
  }
  if (cursor.accept("ruleResolutionErrors=")) {
    read_roles_not_found(cursor, error);
  }
  return if_any_missing(std::move(error));
}

std::optional<ApiError> read_kubelet_refusal(LogCursor& cursor) {
  ApiError error{.user = cursor.until({", verb="})};
  cursor.expect(", verb=");
  const std::string verb = cursor.until({","});
  cursor.expect(", resource=");
  Request request{.resource = cursor.until({","})};
  std::vector<std::string> subresources;
  if (cursor.accept(", subresource(s)=")) {
    subresources = cursor.bare_list();
  } else {
    cursor.expect(", subresource=");
    subresources.push_back(cursor.until({")"}));
  }
  // The group is not given, so only one of Kubernetes' core resources is certain.
  if (!cursor || !Discovery::built_in().group("")->resources.contains(request.resource)) {
    return std::nullopt;
  }
  // Any of several will do, and the narrowest comes first.
  if (!subresources.empty() && !subresources.front().empty()) {
    request.resource += "/" + subresources.front();
  }
  request.add_to(error.missing, {verb});
  return error;
}

std::optional<ApiError> read_owner_refusal(LogCursor& cursor) {
  const LogCursor line = cursor.line();
  const auto kind = field_of(line, {"controllerKind\":", "controllerKind=", "reconciler kind\":",
                                    "reconciler kind\"=", "reconcilerKind\":"});
  const auto group =
      field_of(line, {"controllerGroup\":", "controllerGroup=", "reconciler group\":",
                      "reconciler group\"=", "reconcilerGroup\":"});
  const std::string cause =
      "Setting blockOwnerDeletion takes update on the finalizers of the owner, not of the object "
      "that the error names";
  if (!kind || !group) {
    return other(cause +
                 ". The log does not say what the owner is: give the writer update on "
                 "RESOURCE/finalizers for the kind in the object's ownerReferences");
  }
  ApiError error{.type = ApiError::Type::OwnerKind,
                 .ns = field_of(line, {"\"namespace\":", "namespace="}).value_or(""),
                 .note = cause};
  Request{*group, *kind}.add_to(error.missing, {"update"});
  return error;
}

std::optional<ApiError> read_invalid_object(LogCursor& cursor) {
  const Preamble object = read_preamble(cursor, "\"isinvalid:");
  if (object.lead.ends_with("Role") &&
      (cursor.sees("rules[") || cursor.sees("[rules[") || cursor.sees("* rules["))) {
    const Kind kind = object.lead.ends_with("ClusterRole") ? Kind::ClusterRole : Kind::Role;
    return other(fmt::format("{} has an invalid rule. {}", describe({kind, "", object.name}),
                             cursor.mentions({"at least one api group"})
                                 ? R"(Give each rule apiGroups; the core group is "")"
                                 : "Run portcullis check on its manifest"));
  }
  if (!object.lead.ends_with("RoleBinding")) {
    return std::nullopt;
  }
  const std::string name = describe(
      {object.lead.ends_with("ClusterRoleBinding") ? Kind::ClusterRoleBinding : Kind::RoleBinding,
       "", object.name});
  cursor.accept("[");
  if (cursor.sees("roleRef: Invalid value") &&
      cursor.mentions({"cannot change roleRef", "immutable"})) {
    return other(
        fmt::format("{} exists with another roleRef, and a roleRef cannot change. Give "
                    "the binding a new name, or delete it and create it again",
                    name));
  }
  if (cursor.accept("subjects[") && cursor.skip_past({"]"}) &&
      cursor.accept(".namespace: Required value")) {
    return other(
        fmt::format("{} has a ServiceAccount subject with no namespace. Write the "
                    "account's namespace in the subject",
                    name));
  }
  return other(fmt::format("{} is invalid. Run portcullis check on its manifest", name));
}

std::optional<ApiError> read_unexplained_refusal(LogCursor& cursor) {
  const LogCursor line = cursor.line();
  const std::string method = cursor.word();
  const std::string resource = cursor.word(")");
  static constexpr auto methods =
      std::to_array<std::string_view>({"get", "post", "put", "patch", "delete"});
  if (!cursor || !contains(methods, method) || resource.empty()) {
    return std::nullopt;
  }
  return other(
      line.mentions({"ailed to watch"})
          ? fmt::format("A watch of {} was refused, and the log names no user or namespace. Add "
                        "watch to the rule that lets the client list them",
                        printable(resource))
          : fmt::format("A {} request for {} was refused, and the log names no user or namespace. "
                        "Run portcullis check on the client's roles, or explain on the audit log",
                        method, printable(resource)));
}

std::optional<ApiError> read_missing_account(LogCursor& cursor) {
  const std::string account = cursor.until({":"});
  if (!cursor.accept(": serviceaccount")) {
    return std::nullopt;
  }
  return other(
      fmt::format("Pods cannot start because ServiceAccount {} does not exist. Correct "
                  "their serviceAccountName, or create the account",
                  printable(account)));
}

std::optional<ApiError> read_own_denial(LogCursor& cursor) {
  cursor.word();  // The field.
  ApiError error{.type = ApiError::Type::Grant,
                 .user = next_rule(cursor, {escalation_phrase}, longest_name).value_or("")};
  if (error.user.empty()) {
    return std::nullopt;
  }
  next_rule(cursor, {"in namespace", "cluster-wide"}, longest_advice);
  if (!cursor.accept("cluster-wide")) {
    cursor.expect("in namespace");
    error.ns = cursor.word("\"");
  }
  for (std::size_t reach = longest_advice;; reach = longest_line_prefix) {
    const auto passed = next_rule(cursor, {"- apiGroups: [", "- nonResourceURLs: ["}, reach);
    // A fix that two findings share follows the second; any later one is another policy's.
    if (!passed || (!error.missing.empty() && starts_a_finding(*passed))) {
      break;
    }
    // A comment starts each grantor's rules, and the requester's come last.
    if (passed->starts_with('#')) {
      error.missing = RuleList();
    }
    cursor.expect("-");
    read_rule(cursor, yaml_labels, error.missing);
  }
  if (error.missing.empty()) {
    return other(
        fmt::format("Portcullis refused a grant by {} that no added rule should mend. Do "
                    "as its denial says",
                    printable(error.user)));
  }
  return error;
}

std::optional<ApiError> read_refused_url(LogCursor line) {
  LogCursor cursor = line;
  if (!cursor.skip_to({"/api/v1/", "/apis/"}, 2 * LogCursor::longest_word) ||
      !says_forbidden(line)) {
    return std::nullopt;
  }
  const std::string url = cursor.word("\"',;)]>");
  std::string_view query = url;
  std::string_view path = take_until(query, '?');
  path = path.substr(1, path.find_last_not_of(".:"));
  Request request;
  if (take_until(path, '/') == "apis") {
    request.group = take_until(path, '/');
  }
  const bool versioned = take_until(path, '/').starts_with('v');
  const bool old_watch = path.starts_with("watch/");
  path.remove_prefix(old_watch ? std::string_view("watch/").size() : 0);
  ApiError error;
  request.resource = take_until(path, '/');
  request.name = take_until(path, '/');
  if (request.resource == "namespaces") {
    error.ns = request.name;
    if (!path.empty() && path != "status" && path != "finalize") {
      request.resource = take_until(path, '/');
      request.name = take_until(path, '/');
    }
  }
  // Other servers have an /api/v1/ too.
  if (!versioned || request.resource.empty() ||
      (request.group.empty() &&
       !Discovery::built_in().group("")->resources.contains(request.resource))) {
    return std::nullopt;
  }
  const std::string_view subresource = take_until(path, '/');
  request.resource += fmt::format("{}{}", subresource.empty() ? "" : "/", subresource);
  const bool watch = old_watch || lowercase(query).find("watch=true") != std::string::npos ||
                     query.find("watch=1") != std::string::npos;
  if (const auto verb = verb_of(line, !request.name.empty(), watch)) {
    request.add_to(error.missing, {*verb});
  } else if (subresource == "status") {
    request.add_to(error.missing, {"patch", "update"});
    error.note =
        "The log gives a URL and no method. A status is written by patch or update, so "
        "keep the one that the client uses";
  } else {
    request.add_to(error.missing, {request.name.empty() ? "list" : "get"});
    error.note = "The log gives a URL and no method, so this takes the request for a read";
  }
  return error;
}

}  // namespace portcullis
