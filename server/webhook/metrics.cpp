#include "webhook/metrics.hpp"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <array>

#include "base/log.hpp"

namespace portcullis {
namespace {

using prometheus::Counter;
using prometheus::Gauge;
using prometheus::Histogram;

struct Dimension {
  std::string label;
  std::vector<std::string> values;
};

template <typename Enum>
Dimension dimension(std::string label, Enum last) {
  Dimension all{std::move(label), {}};
  for (unsigned i = 0; i <= static_cast<unsigned>(last); ++i) {
    all.values.emplace_back(to_string(static_cast<Enum>(i)));
  }
  return all;
}

template <typename Range, typename Name>
Dimension dimension(std::string label, const Range& items, Name name) {
  Dimension all{std::move(label), {}};
  for (const auto& item : items) {
    all.values.emplace_back(std::invoke(name, item));
  }
  return all;
}

/// A series for every combination of labels, made at once. Recording is then an array look-up, and
/// `rate()` sees a counter's first increase.
template <typename Metric>
class Grid {
 public:
  template <typename... Arguments>
  Grid(prometheus::Registry& registry, const std::string& name, const std::string& help,
       const std::vector<Dimension>& dimensions, const Arguments&... arguments) {
    auto& family = prometheus::detail::Builder<Metric>()
                       .Name("portcullis_" + name)
                       .Help(help)
                       .Register(registry);
    std::size_t count = 1;
    for (const Dimension& each : dimensions) {
      sizes_.push_back(each.values.size());
      count *= each.values.size();
    }
    for (std::size_t position = 0; position < count; ++position) {
      prometheus::Labels labels;
      std::size_t stride = count;
      for (const Dimension& each : dimensions) {
        stride /= each.values.size();
        labels.emplace(each.label, each.values[position / stride % each.values.size()]);
      }
      series_.push_back(&family.Add(labels, arguments...));
    }
  }

  /// Takes, for each dimension, an index or an enumerator.
  template <typename... Index>
  Metric& operator()(Index... indices) const {
    std::size_t position = 0;  // NOLINT(misc-const-correctness): only with no dimension
    [[maybe_unused]] auto size = sizes_.begin();
    ((position = (position * *size++) + static_cast<std::size_t>(indices)), ...);
    return *series_.at(position);
  }

 private:
  std::vector<std::size_t> sizes_;
  std::vector<Metric*> series_;
};

double to_timestamp(WallTime time) { return static_cast<double>(time.time_since_epoch().count()); }

}  // namespace

std::string_view to_string(Reloadable what) {
  static constexpr std::array<std::string_view, 3> names{"configuration", "certificate", "token"};
  return names.at(static_cast<std::size_t>(what));
}

struct Metrics::Series {
  Dimension policy;
  Dimension verdict{"verdict", {"denied", "allowed"}};
  Dimension file = dimension("file", Reloadable::Token);
  prometheus::Registry registry{};

