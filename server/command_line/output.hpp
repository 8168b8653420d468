#pragma once

#include <string>

#include "report/report.hpp"

namespace portcullis::cli {

/// Prints the report of `check` or `audit`, and returns the exit status.
int finish(const Report& report, const Engine& engine, const std::string& format);

}  // namespace portcullis::cli
