#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "admission/evaluation.hpp"
#include "sources/registry/image_resolver.hpp"

namespace portcullis {

enum class Fault : std::uint8_t {
  // The first six are the server's Incidents, in their order.
  BadHttp,
  TooLarge,
  Overloaded,
  Handshake,
  Timeout,
  CallerLeft,
  BadReview,
  WrongRoute,
  WrongToken,
  NotReady,
  Policy,
  Unconfirmed,
  Audit,
  Internal,
};

enum class Reloadable : std::uint8_t { Configuration, Certificate, Token };
std::string_view to_string(Reloadable what);

/// What an audit found, by policy in the engine's order.
struct AuditCounts {
  unsigned denials = 0;
  unsigned warnings = 0;
};

/// Values that are read at the moment of a scrape.
struct Readings {
  const Engine& engine;
  bool ready;
  Clock::duration cache_age;
  WallTime certificate_expiry;
  std::size_t connections;
  std::size_t cached_images;
  std::size_t pending_writes;
  std::size_t cache_bytes;
  bool holds_lease;
  bool emergency;
};

/// Every label's values are fixed at start-up, so no caller can add a series.
class Metrics {
 public:
  explicit Metrics(std::span<const PolicyDefinition> policies);
  Metrics(const Metrics&) = delete;
  Metrics& operator=(const Metrics&) = delete;
  ~Metrics();

  void count_review(Stage stage, const Review& review, const Verdict& verdict,
                    Clock::duration took);
  void count(Fault fault);
  void count_unjudged(Cause cause, bool allowed);
  void count_relayed();
  void count_decided_alone();
  void count_stored_violation(const ActivePolicy& policy);
  void count_reload(Reloadable what, bool succeeded);
  void record_audit(std::span<const AuditCounts> findings);
  ImageResolver::Observer image_observer();

  /// In Prometheus's text format.
  std::string scrape(const Readings& readings);

 private:
  struct Series;
  std::unique_ptr<Series> series_;
};

}  // namespace portcullis
