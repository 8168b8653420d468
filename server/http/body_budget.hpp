#pragma once

#include <atomic>
#include <cstddef>

namespace portcullis {

/// The API server can send 27 MB: two objects of 3 MiB, with each `<` escaped to six bytes.
inline constexpr std::size_t max_body_bytes = std::size_t{32} * 1024 * 1024;
/// Up to this size a body never waits for memory, and is judged on the serving thread.
inline constexpr std::size_t small_body_bytes = std::size_t{128} * 1024;

/// Bounds the memory of the large bodies in flight.
class BodyBudget {
 public:
  static constexpr std::size_t total_bytes = std::size_t{48} * 1024 * 1024;

  /// One request's part of the budget, given back when it goes.
  class Share {
   public:
    explicit Share(BodyBudget& budget) : budget_(budget) {}
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share() {
      if (bytes_ != 0) {
        budget_.used_ -= bytes_;
      }
    }

    [[nodiscard]] bool held() const { return bytes_ != 0; }

    bool try_take(std::size_t bytes) {
      std::size_t used = budget_.used_;
      while (used + bytes <= total_bytes) {
        if (budget_.used_.compare_exchange_weak(used, used + bytes)) {
          bytes_ += bytes;
          return true;
        }
      }
      return false;
    }

   private:
    BodyBudget& budget_;
    std::size_t bytes_ = 0;
  };

 private:
  std::atomic<std::size_t> used_ = 0;
};

}  // namespace portcullis
