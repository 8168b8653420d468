#include "command_line/output.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>

#include "base/settings_tree.hpp"

namespace portcullis::cli {
namespace {

bool wants_colour() {
  const char* const refusal = secure_getenv("NO_COLOR");
  return isatty(STDOUT_FILENO) == 1 && (refusal == nullptr || *refusal == '\0');
}

}  // namespace

void ReportOptions::declare(Flags& flags, const std::vector<std::string>& formats) {
  std::vector<std::string> all{"text", "json", "sarif", "exemptions"};
  all.insert(all.end(), formats.begin(), formats.end());
  flags.add_format(format_, all);
  flags.add("--policy", policies_, "Report only this policy; may be repeated").takes("NAME");
  flags.add("--fail-on", fail_on_, "The mildest finding that gives exit status 1")
      .one_of({"deny", "warn"})
      .shows_default();
  flags.add("--show-exempt", show_exempt_, "List exempt findings too");
  flags.add("--verbose", verbose_, "Show every finding in full, even in a long report");
}

Selection ReportOptions::selection(std::span<const PolicyDefinition> policies) const {
  std::vector<std::string_view> known;
  std::ranges::transform(policies, std::back_inserter(known), &PolicyDefinition::name);
  Selection selection{.exempt = show_exempt_};
  for (const std::string& name : policies_) {
    if (!contains(known, name)) {
      throw InputError("--policy: " + unknown_word("policy", name, known));
    }
    selection.policies.insert(name);
  }
  return selection;
}

int ReportOptions::finish(const Report& report, const Engine& engine) const {
  print_parts([&](const Write& write) {
    if (format_ == "json") {
      write_json(report, write);
    } else if (format_ == "sarif") {
      write_sarif(report, engine, write);
    } else if (format_ == "policyreport") {
      write_policy_reports(report, write);
    } else if (format_ == "exemptions") {
      write_exemptions(report, write);
    } else {
      write_text(report, {.colour = wants_colour(), .verbose = verbose_}, write);
    }
  });

  const Unread& unread = report.unread;
  for (const std::string& error : unread.errors) {
    fmt::print(stderr, "portcullis: {}\n", error);
  }
  if (!unread.errors.empty()) {
    return could_not_run;
  }
  const Tally tally = report.tally();
  const bool warned = tally.warnings != 0 || !unread.not_judged.empty();
  return tally.denials != 0 || (fail_on_ == "warn" && warned) ? something_denied : nothing_denied;
}

}  // namespace portcullis::cli
