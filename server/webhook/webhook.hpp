#pragma once

#include <string>
#include <vector>

#include "admission/evaluator.hpp"
#include "base/json_document.hpp"
#include "base/published.hpp"
#include "sources/cluster.hpp"
#include "webhook/budget.hpp"
#include "webhook/metrics.hpp"
#include "webhook/service.hpp"

namespace portcullis {

/// The TLS port: `POST /validate` and `POST /preflight`.
class Webhook final : public Service {
 public:
  struct Parts {
    const Published<Engine>& engine;
    /// If it is set, one of these must follow the endpoint's name, as in /validate/TOKEN.
    const Published<std::vector<std::string>>& tokens;
    Cluster& cluster;
    ImageSource& images;
    Metrics& metrics;
  };

  /// Above what fits in the two objects of 3 MiB that the API server accepts.
  static constexpr std::size_t max_json_values = 7'000'000;

  explicit Webhook(const Parts& parts) : parts_(parts) {}

  std::optional<Response> screen(std::string_view method, std::string_view target) override;
  std::optional<Response> answer_at_once(const Request& request) override;
  Response answer(const Request& request) override;
  void note(Incident incident) override;

 private:
  /// Without a deadline, gives nothing rather than wait.
  std::optional<Response> respond(const Request& request, JsonDocument& document,
                                  std::optional<Deadline> deadline);
  std::optional<Response> judge(const Request& request, Json body,
                                std::optional<Deadline> deadline);
  Response refuse(Fault fault, int status, std::string_view message);

  /// Parsing and decoding take up to a hundred bytes for each value, whatever the body's size.
  static constexpr std::size_t max_values_in_flight = 1'500'000;

  Parts parts_;
  Budget values_{max_values_in_flight};
  Budget awaiting_registries_{max_values_in_flight / 4};
  std::timed_mutex costly_turn_;
};

/// How long there is to answer a request for `target`: its `?timeout=`, less a margin.
Clock::duration time_to_answer(std::string_view target);

}  // namespace portcullis
