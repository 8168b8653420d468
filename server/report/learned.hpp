#pragma once

#include <span>
#include <string>
#include <vector>

#include "rbac/learned_links.hpp"
#include "rbac/learned_needs.hpp"
#include "rbac/unused_grants.hpp"
#include "report/write.hpp"
#include "sources/logs/activity_reader.hpp"

// What `learn` prints. It is YAML for people to review and commit, so it has comments, and but for
// the period of unused grants, nothing that changes from one run to the next.
namespace portcullis {

void write_configuration(const std::set<LearnedLink>& links, std::span<const LearnedNeeds> needs,
                         const Write& write);

/// A role and a binding for each of `needs`, which were learned with `Sharing::None`.
void write_roles(std::span<const LearnedNeeds> needs, const Write& write);

void write_unused(std::span<const UnusedGrant> grants, const LogSummary& summary,
                  const Write& write);

/// One line for each account that wrote roles or bindings whose content is not known.
std::vector<std::string> describe_unseen(const Activity& activity);

}  // namespace portcullis
