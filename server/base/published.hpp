#pragma once

#include <memory>
#include <mutex>

namespace portcullis {

/// The current version of an immutable value. The lock covers only a pointer copy, so a reader
/// never waits while a writer builds the next version or frees the last.
template <typename Value>
class Published {
 public:
  [[nodiscard]] std::shared_ptr<const Value> get() const {
    const std::scoped_lock lock(mutex_);
    return value_;
  }

  void set(std::shared_ptr<const Value> value) {
    const std::scoped_lock lock(mutex_);
    value_.swap(value);
  }

 private:
  mutable std::mutex mutex_;
  std::shared_ptr<const Value> value_;
};

}  // namespace portcullis
