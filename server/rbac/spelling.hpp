#pragma once

#include <string>
#include <utility>
#include <vector>

#include "portcullis/policy.hpp"

// Each check answers only when it is sure: a false alarm costs more than a miss.
namespace portcullis {

struct Misspelling {
  std::string problem;
  std::string advice;
};

/// The terms that can never match, each with its rule's index. A bounded amount of work goes into
/// it, so the end of an enormous role may not be examined.
std::vector<std::pair<std::size_t, Misspelling>> find_misspellings(Rules rules, const Facts& facts,
                                                                   bool in_namespaced_role);

}  // namespace portcullis
