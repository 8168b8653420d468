#include "command_line/output.hpp"

#include <unistd.h>

#include <cstdlib>

#include "command_line/command.hpp"

namespace portcullis::cli {
namespace {

bool wants_colour() {
  const char* const refusal = secure_getenv("NO_COLOR");
  return isatty(STDOUT_FILENO) == 1 && (refusal == nullptr || *refusal == '\0');
}

}  // namespace

int finish(const Report& report, const Engine& engine, const std::string& format) {
  if (format == "json") {
    print(report_as_json(report));
  } else if (format == "sarif") {
    print(report_as_sarif(report, engine));
  } else if (format == "policyreport") {
    print(report_as_policy_reports(report));
  } else {
    print(report_as_text(report, wants_colour()));
  }
  return report.denials() == 0 ? nothing_denied : something_denied;
}

}  // namespace portcullis::cli