  Grid<Gauge> build{registry, "build_info", "Always 1.", {{"version", {PORTCULLIS_VERSION}}}};
  Grid<Counter> reviews{registry,
                        "reviews_total",
                        "Reviews answered on /validate.",
                        {dimension("kind", all_kinds(), &KindInfo::name),
                         dimension("operation", Operation::Connect),
                         verdict,
                         {"dry_run", {"false", "true"}}}};
  Grid<Counter> preflights{
      registry, "preflight_reviews_total", "Reviews answered on /preflight.", {verdict}};
  Grid<Counter> findings{registry,
                         "findings_total",
                         "Findings in reviews, by what became of them.",
                         {policy, dimension("action", Action::Exempt)}};
  Grid<Counter> would_deny{registry,
                           "would_deny_total",
                           "Findings that only their policy's mode kept from denying.",
                           {policy}};
  Grid<Counter> unjudged{registry,
                         "unjudged_total",
                         "Reviews that could not be judged in full.",
                         {dimension("cause", Cause::Overloaded), verdict}};
  Grid<Counter> relayed{registry,
                        "relayed_reviews_total",
                        "Reviews that the holder of the Lease answered for this replica.",
                        {}};
  Grid<Counter> alone{registry,
                      "decided_alone_total",
                      "Writes judged while no holder of the Lease could be reached.",
                      {}};
  Grid<Counter> stored_violations{registry,
                                  "stored_violations_total",
                                  "Forbidden grants that the watch showed to have been stored.",
                                  {policy}};
  Grid<Gauge> lease_held{registry, "lease_held", "1 while this replica puts writes in order.", {}};
  Grid<Gauge> pending_writes{
      registry, "pending_writes", "Admitted writes that the watch has not shown yet.", {}};
  Grid<Gauge> cache_bytes{
      registry, "cache_bytes", "Memory that large roles and bindings take in the cache.", {}};
  Grid<Gauge> emergency{
      registry, "emergency", "1 while --emergency caps every policy at warn.", {}};
  Grid<Histogram> latency{
      registry,
      "review_duration_seconds",
      "Time from a review's first byte to its verdict.",
      {{"endpoint", {"validate", "preflight"}}},
      Histogram::BucketBoundaries{10e-6, 25e-6, 50e-6, 100e-6, 250e-6, 500e-6, 0.001, 0.0025, 0.01,
                                  0.025, 0.1, 0.25, 1, 2.5, 10}};
  Grid<Counter> faults{registry,
                       "errors_total",
                       "Requests that were refused, and work that failed.",
                       {{"reason",
                         {"bad_http", "too_large", "overloaded", "tls_handshake", "timeout",
                          "caller_left", "bad_review", "wrong_route", "wrong_token", "not_ready",
                          "policy_failure", "unconfirmed", "audit", "internal"}}}};
  Grid<Counter> reloads{registry,
                        "reloads_total",
                        "Changed files that were loaded, or refused.",
                        {file, {"result", {"failure", "success"}}}};
  Grid<Gauge> reload_failed{
      registry, "reload_failed", "1 while the file on disk is not the one in use.", {file}};
  Grid<Counter> lookups{registry,
                        "image_lookups_total",
                        "Look-ups of a control plane operator's image.",
                        {{"outcome", {"cached", "resolved", "unresolved", "timed_out"}}}};
  Grid<Histogram> fetches{registry,
                          "image_fetch_duration_seconds",
                          "Time to read an image's labels from its registry.",
                          {},
                          Histogram::BucketBoundaries{0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60}};
  Grid<Gauge> cached_images{registry, "image_cache_entries", "Images in the cache.", {}};
  Grid<Gauge> standing{registry,
                       "standing_findings",
                       "Findings in the last audit of the whole cluster.",
                       {policy, {"action", {"deny", "warn"}}}};
  Grid<Gauge> audited{registry, "audit_timestamp_seconds", "When the last audit finished.", {}};
  Grid<Gauge> modes{
      registry, "policy_mode", "1 for each policy's mode.", {policy, dimension("mode", Mode::Off)}};
  Grid<Gauge> exemption_expiry{
      registry,
      "exemption_expiry_timestamp_seconds",
      "The earliest expiry among a policy's exemptions; 0 if none expires.",
      {policy}};
  Grid<Gauge> ready{registry, "ready", "1 while /readyz succeeds.", {}};
  Grid<Gauge> cache_age{registry,
                        "cache_age_seconds",
                        "Time since the API server was lost; 0 while it is watched.",
                        {}};
  Grid<Gauge> certificate_expiry{registry,
                                 "certificate_expiry_timestamp_seconds",
                                 "When the serving certificate expires.",
                                 {}};
  Grid<Gauge> connections{registry, "open_connections", "Connections to the TLS port.", {}};
  Grid<Counter> dropped_lines{
      registry, "log_lines_dropped_total", "Log lines lost to a slow reader.", {}};
};

Metrics::Metrics(std::span<const PolicyDefinition> policies)
    : series_(new Series{dimension("policy", policies, &PolicyDefinition::name)}) {
  series_->build(0).Set(1);
}

Metrics::~Metrics() = default;

void Metrics::count_review(Stage stage, const Review& review, const Verdict& verdict,
                           Clock::duration took) {
  const bool allowed = verdict.allowed();
  (stage == Stage::Preflight
       ? series_->preflights(allowed)
       : series_->reviews(review.target.kind, review.operation, allowed, review.dry_run))
      .Increment();
  series_->latency(stage).Observe(to_seconds(took));
  for (const Decision& decision : verdict.decisions) {
    series_->findings(decision.policy->index, decision.action).Increment();
    if (decision.would_deny()) {
      series_->would_deny(decision.policy->index).Increment();
    }
  }
  if (verdict.unjudged) {
    count_unjudged(verdict.unjudged->cause, allowed);
  }
}

void Metrics::count(Fault fault) { series_->faults(fault).Increment(); }

void Metrics::count_unjudged(Cause cause, bool allowed) {
  series_->unjudged(cause, allowed).Increment();
  // A slow registry and a conflict between writers are no fault of this server's.
  static constexpr auto faults =
      std::to_array<std::pair<Cause, Fault>>({{Cause::Failed, Fault::Policy},
                                              {Cause::Unconfirmed, Fault::Unconfirmed},
                                              {Cause::NotReady, Fault::NotReady},
                                              {Cause::Overloaded, Fault::Overloaded}});
  for (const auto& [each, fault] : faults) {
    if (each == cause) {
      count(fault);
    }
  }
}

void Metrics::count_relayed() { series_->relayed().Increment(); }

void Metrics::count_decided_alone() { series_->alone().Increment(); }

void Metrics::count_stored_violation(const ActivePolicy& policy) {
  series_->stored_violations(policy.index).Increment();
}

void Metrics::count_reload(Reloadable what, bool succeeded) {
  series_->reloads(what, succeeded).Increment();
  series_->reload_failed(what).Set(succeeded ? 0 : 1);
}

void Metrics::record_audit(std::span<const AuditCounts> findings) {
  for (std::size_t policy = 0; policy < findings.size(); ++policy) {
    series_->standing(policy, Action::Deny).Set(findings[policy].denials);
    series_->standing(policy, Action::Warn).Set(findings[policy].warnings);
  }
  series_->audited().Set(to_timestamp(wall_now()));
}

ImageResolver::Observer Metrics::image_observer() {
  return {.on_lookup = [this](auto outcome) { series_->lookups(outcome).Increment(); },
          .on_fetch = [this](auto took) { series_->fetches().Observe(to_seconds(took)); }};
}

std::string Metrics::scrape(const Readings& readings) {
  const Series& series = *series_;
  for (const ActivePolicy& policy : readings.engine.policies()) {
    for (const Mode mode : {Mode::Enforce, Mode::Warn, Mode::Audit, Mode::Off}) {
      series.modes(policy.index, mode).Set(policy.mode == mode ? 1 : 0);
    }
    WallTime earliest = WallTime::max();
    for (const Exemption& exemption : policy.exemptions) {
      earliest = std::min(earliest, exemption.expires.value_or(earliest));
    }
    series.exemption_expiry(policy.index)
        .Set(earliest == WallTime::max() ? 0 : to_timestamp(earliest));
  }
  series.ready().Set(readings.ready ? 1 : 0);
  series.pending_writes().Set(static_cast<double>(readings.pending_writes));
  series.cache_bytes().Set(static_cast<double>(readings.cache_bytes));
  series.lease_held().Set(readings.holds_lease ? 1 : 0);
  series.emergency().Set(readings.emergency ? 1 : 0);
  series.cache_age().Set(to_seconds(readings.cache_age));
  series.certificate_expiry().Set(to_timestamp(readings.certificate_expiry));
  series.connections().Set(static_cast<double>(readings.connections));
  series.cached_images().Set(static_cast<double>(readings.cached_images));
  series.dropped_lines().Increment(static_cast<double>(log::dropped_lines()) -
                                   series.dropped_lines().Value());
  return prometheus::TextSerializer().Serialize(series.registry.Collect());
}

}  // namespace portcullis
