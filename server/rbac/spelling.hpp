#pragma once

#include <string>
#include <utility>
#include <vector>

#include "portcullis/policy.hpp"
#include "rbac/misspelling.hpp"

// Each check answers only when it is sure: a false alarm costs more than a miss.
namespace portcullis {

/// Each with its rule's index.
using Misspellings = std::vector<std::pair<std::size_t, Misspelling>>;

/// The terms that can never match. A bounded amount of work goes into it, so the end of an enormous
/// role may not be examined.
Misspellings find_misspellings(Rules rules, const Facts& facts, bool in_namespaced_role);
/// The same from Kubernetes' own API alone, for when no cluster is known yet.
Misspellings find_misspellings(Rules rules);

}  // namespace portcullis
