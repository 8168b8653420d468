#pragma once

#include <string_view>

#include "admission/verdict.hpp"

namespace portcullis {

/// A line for each finding, up to a limit, and one if the review could not be judged.
void log_verdict(const Review& review, const Verdict& verdict);

void log_unjudged(std::string_view uid, std::string_view object, const Unjudged& unjudged,
                  bool allowed);

}  // namespace portcullis
