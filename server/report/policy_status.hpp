#pragma once

#include <string>
#include <vector>

#include "admission/engine.hpp"

namespace portcullis {

/// How to meet each of the policy's preconditions that `met` lacks.
std::vector<std::string_view> unmet_needs(const ActivePolicy& policy, EnumSet<Need> met);

/// Each policy, its mode and whether its preconditions hold.
std::string policies_as_json(const Engine& engine, EnumSet<Need> met);
std::string policies_as_table(const Engine& engine, EnumSet<Need> met);
std::string policy_in_full(const ActivePolicy& policy, EnumSet<Need> met);

}  // namespace portcullis
