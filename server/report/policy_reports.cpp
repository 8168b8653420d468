#include <fmt/format.h>

#include <map>

#include "report/json_stream.hpp"
#include "report/report.hpp"

namespace portcullis {
namespace {

std::string_view result_of(const ReportEntry& entry) {
  if (entry.is_exempt()) {
    return "skip";
  }
  return entry.denies() ? "fail" : "warn";
}

JsonValue policy_report(std::string_view ns, std::size_t number,
                        std::span<const ReportEntry* const> entries) {
  constexpr std::size_t longest_message = 1024;
  JsonValue results = JsonValue::array();
  Tally tally;
  for (const ReportEntry* entry : entries) {
    tally.add(*entry);
    const KindInfo& kind = info(entry->object.kind);
    JsonValue resource{{"apiVersion", fmt::format("{}/{}", kind.group, kind.version)},
                       {"kind", kind.name},
                       {"name", entry->object.name}};
    if (!ns.empty()) {
      resource["namespace"] = ns;
    }
    const Finding& finding = entry->decision.finding;
    JsonValue properties{{"field", finding.field}};
    if (entry->would_deny()) {
      properties["wouldDeny"] = "true";
    }
    if (const std::string fix = entry->fix(); fix.size() <= longest_message) {
      properties["fix"] = fix;
    }
    results.push_back(JsonValue{{"source", "portcullis"},
                                {"policy", entry->policy()},
                                {"result", result_of(*entry)},
                                {"message", printable(finding.message, longest_message)},
                                {"resources", JsonValue::array({std::move(resource)})},
                                {"properties", std::move(properties)}});
  }
  JsonValue metadata{{"name", number == 1 ? "portcullis" : fmt::format("portcullis-{}", number)},
                     {"labels", JsonValue{{"app.kubernetes.io/managed-by", "portcullis"}}}};
  if (!ns.empty()) {
    metadata["namespace"] = ns;
  }
  return {{"apiVersion", "wgpolicyk8s.io/v1alpha2"},
          {"kind", ns.empty() ? "ClusterPolicyReport" : "PolicyReport"},
          {"metadata", std::move(metadata)},
          {"summary", JsonValue{{"pass", 0},
                                {"fail", tally.denials},
                                {"warn", tally.warnings},
                                {"error", 0},
                                {"skip", entries.size() - tally.denials - tally.warnings}}},
          {"results", std::move(results)}};
}

}  // namespace

void write_policy_reports(const Report& report, const Write& write) {
  // kubectl apply keeps a copy of each object in an annotation, which may not pass 256 KiB.
  constexpr std::size_t results_per_report = 80;
  // There is always a cluster report, so that a clean audit still gives something to apply.
  std::map<std::string_view, std::vector<const ReportEntry*>> by_namespace{{"", {}}};
  for (const ReportEntry& entry : report.entries) {
    by_namespace[entry.object.ns].push_back(&entry);
  }
  JsonStream items({{"apiVersion", "v1"}, {"kind", "List"}, {"items", JsonValue::array()}}, write);
  items.open("items");
  for (const auto& [ns, entries] : by_namespace) {
    std::span<const ReportEntry* const> left = entries;
    for (std::size_t number = 1; number == 1 || !left.empty(); ++number) {
      const std::size_t count = std::min(left.size(), results_per_report);
      items.add(policy_report(ns, number, left.first(count)));
      left = left.subspan(count);
    }
  }
  items.finish();
}

}  // namespace portcullis
