#pragma once

#include <functional>

#include "admission/evaluator.hpp"
#include "sources/cluster.hpp"

namespace portcullis {

/// Returns whether to go on. `done` of `total` roles and bindings have been judged.
using AuditVisitor =
    std::function<bool(const Review&, Verdict, std::size_t done, std::size_t total)>;

/// Judges everything in the snapshot, then the cluster's HostedClusters, as if created now by
/// nobody in particular. Throws NetworkError if those cannot be listed.
void audit(const Evaluator& evaluator, Cluster& cluster, const AuditVisitor& visit);

}  // namespace portcullis
