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

namespace portcullis {

/// Puts reviews' questions to the API server. Reviews that ask the same while it is still queued
/// share one call, so every answer is newer than the review that gets it. While several reviews
/// wait, calls are paced and requesters take turns; a review that is alone is never held back.
class ApiConfirmer final : public Confirmer {
 public:
  static constexpr int most_calls_per_second = 100;

  explicit ApiConfirmer(ApiServer& server);

  bool confirm(const Questions& questions, Confirmed& confirmed, Deadline deadline) override;

 private:
  struct Tools {
    Tools(ApiServer& server, const std::stop_token& stop) : client(server, stop) {}

    ApiClient client;
    DiscoveryReader discovery;
  };
  /// What an answer does to one review's facts.
  using Effect = std::function<void(Confirmed&)>;
  struct Call {
    std::string key;
    std::function<Effect(Tools&)> perform;
    /// When the last review that wants it gives up.
    Deadline deadline;
    bool started = false;
    bool done = false;
    /// Empty if it failed.
    Effect effect{};
  };

  static Effect read_rbac(Tools& tools, const RbacRead& read);
  static Effect review_access(Tools& tools, const std::string& review);
  static Effect read_discovery(Tools& tools);

  [[nodiscard]] RbacRead widened(const RbacRead& read) const;
  bool wait_for_pace(std::unique_lock<std::mutex>& lock, const std::stop_token& stop);
  void work(const std::stop_token& stop);

  ApiServer& server_;
  std::mutex mutex_;
  std::condition_variable_any queued_;
  std::condition_variable answered_;
  /// A shared call is in the lane of each who wants it, and starts from the first to reach it.
  FairQueue<std::shared_ptr<Call>> queue_;
  std::map<std::string, std::shared_ptr<Call>> unstarted_;
  int waiting_reviews_ = 0;
  Deadline next_start_;
  std::vector<std::jthread> workers_;
};

}  // namespace portcullis
