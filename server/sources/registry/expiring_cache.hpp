#pragma once

#include <cstddef>
#include <list>
#include <map>
#include <optional>

#include "base/time.hpp"

namespace portcullis {

/// Keeps the most recently used entries, each until its own expiry. Not synchronised.
template <typename Key, typename Value>
class ExpiringCache {
 public:
  explicit ExpiringCache(std::size_t capacity) : capacity_(capacity) {}

  std::optional<Value> find(const Key& key, Clock::time_point now) {
    const auto found = positions_.find(key);
    if (found == positions_.end() || found->second->expiry <= now) {
      return std::nullopt;
    }
    entries_.splice(entries_.begin(), entries_, found->second);
    return found->second->value;
  }

  void put(const Key& key, Value value, Clock::time_point expiry) {
    if (const auto old = positions_.find(key); old != positions_.end()) {
      entries_.erase(old->second);
    }
    entries_.push_front({key, std::move(value), expiry});
    positions_[key] = entries_.begin();
    if (entries_.size() > capacity_) {
      positions_.erase(entries_.back().key);
      entries_.pop_back();
    }
  }

  void clear() {
    positions_.clear();
    entries_.clear();
  }

  [[nodiscard]] std::size_t size() const { return entries_.size(); }

 private:
  struct Entry {
    Key key;
    Value value;
    Clock::time_point expiry;
  };

  std::size_t capacity_;
  std::list<Entry> entries_;
  std::map<Key, typename std::list<Entry>::iterator> positions_;
};

}  // namespace portcullis
