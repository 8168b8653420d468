#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include "admission/sources.hpp"
#include "base/fair_queue.hpp"
#include "sources/kube/api_client.hpp"
#include "sources/kube/discovery_reader.hpp"
#include "sources/kube/large_objects.hpp"

namespace portcullis {

/// Puts reviews' questions to the API server. Reviews that ask the same while it is still queued
/// share one call, so every answer is newer than the review that gets it. While several reviews
/// wait, calls are paced and tenants take turns; a review that is alone is never held back.
class ApiConfirmer final : public Confirmer {
 public:
  static constexpr int most_calls_per_second = 250;

  explicit ApiConfirmer(ApiServer& server);

  [[nodiscard]] std::shared_ptr<void> ask(const Questions& questions, std::string_view tenant,
                                          std::function<void(Answers)> done) override;

 private:
  struct Tools {
    Tools(ApiServer& server, const std::stop_token& stop) : client(server, stop) {}

    ApiClient client;
    DiscoveryReader discovery;
  };
  /// Throws if it gets no answer within the timeout.
  using Perform = std::function<Answers(Tools&, Clock::duration timeout)>;

  /// One review's questions. The review owns it, so it ends with the review.
  struct Inquiry {
    std::function<void(Answers)> done;
    std::shared_ptr<void> census;
    std::size_t open_calls = 0;
    Answers answers{};
  };
  struct Call {
    std::string key;
    std::string lane;
    Perform perform;
    std::vector<std::weak_ptr<Inquiry>> inquiries{};
    bool started = false;
    bool is_retry = false;
  };

  /// Returns false if the inquiry had asked for it already.
  bool enqueue(Call call, const std::weak_ptr<Inquiry>& inquiry);
  [[nodiscard]] ObjectName widened(const ObjectName& read) const;
  std::shared_ptr<Call> next_call(const std::stop_token& stop);
  void deliver(const Call& call, const Answers& answers);
  void retry(const Call& call);
  void work(const std::stop_token& stop);

  ApiServer& server_;
  /// What waiting reviews have read.
  LargeObjects large_objects_{
      {.total = std::size_t{96} * 1024 * 1024, .per_namespace = std::size_t{48} * 1024 * 1024}};
  std::mutex mutex_;
  std::condition_variable_any queued_;
  /// A shared call is in the lane of each who wants it, and starts from the first to reach it.
  FairQueue<std::shared_ptr<Call>> queue_;
  std::map<std::string, std::shared_ptr<Call>> unstarted_;
  /// Each inquiry holds a copy, so its use count tells how many there are.
  std::shared_ptr<void> census_ = std::make_shared<char>();
  Deadline next_start_;
  std::vector<std::jthread> workers_;
};

}  // namespace portcullis
