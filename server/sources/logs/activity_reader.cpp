#include "sources/logs/activity_reader.hpp"

#include <fmt/format.h>

#include "base/arena.hpp"
#include "base/error.hpp"
#include "rbac/name_patterns.hpp"
#include "rbac/rule_fields.hpp"
#include "sources/logs/api_errors.hpp"
#include "sources/logs/audit_decoder.hpp"

namespace portcullis {
namespace {

using Decision = AuditEvent::Decision;
using Reason = Activity::Reason;

constexpr std::int64_t created = 201;
constexpr std::int64_t forbidden = 403;
constexpr std::int64_t conflict = 409;

/// Kubernetes lets every account make these requests.
bool is_open_to_all(const AuditEvent& event) {
  if (!event.resource.empty()) {
    return event.resource.starts_with("selfsubject") && event.api_group.ends_with(".k8s.io");
  }
  static constexpr auto paths = std::to_array<std::string_view>(
      {"/api", "/api/*", "/apis", "/apis/*", "/openapi", "/openapi/*", "/version", "/version/",
       "/healthz", "/livez", "/readyz"});
  return std::ranges::any_of(paths, [&](auto open) { return url_covers(open, event.path()); });
}

/// Anyone can put a star in a URL, as `kubectl get pods -n '*'` does. It names nothing there, but
/// in a rule or a contract it would name everything.
bool has_false_wildcard(const AuditEvent& event) {
  return std::ranges::any_of(
      std::array{event.verb, event.api_group, event.resource, event.ns,
                 event.resource.empty() ? event.path() : ""},
      [](std::string_view term) { return term.find('*') != std::string_view::npos; });
}

/// "/logs/*" for "/logs/2027-01-01.txt".
std::string lasting_path(std::string_view path) {
  for (std::string_view rest = path; !rest.empty();) {
    const std::size_t start = path.size() - rest.size();
    if (looks_generated(take_until(rest, '/')) && start > 1) {
      return std::string(path.substr(0, start)) + "*";
    }
  }
  return std::string(path);
}

/// The API server puts every user, or every service account, in these.
bool is_implied(std::string_view group) {
  return group == "system:authenticated" || group == "system:unauthenticated" ||
         group.starts_with("system:serviceaccounts");
}

/// GKE's older logs have no decisions.
bool is_refused(const AuditEvent& event) {
  return event.decision == Decision::Forbid ||
         (event.decision == Decision::None && event.code == forbidden);
}

Activity::Place place_of(const AuditEvent& event) {
  // The authorizer tries ClusterRoleBindings first, so it names a RoleBinding only if none serves.
  const bool by_role_binding = event.reason.starts_with("RBAC: allowed by RoleBinding");
  // A Namespace is logged as being inside itself.
  const bool cluster_scoped = event.api_group.empty() && !by_role_binding &&
                              event.resource.substr(0, event.resource.find('/')) == "namespaces";
  // A refusal is no sign that the account should be let in everywhere.
  return {cluster_scoped ? "" : event.ns, by_role_binding || is_refused(event)};
}

Kind written_kind(const AuditEvent& event) {
  if (event.api_group != rbac_group ||
      (event.verb != "create" && event.verb != "update" && event.verb != "patch")) {
    return Kind::Other;
  }
  const auto known = std::ranges::find(all_kinds(), event.resource, &KindInfo::resource);
  return known == all_kinds().end() ? Kind::Other : known->kind;
}

/// As much of a role or binding as decides what its writer has to hold.
class Content {
 public:
  Content(const ObjectRef& object, Json body) {
    if (is_binding(object.kind)) {
      const Kind kind = kind_of(rbac_group, body.at("roleRef.kind").text());
      binding_.role = {kind, kind == Kind::Role ? object.ns : "", body.at("roleRef.name").text()};
      view.binding = is_role(kind) ? &binding_ : nullptr;
    } else if (body["kind"] || body["rules"]) {
      role_.rules = rules_in(body["rules"].items());
      role_.aggregates = arena_.array<Selector>(body["aggregationRule"] ? 1 : 0);
      view.role = &role_;
    }
  }

  /// Empty if the body does not tell, as most patches do not.
  Object view;

 private:
  Rules rules_in(const std::vector<Json>& items) {
    const auto rules = arena_.array<Rule>(items.size());
    for (std::size_t i = 0; i < items.size(); ++i) {
      for (const RuleField& field : rule_fields) {
        const std::vector<Json> terms = items[i][field.key].items();
        const auto names = arena_.array<std::string_view>(terms.size());
        std::ranges::transform(terms, names.begin(), &Json::text);
        rules[i].*field.names = names;
      }
    }
    return rules;
  }

