#pragma once

#include <functional>
#include <string>

#include "report/report.hpp"

namespace portcullis {

/// Gives a file's text, by its path.
using ReadFile = std::function<TextFile(const std::string&)>;

/// Applies the certain fixes that `check` finds, and returns the report on what is then left.
///
/// One fix can uncover the next, so it checks again, on drafts in memory, until nothing is left to
/// fix. Only then does it replace each changed file, once. Throws InputError if it cannot.
Report fix_files(const std::function<Report(const ReadFile&)>& check);

}  // namespace portcullis
