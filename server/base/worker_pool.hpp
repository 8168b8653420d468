#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <string_view>
#include <thread>
#include <vector>

#include "base/fair_queue.hpp"

namespace portcullis {

/// A fixed number of threads, at which tenants' jobs take turns. Those still queued at its end are
/// dropped. A job must not throw.
class WorkerPool {
 public:
  explicit WorkerPool(unsigned threads) {
    for (unsigned i = 0; i < threads; ++i) {
      workers_.emplace_back([this](const std::stop_token& stop) { work(stop); });
    }
  }

  void submit(std::string_view tenant, std::function<void()> job) {
    const std::scoped_lock lock(mutex_);
    queue_.push(tenant, std::move(job));
    ++queued_;
    changed_.notify_one();
  }

  [[nodiscard]] std::size_t queued() const {
    const std::scoped_lock lock(mutex_);
    return queued_;
  }

 private:
  void work(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (changed_.wait(lock, stop, [this] { return !queue_.empty(); }) &&
           !stop.stop_requested()) {
      std::function<void()> job = queue_.pop();
      --queued_;
      lock.unlock();
      std::exchange(job, nullptr)();
      lock.lock();
    }
  }

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  FairQueue<std::function<void()>> queue_;
  std::size_t queued_ = 0;
  std::vector<std::jthread> workers_;
};

}  // namespace portcullis
