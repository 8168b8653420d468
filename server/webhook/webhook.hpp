#pragma once

#include <string>
#include <vector>

#include "admission/admission.hpp"
#include "admission/review_head.hpp"
#include "base/published.hpp"
#include "base/worker_pool.hpp"
#include "sources/cluster.hpp"
#include "sources/kube/lease.hpp"
#include "webhook/budget.hpp"
#include "webhook/metrics.hpp"
#include "webhook/route.hpp"
#include "webhook/service.hpp"

namespace portcullis {

/// The TLS port: `POST /validate` and `POST /preflight`.
class Webhook final : public Service, public Admission::Environment {
 public:
  struct Parts {
    const Published<Engine>& engine;
    /// If it is set, one of these must follow the endpoint's name, as in /validate/TOKEN.
    const Published<std::vector<std::string>>& tokens;
    Cluster& cluster;
    ImageSource& images;
    Metrics& metrics;
    /// Null if this replica is the only one.
    Lease* lease = nullptr;
  };

  explicit Webhook(const Parts& parts) : parts_(parts) {}

  std::optional<Response> screen(std::string_view method, std::string_view target) override;
  Answer answer(Request request) override;
  void note(Incident incident) override;

  [[nodiscard]] std::shared_ptr<const Snapshot> snapshot() const override {
    return parts_.cluster.snapshot();
  }
  [[nodiscard]] PendingWrites* pending_writes() const override {
    return parts_.cluster.pending_writes();
  }
  [[nodiscard]] std::shared_ptr<const Leadership> leadership() const override {
    return parts_.lease == nullptr ? sole_leadership_ : parts_.lease->leadership();
  }
  [[nodiscard]] ImageSource& images() const override { return parts_.images; }

 private:
  friend class ReviewExchange;

  /// Above what fits in the two objects of 3 MiB that the API server accepts.
  static constexpr std::size_t max_json_values = 7'000'000;
  /// Parsing and decoding take up to a hundred bytes for each value, whatever the body's size.
  static constexpr std::size_t max_values_in_flight = 1'500'000;

  /// An HTTP error, which the API server takes for a failed call.
  Response refuse(Fault fault, int status, std::string_view message);
  /// These two answer from the head of the body alone, with an HTTP 200 if it is a review.
  Response answer_unread(std::string_view body, Stage stage, Unjudged unjudged);
  Response refuse_too_large(std::string_view body, Stage stage, std::string_view message);
  [[nodiscard]] bool may_refuse(const ReviewHead& head, Stage stage) const;

  Parts parts_;
  std::shared_ptr<const Leadership> sole_leadership_ = std::make_shared<const Leadership>();
  Budget values_{max_values_in_flight};
  Budget awaiting_registries_{max_values_in_flight / 4};
  WorkerPool large_reviews_{2};
  /// One at a time, so that together they use one CPU and one work budget's memory.
  WorkerPool costly_reviews_{1};
};

}  // namespace portcullis
