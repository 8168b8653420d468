#include "report/policy_status.hpp"

#include <fmt/format.h>

#include <array>

#include "base/json_writer.hpp"

namespace portcullis {
namespace {

struct NeedText {
  Need need;
  std::string_view name;
  std::string_view remedy;
};

constexpr std::array<NeedText, 3> needs{{
    {Need::Requester, "requester", "a requester (--as)"},
    {Need::ClusterRbac, "cluster-rbac", "the cluster's RBAC (--state or --kubeconfig)"},
    {Need::Platform, "platform", "a platform (--platform)"},
}};

std::vector<std::string_view> kind_names(const PolicyDefinition& definition) {
  std::vector<std::string_view> names;
  for (const KindInfo& kind : all_kinds()) {
    if (definition.kinds.has(kind.kind)) {
      names.push_back(kind.name);
    }
  }
  return names;
}

std::vector<std::string_view> operation_names(const PolicyDefinition& definition) {
  std::vector<std::string_view> names;
  for (const Operation operation : {Operation::Create, Operation::Update, Operation::Delete}) {
    if (definition.operations.has(operation)) {
      names.push_back(to_string(operation));
    }
  }
  return names;
}

std::string status(const ActivePolicy& policy, EnumSet<Need> met) {
  const auto unmet = unmet_needs(policy, met);
  if (policy.mode == Mode::Off) {
    return "off";
  }
  return unmet.empty() ? "ready" : fmt::format("not run: needs {}", fmt::join(unmet, " and "));
}

}  // namespace

std::vector<std::string_view> unmet_needs(const ActivePolicy& policy, EnumSet<Need> met) {
  std::vector<std::string_view> remedies;
  for (const NeedText& each : needs) {
    if (policy.definition.needs.has(each.need) && !met.has(each.need)) {
      remedies.push_back(each.remedy);
    }
  }
  return remedies;
}

std::string policies_as_json(const Engine& engine, EnumSet<Need> met) {
  JsonValue policies = JsonValue::array();
  for (const ActivePolicy& policy : engine.policies()) {
    JsonValue preconditions = JsonValue::object();
    for (const NeedText& each : needs) {
      if (policy.definition.needs.has(each.need)) {
        preconditions[each.name] = met.has(each.need);
      }
    }
    policies.push_back(JsonValue{{"name", policy.definition.name},
                                 {"mode", to_string(policy.mode)},
                                 {"status", status(policy, met)},
                                 {"preconditions", preconditions},
                                 {"kinds", kind_names(policy.definition)},
                                 {"operations", operation_names(policy.definition)},
                                 {"exemptions", policy.exemptions.size()},
                                 {"summary", policy.definition.summary}});
  }
  return serialize(JsonValue{{"policies", policies}}) + "\n";
}

std::string policies_as_table(const Engine& engine, EnumSet<Need> met) {
  std::size_t width = 0;
  for (const ActivePolicy& policy : engine.policies()) {
    width = std::max(width, policy.definition.name.size());
  }
  const auto row = [&](auto name, auto mode, auto state) {
    return fmt::format("{:{}}  {:7}  {}\n", name, width, mode, state);
  };
  std::string table = row("POLICY", "MODE", "STATUS");
  for (const ActivePolicy& policy : engine.policies()) {
    table += row(policy.definition.name, to_string(policy.mode), status(policy, met));
  }
  return table;
}

std::string policy_in_full(const ActivePolicy& policy, EnumSet<Need> met) {
  const PolicyDefinition& definition = policy.definition;
  std::string text = fmt::format(
      "{}\n\n{}\n\nMode:       {}\nStatus:     {}\nKinds:      {}\nOperations: {}\n",
      definition.name, definition.summary, to_string(policy.mode), status(policy, met),
      fmt::join(kind_names(definition), ", "), fmt::join(operation_names(definition), ", "));
  for (const Exemption& exemption : policy.exemptions) {
    text += fmt::format("Exemption:  {} ({})\n", exemption.reason,
                        exemption.built_in ? "built in" : exemption.location);
    if (exemption.expires) {
      text += fmt::format("            {} {}\n", exemption.has_expired() ? "expired" : "expires",
                          format_time(*exemption.expires));
    }
  }
  return text;
}

}  // namespace portcullis
