#include <fmt/format.h>

#include <tuple>

#include "report/report.hpp"

namespace portcullis {

void write_exemptions(const Report& report, const Write& write) {
  std::set<std::tuple<std::string_view, ObjectRef, std::string_view>> wanted;
  for (const ReportEntry& entry : report.entries) {
    if (!entry.is_exempt()) {
      wanted.emplace(entry.policy(), entry.object.ref(), entry.decision.finding.rule);
    }
  }
  write(
      "# An exemption also excuses whatever is written under that name later.\n"
      "# Keep only those that you mean, and give each its real reason.\n"
      "exemptions:\n");
  for (const auto& [policy, object, rule] : wanted) {
    if (object.name.find('*') != std::string_view::npos ||
        object.ns.find('*') != std::string_view::npos) {
      write(fmt::format("# {} is left out, as the * in its name would match other objects.\n",
                        describe(object)));
      continue;
    }
    write(fmt::format(
        "- {{policy: {}, {}kinds: [{}], {}names: [{}], reason: \"it was there before "
        "Portcullis\"}}\n",
        policy, rule.empty() ? "" : fmt::format("rule: {}, ", quote(rule)), info(object.kind).name,
        object.ns.empty() ? "" : fmt::format("namespaces: [{}], ", quote(object.ns)),
        quote(object.name)));
  }
}

}  // namespace portcullis
