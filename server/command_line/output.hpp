#pragma once

#include <string>
#include <vector>

#include "command_line/command.hpp"
#include "report/report.hpp"

namespace portcullis::cli {

/// The flags with which `check` and `audit` shape their report.
class ReportOptions {
 public:
  /// `formats` are those besides the ones that both commands have.
  void declare(Flags& flags, const std::vector<std::string>& formats);

  /// Throws InputError if `--policy` names none of `policies`.
  [[nodiscard]] Selection selection(std::span<const PolicyDefinition> policies) const;
  [[nodiscard]] const std::string& format() const { return format_; }

  /// Prints the report, and returns the exit status.
  [[nodiscard]] int finish(const Report& report, const Engine& engine) const;

 private:
  std::string format_;
  std::string fail_on_ = "deny";
  std::vector<std::string> policies_;
  bool show_exempt_ = false;
  bool verbose_ = false;
};

}  // namespace portcullis::cli
