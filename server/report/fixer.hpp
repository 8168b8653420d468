#pragma once

#include <functional>
#include <span>
#include <string>

#include "report/report.hpp"

namespace portcullis {

/// Gives a file's text, by its path.
using ReadFile = std::function<TextFile(const std::string&)>;

/// Applies the certain fixes that `check` finds in the files and folders at `paths`, and returns
/// the report on what is then left. A link in a folder does not extend that to other files.
///
/// One fix can uncover the next, so it checks again, on drafts in memory, until nothing is left to
/// fix. Only then does it replace each changed file, once. Throws InputError if it cannot.
Report fix_files(std::span<const std::string> paths,
                 const std::function<Report(const ReadFile&)>& check);

}  // namespace portcullis
