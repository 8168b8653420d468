#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>

namespace portcullis {

/// Bounds how much of something the large requests in flight hold together.
class Budget {
 public:
  /// How long a request waits for its share, and how often it tries.
  static constexpr std::chrono::seconds patience{2};
  static constexpr std::chrono::milliseconds retry_interval{10};

  explicit Budget(std::size_t total) : total_(total) {}

  /// One request's part of the budget, given back when it goes.
  class Share {
   public:
    explicit Share(Budget& budget) : budget_(budget) {}
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share() {
      if (held()) {
        budget_.used_ -= amount_;
      }
    }

    [[nodiscard]] bool held() const { return amount_ != 0; }

    bool try_take(std::size_t amount) {
      std::size_t used = budget_.used_;
      while (used + amount <= budget_.total_) {
        if (budget_.used_.compare_exchange_weak(used, used + amount)) {
          amount_ += amount;
          return true;
        }
      }
      return false;
    }

   private:
    Budget& budget_;
    std::size_t amount_ = 0;
  };

 private:
  std::size_t total_;
  std::atomic<std::size_t> used_ = 0;
};

}  // namespace portcullis
