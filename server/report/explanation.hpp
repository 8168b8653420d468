#pragma once

#include "admission/sources.hpp"
#include "rbac/chain.hpp"
#include "report/write.hpp"
#include "sources/logs/error_summary.hpp"

namespace portcullis {

/// Writes a YAML document for each user and scope: the causes and the advice as comments, and then
/// any rules to add, so that the whole can be pasted under `rules:`.
void write_explanation(const ErrorSummary& summary, const Snapshot& snapshot, const Facts& facts,
                       const Delegations& delegations, const Write& write);

}  // namespace portcullis
