#include "webhook/periodic_audit.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include "base/log.hpp"
#include "base/process.hpp"
#include "report/audit.hpp"

namespace portcullis {
namespace {

void audit_once(const std::stop_token& stop, const Webhook::Parts& parts) {
  const auto engine = parts.engine.get();
  const auto snapshot = parts.cluster.snapshot();
  std::vector<AuditCounts> standing(engine->policies().size());
  try {
    audit({*engine, *snapshot, parts.images}, parts.cluster,
          [&](const Review& /*review*/, const Verdict& verdict, std::size_t /*done*/,
              std::size_t /*total*/) {
            for (const Decision& decision : verdict.decisions) {
              AuditCounts& counts = standing[decision.policy->index];
              counts.denials += decision.action == Action::Deny ? 1 : 0;
              counts.warnings +=
                  decision.action == Action::Warn || decision.action == Action::Audit ? 1 : 0;
            }
            return !stop.stop_requested();
          });
  } catch (const std::exception& error) {
    // Roles and bindings come first, so their counts hold even if HostedClusters cannot be listed.
    parts.metrics.count(Fault::Audit);
    log::write(log::Level::Warn, "audit failed", {{"error", error.what()}});
  }
  release_free_memory();
  parts.metrics.record_audit(standing);
}

}  // namespace

void audit_periodically(const std::stop_token& stop, const Webhook::Parts& parts,
                        Clock::duration interval) {
  constexpr int lowest_priority = 19;
  setpriority(PRIO_PROCESS, static_cast<id_t>(gettid()), lowest_priority);
  while (!parts.cluster.snapshot()->freshness.synced &&
         sleep_for(stop, std::chrono::milliseconds(100))) {
  }
  while (!stop.stop_requested()) {
    audit_once(stop, parts);
    sleep_for(stop, interval);
  }
}

}  // namespace portcullis