  Arena arena_;
  Role role_;
  Binding binding_;
};

}  // namespace

void ActivityReader::read(const std::string& path) {
  AuditDecoder decoder([this](const AuditEvent& event) { add(event); });
  LineReader reader(path);
  while (const auto line = reader.next()) {
    decoder.add(*line);
  }
  decoder.finish();
  if (decoder.events() == 0) {
    throw InputError(fmt::format(
        "{}: there is no audit event of an answered request in it ({} skipped); it should be an "
        "API server's audit log in JSON, or an export of one from EKS, AKS or GKE",
        printable(reader.name()), count_of(decoder.skipped(), "line")));
  }
  summary_.skipped += decoder.skipped();
}

void ActivityReader::add(const AuditEvent& event) {
  ++summary_.events;
  summary_.has_reads = summary_.has_reads || event.verb == "get" || event.verb == "list";
  const std::string_view second = event.time.substr(0, event.time.find_first_of(".Z"));
  if (!second.empty() && (summary_.from.empty() || second < summary_.from)) {
    summary_.from = second;
  }
  if (second > summary_.to) {
    summary_.to = second;
  }
  if (has_false_wildcard(event)) {
    return;
  }
  Activity::Account* const account = account_of(event);
  if (account != nullptr) {
    add_request(*account, event);
  }
  if (!event.impersonator.empty()) {
    add_impersonation(event);
  }
  add_write(account, event);
}

Activity::Account* ActivityReader::account_of(const AuditEvent& event) {
  // A link or contract would take this for its placeholder.
  if (!users_->has(event.user) || event.user.find("{namespace}") != std::string_view::npos) {
    return nullptr;
  }
  if (event.user.starts_with(service_account_prefix)) {
    return &activity_->account(event.user);
  }
  const std::vector<Json> groups = event.groups.items();
  // RBAC does not bind the members of system:masters, so there is nothing to learn from them.
  if (users_->is_default() && std::ranges::count(groups, "system:masters", &Json::text) != 0) {
    return nullptr;
  }
  Activity::Account& account = activity_->account(event.user);
  for (const Json group : groups) {
    if (!is_implied(group.text())) {
      activity_->add_group(account, group.text());
    }
  }
  return &account;
}

void ActivityReader::add_request(Activity::Account& account, const AuditEvent& event) {
  const Activity::Place place = place_of(event);
  if (event.code == forbidden && event.decision != Decision::Forbid) {
    const std::vector<ApiError> errors = find_api_errors(event.message);
    for (const ApiError& error : errors) {
      for (const Rule& rule : error.user == event.user ? Rules(error.missing) : Rules()) {
        activity_->add_use(account, Reason::Refused,
                           {error.ns_unstated ? event.ns : error.ns, place.by_role_binding}, rule);
      }
    }
    if (event.decision == Decision::None && !errors.empty()) {
      return;
    }
  }
  if (is_open_to_all(event)) {
    return;
  }
  const Reason reason = is_refused(event) ? Reason::Refused : Reason::Used;
  if (event.resource.empty()) {
    const std::string path = lasting_path(event.path());
    const std::string_view url = path;
    activity_->add_use(account, reason, {},
                       {.non_resource_urls = {&url, 1}, .verbs = {&event.verb, 1}});
    return;
  }
  Rule rule{.api_groups = {&event.api_group, 1},
            .resources = {&event.resource, 1},
            .verbs = {&event.verb, 1}};
  const bool by_name = event.is_by_name() && event.name != event.ns;
  activity_->add_use(account, reason, place, rule, by_name ? event.name : "");
  // An apply or a PUT that makes the object takes `create` as well, and does not log it.
  if (constexpr std::string_view create = "create"; event.code == created && event.verb != create) {
    rule.verbs = {&create, 1};
    activity_->add_use(account, reason, place, rule);
  }
}

void ActivityReader::add_impersonation(const AuditEvent& event) {
  Activity::Account* const sender =
      account_of({.user = event.impersonator, .groups = event.impersonator_groups});
  if (sender == nullptr) {
    return;
  }
  const auto add = [&](std::string_view ns, std::string_view resource, std::string_view name) {
    constexpr std::string_view core;
    constexpr std::string_view verb = "impersonate";
    activity_->add_use(*sender, Reason::Used, {.ns = ns, .by_role_binding = true},
                       {{&core, 1}, {&resource, 1}, {&name, 1}, {}, {&verb, 1}});
  };
  if (const std::string_view ns = service_account_namespace(event.user); ns.empty()) {
    add("", "users", event.user);
  } else {
    add(ns, "serviceaccounts", event.user.substr(event.user.rfind(':') + 1));
  }
  for (const Json group : event.groups.items()) {
    if (!is_implied(group.text())) {
      add("", "groups", group.text());
    }
  }
}

void ActivityReader::add_write(Activity::Account* writer, const AuditEvent& event) {
  const Kind kind = written_kind(event);
  const bool stored = event.code / 100 == 2;
  // A conflict comes after the check that the writer holds what it grants.
  const bool could_write = stored || event.code == conflict;
  if (kind == Kind::Other || (!could_write && event.code != forbidden)) {
    return;
  }
  const Json body = stored && event.answer ? event.answer : event.body;
  const ObjectRef object{kind, info(kind).namespaced ? event.ns : "",
                         event.name.empty() ? body.at("metadata.name").text() : event.name};
  if (could_write && is_role(kind) && !object.name.empty() &&
      event.uri.find("dryRun=") == std::string_view::npos) {
    activity_->add_role(writer, object);
  }
  if (writer == nullptr) {
    return;
  }
  if (const Content content(object, body); could_write || content.view) {
    activity_->add_content(*writer, could_write ? Reason::Granted : Reason::Refused,
                           place_of(event), object, content.view);
  }
}

}  // namespace portcullis
