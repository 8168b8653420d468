#pragma once

#include "portcullis/policy.hpp"

namespace portcullis {

/// Applies "only new violations deny" to an UPDATE's findings: an old denial becomes a warning,
/// and an old warning is not repeated.
void excuse_old_violations(const Policy& policy, const Review& review, const Facts& facts,
                           Findings& findings);

}  // namespace portcullis
