#include <fmt/format.h>

#include <map>

#include "base/json_writer.hpp"
#include "report/report.hpp"
#include "sources/http/url.hpp"

namespace portcullis {
namespace {

std::string full_text(const ReportEntry& entry) {
  const std::string fix = entry.fix();
  return fmt::format("{}: {}{}{}", describe(entry.object()), headline(entry.decision),
                     fix.empty() ? "" : "\n", fix);
}

std::string to_uri(std::string_view path) {
  std::string uri = path.starts_with('/') ? "file://" : "";
  path.remove_prefix(path.starts_with("./") ? 2 : 0);
  while (!path.empty()) {
    uri += url_encode(take_until(path, '/'));
    uri += path.empty() ? "" : "/";
  }
  return uri;
}

JsonValue text_object(std::string_view text) { return {{"text", text}}; }

JsonValue only(JsonValue item) { return JsonValue::array({std::move(item)}); }

JsonValue sarif_result(const ReportEntry& entry) {
  JsonValue location{{"logicalLocations", only({{"fullyQualifiedName", describe(entry.object())},
                                                {"kind", "resource"}})}};
  if (entry.file) {
    location["physicalLocation"] = {
        {"artifactLocation", JsonValue{{"uri", to_uri(entry.file->name())}}},
        {"region", JsonValue{{"startLine", entry.lines.first}, {"endLine", entry.lines.last}}}};
  }
  return {{"ruleId", entry.decision.policy->definition.name},
          {"ruleIndex", entry.decision.policy->index},
          {"level", entry.denies() ? "error" : "warning"},
          {"message", text_object(full_text(entry))},
          {"locations", only(std::move(location))}};
}

JsonValue policy_report(std::string_view ns, std::size_t number,
                        std::span<const ReportEntry* const> entries) {
  constexpr std::size_t longest_message = 1024;
  JsonValue results = JsonValue::array();
  for (const ReportEntry* entry : entries) {
    const KindInfo& kind = info(entry->kind);
    JsonValue resource{{"apiVersion", fmt::format("{}/{}", kind.group, kind.version)},
                       {"kind", kind.name},
                       {"name", entry->name}};
    if (!ns.empty()) {
      resource["namespace"] = ns;
    }
    const Finding& finding = entry->decision.finding;
    JsonValue properties{{"field", finding.field}};
    if (const std::string fix = entry->fix(); fix.size() <= longest_message) {
      properties["fix"] = fix;
    }
    results.push_back(JsonValue{{"source", "portcullis"},
                                {"policy", entry->decision.policy->definition.name},
                                {"result", entry->denies() ? "fail" : "warn"},
                                {"message", printable(finding.message, longest_message)},
                                {"resources", only(std::move(resource))},
                                {"properties", std::move(properties)}});
  }
  JsonValue metadata{{"name", number == 1 ? "portcullis" : fmt::format("portcullis-{}", number)},
                     {"labels", JsonValue{{"app.kubernetes.io/managed-by", "portcullis"}}}};
  if (!ns.empty()) {
    metadata["namespace"] = ns;
  }
  const auto failures = std::ranges::count_if(entries, &ReportEntry::denies);
  return {{"apiVersion", "wgpolicyk8s.io/v1alpha2"},
          {"kind", ns.empty() ? "ClusterPolicyReport" : "PolicyReport"},
          {"metadata", std::move(metadata)},
          {"summary", JsonValue{{"pass", 0},
                                {"fail", failures},
                                {"warn", std::ssize(entries) - failures},
                                {"error", 0},
                                {"skip", 0}}},
          {"results", std::move(results)}};
}

}  // namespace

std::string report_as_json(const Report& report) {
  JsonValue document{{"findings", JsonValue::array()}, {"notRun", JsonValue::array()}};
  for (const ReportEntry& entry : report.entries) {
    document["findings"].push_back(JsonValue{
        {"policy", entry.decision.policy->definition.name},
        {"action", entry.denies() ? "deny" : "warn"},
        {"severity", entry.decision.finding.severity == Severity::Deny ? "deny" : "warn"},
        {"object",
         JsonValue{{"kind", info(entry.kind).name}, {"namespace", entry.ns}, {"name", entry.name}}},
        {"field", entry.decision.finding.field},
        {"message", entry.decision.finding.message},
        {"fix", entry.fix()},
        {"file", entry.file ? printable(entry.file->name(), std::string::npos) : ""},
        {"line", entry.lines.first}});
  }
  for (const Report::NotRun& each : report.not_run) {
    document["notRun"].push_back(JsonValue{{"policy", each.policy->name}, {"needs", each.needs}});
  }
  document["unused"] = report.unused;
  document["summary"] = {
      {"checked", report.judged}, {"passedOver", report.passed_over}, {"exempt", report.exempted}};
  return serialize(document) + "\n";
}

std::string report_as_sarif(const Report& report, const Engine& engine) {
  JsonValue rules = JsonValue::array();
  for (const ActivePolicy& policy : engine.policies()) {
    rules.push_back(JsonValue{{"id", policy.definition.name},
                              {"shortDescription", text_object(policy.definition.summary)}});
  }
  JsonValue results = JsonValue::array();
  std::ranges::transform(report.entries, std::back_inserter(results), sarif_result);
  JsonValue notices = JsonValue::array();
  const auto notice = [&](const std::string& text) {
    notices.push_back(JsonValue{{"level", "warning"}, {"message", text_object(text)}});
  };
  for (const Report::NotRun& each : report.not_run) {
    notice(fmt::format("{} was not run: it needs {}", each.policy->name, each.needs));
  }
  std::ranges::for_each(report.unused, notice);

  JsonValue run;
  run["tool"]["driver"] = {
      {"name", "portcullis"}, {"version", PORTCULLIS_VERSION}, {"rules", std::move(rules)}};
  run["invocations"] =
      only({{"executionSuccessful", true}, {"toolConfigurationNotifications", std::move(notices)}});
  run["results"] = std::move(results);
  return serialize(JsonValue{{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
                             {"version", "2.1.0"},
                             {"runs", only(std::move(run))}}) +
         "\n";
}

std::string report_as_policy_reports(const Report& report) {
  // kubectl apply keeps a copy of each object in an annotation, which may not pass 256 KiB.
  constexpr std::size_t results_per_report = 80;
  // There is always a cluster report, so that a clean audit still gives something to apply.
  std::map<std::string_view, std::vector<const ReportEntry*>> by_namespace{{"", {}}};
  for (const ReportEntry& entry : report.entries) {
    by_namespace[entry.ns].push_back(&entry);
  }
  JsonValue items = JsonValue::array();
  for (const auto& [ns, entries] : by_namespace) {
    std::span<const ReportEntry* const> left = entries;
    for (std::size_t number = 1; number == 1 || !left.empty(); ++number) {
      const std::size_t count = std::min(left.size(), results_per_report);
      items.push_back(policy_report(ns, number, left.first(count)));
      left = left.subspan(count);
    }
  }
  return serialize(JsonValue{{"apiVersion", "v1"}, {"kind", "List"}, {"items", std::move(items)}}) +
         "\n";
}

}  // namespace portcullis
