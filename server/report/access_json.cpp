#include "rbac/granted_rules.hpp"
#include "rbac/route_text.hpp"
#include "rbac/rule_fields.hpp"
#include "report/access.hpp"
#include "report/json_stream.hpp"

namespace portcullis {
namespace {

template <typename Range, typename Convert>
JsonValue list_of(const Range& items, const Convert& convert) {
  JsonValue list = JsonValue::array();
  for (const auto& item : items) {
    list.push_back(convert(item));
  }
  return list;
}

JsonValue named(std::string_view kind, std::string_view ns, std::string_view name) {
  JsonValue value;
  value["kind"] = kind;
  value["namespace"] = ns;
  value["name"] = name;
  return value;
}

JsonValue object_json(const ObjectRef& ref) { return named(info(ref.kind).name, ref.ns, ref.name); }

JsonValue subject_json(const Subject& subject) {
  const std::string_view home = subject.is_group ? "" : home_of(subject);
  return named(kind_name(subject), home, short_name(subject));
}

JsonValue rules_json(Rules rules) {
  return list_of(rules, [](const Rule& rule) {
    JsonValue value = JsonValue::object();
    for (const auto& [key, names] : rule_fields) {
      if (!(rule.*names).empty()) {
        value[std::string(key)] = rule.*names;
      }
    }
    return value;
  });
}

JsonValue grant_json(const Binding* binding, const ObjectRef& role) {
  JsonValue value;
  value["binding"] = binding == nullptr ? JsonValue() : object_json(binding->ref());
  value["role"] = object_json(role);
  return value;
}

JsonValue step_json(const RouteStep& step, const Rbac& rbac) {
  JsonValue value;
  value["subject"] = subject_json(step.actor);
  value["step"] = step.kind->name;
  value["text"] = describe(step);
  if (step.to.is_subject()) {
    value["becomes"] = subject_json(step.to.subject());
  }
  value["grants"] = list_of(step.witnesses, [&](const Witness& witness) {
    return grant_json(witness.binding, roles_of(witness, rbac).front()->ref());
  });
  return value;
}

void add_route(const Route& route, const Rbac& rbac, JsonValue& value) {
  value["steps"] = length(route);
  value["certain"] = is_certain(route);
  value["path"] = list_of(route, [&](const RouteStep& step) { return step_json(step, rbac); });
}

JsonValue answer_json(const Answer& answer, const Rbac& rbac) {
  JsonValue value = subject_json(answer.subject);
  add_route(answer.route, rbac, value);
  if (!answer.bindings.empty()) {
    JsonValue& holds = value["path"].emplace_back();
    holds["subject"] = subject_json(answer.holder);
    holds["step"] = "holds";
    holds["text"] = describe(answer.holder) + " may do so";
    holds["grants"] = list_of(
        answer.bindings, [](const Binding* binding) { return grant_json(binding, binding->role); });
  }
  return value;
}

JsonValue permission_json(const Binding* binding, const Rbac& rbac) {
  JsonValue value = grant_json(binding, binding->role);
  const Role* const role = rbac.role(binding->role);
  value["namespace"] = binding->meta.ns;
  value["rules"] = role == nullptr ? JsonValue() : rules_json(granted_by(*binding, *role));
  return value;
}

}  // namespace

void write_json(const WhoCan& who, const Write& write) {
  JsonValue document;
  document["subjects"] = JsonValue::array();
  if (who.question == nullptr) {
    document["cuts"] = list_of(who.cuts, [](const Cut& cut) {
      return JsonValue{{"binding", object_json(cut.binding->ref())}, {"subjects", cut.subjects}};
    });
    JsonValue& block = document["administrators"];
    block["users"] = block["groups"] = JsonValue::array();
    for (const Subject& subject : who.to_declare) {
      block[subject.is_group ? "groups" : "users"].push_back(subject.name);
    }
  }
  JsonStream stream(document, write);
  stream.fill("subjects", who.answers,
              [&](const Answer& answer) { return answer_json(answer, who.rbac); });
  stream.finish();
}

void write_json(const IdentityAccess& access, const Rbac& rbac, const Write& write) {
  JsonValue document;
  document["subject"] = subject_json(access.subject);
  document["administrator"] = std::ranges::any_of(access.reached, [](const Reached& each) {
    return each.target == cluster_admin && is_certain(each.route);
  });
  document["permissions"] = JsonValue::array();
  document["reaches"] = JsonValue::array();
  const auto permission = [&](const Binding* binding) { return permission_json(binding, rbac); };
  JsonStream stream(document, write);
  stream.fill("permissions", access.bindings, permission);
  stream.fill("reaches", access.reached, [&](const Reached& reached) {
    JsonValue value;
    value["target"] = describe(reached.target);
    if (reached.target.is_subject()) {
      value["subject"] = subject_json(reached.target.subject());
    }
    add_route(reached.route, rbac, value);
    value["permissions"] = list_of(reached.bindings, permission);
    return value;
  });
  stream.finish();
}

void write_json(const AccessDiff& diff, const Write& write) {
  JsonValue document;
  for (const char* const key :
       {"changes", "newAdministrators", "formerAdministrators", "newRoutes"}) {
    document[key] = JsonValue::array();
  }
  JsonStream stream(document, write);
  stream.fill("changes", diff.changes(), [](const AccessChange& change) {
    JsonValue value;
    value["subject"] = subject_json(change.subject);
    value["namespace"] = change.ns;
    value["gained"] = rules_json(change.gained);
    value["lost"] = rules_json(change.lost);
    value["dangers"] = change.dangers;
    value["unknownRolesGained"] = list_of(change.unknown_gained, object_json);
    value["unknownRolesLost"] = list_of(change.unknown_lost, object_json);
    return value;
  });
  const auto subject_of = [](const Answer& answer) { return subject_json(answer.subject); };
  stream.fill("newAdministrators", diff.new_administrators(), subject_of);
  stream.fill("formerAdministrators", diff.former_administrators(), subject_of);
  stream.fill("newRoutes", diff.new_administrators(),
              [&](const Answer& answer) { return answer_json(answer, diff.after()); });
  stream.finish();
}

}  // namespace portcullis
