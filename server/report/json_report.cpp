#include "report/json_stream.hpp"
#include "report/report.hpp"

namespace portcullis {
namespace {

JsonValue to_json(const ReportEntry& entry) {
  const Finding& finding = entry.decision.finding;
  const Location& location = entry.location;
  JsonValue item{{"policy", entry.policy()},
                 {"action", entry.action()},
                 {"severity", finding.severity == Severity::Deny ? "deny" : "warn"},
                 {"object", JsonValue{{"kind", info(entry.object.kind).name},
                                      {"namespace", entry.object.ns},
                                      {"name", entry.object.name}}},
                 {"field", finding.field},
                 {"message", finding.message},
                 {"fix", entry.fix()},
                 {"file", location ? location.file->name() : ""},
                 {"line", location ? location.first_line() : 0}};
  if (entry.decision.exemption != nullptr) {
    item["exemption"] = entry.decision.exemption->reason;
  }
  return item;
}

JsonValue to_json(const std::vector<FileNote>& notes) {
  JsonValue items = JsonValue::array();
  for (const FileNote& note : notes) {
    items.push_back(JsonValue{{"file", note.file}, {"message", note.message}});
  }
  return items;
}

}  // namespace

void write_json(const Report& report, const Write& write) {
  JsonValue document{{"findings", JsonValue::array()}, {"notRun", JsonValue::array()}};
  for (const Report::NotRun& each : report.not_run) {
    document["notRun"].push_back(JsonValue{{"policy", each.policy->name}, {"needs", each.needs}});
  }
  document["notJudged"] = to_json(report.unread.not_judged);
  if (!report.fixed.empty() || !report.not_fixed.empty()) {
    document["fixed"] = to_json(report.fixed);
    document["notFixed"] = to_json(report.not_fixed);
  }
  document["unused"] = report.unused;
  document["summary"] = {{"checked", report.judged},
                         {"passedOver", report.passed_over},
                         {"filesPassedOver", report.unread.files},
                         {"exempt", report.exempted}};
  JsonStream stream(document, write);
  stream.fill("findings", report.entries, [](const ReportEntry& entry) { return to_json(entry); });
  stream.finish();
}

}  // namespace portcullis
