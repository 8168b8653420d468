#pragma once

#include "portcullis/objects.hpp"

namespace portcullis {

/// The part of `rules` that a grant in one namespace can give at all.
RuleList namespaced_part(Rules rules);

/// What `binding` gives of its role's stored rules.
RuleList granted_by(const Binding& binding, const Role& role);

}  // namespace portcullis
