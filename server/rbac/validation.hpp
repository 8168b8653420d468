#pragma once

#include "portcullis/policy.hpp"

namespace portcullis {

/// Appends a denial, in the API server's words, for each reason that it has to refuse the written
/// role or binding as invalid. What reaches a webhook has passed these checks.
void validate(const Review& review, const Inventory* inventory, Findings& findings);

}  // namespace portcullis
