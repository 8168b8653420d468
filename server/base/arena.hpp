#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>
#include <memory>
#include <memory_resource>
#include <span>
#include <string_view>
#include <type_traits>

#include "base/error.hpp"

namespace portcullis {

/// Backs the arrays and text of views, all freed together.
class Arena {
 public:
  /// Most hold a rule or two, and a small block is quicker to come by.
  Arena() : memory_(std::size_t{512}) {}
  /// Fills `first` before it allocates, and throws TooLarge rather than hand out more than `limit`.
  explicit Arena(std::span<std::byte> first, std::size_t limit = unlimited)
      : memory_(first.data(), first.size()), limit_(limit) {}

  template <typename T>
  std::span<T> array(std::size_t count) {
    static_assert(std::is_trivially_destructible_v<T> && alignof(T) <= alignment);
    if (count == 0) {
      return {};
    }
    const std::size_t bytes = ((count * sizeof(T)) + alignment - 1) & ~(alignment - 1);
    used_ += bytes;
    if (used_ > limit_) {
      throw TooLarge("the object has more rules, subjects or list entries than the limit");
    }
    T* const items = static_cast<T*>(memory_.allocate(bytes, alignment));
    std::uninitialized_default_construct_n(items, count);
    return {items, count};
  }

  std::string_view copy(std::string_view text) {
    const auto chars = array<char>(text.size());
    std::ranges::copy(text, chars.begin());
    return {chars.data(), chars.size()};
  }

  /// A first block of this size would have held everything so far.
  [[nodiscard]] std::size_t used() const { return used_; }

 private:
  static constexpr std::size_t alignment = alignof(void*);
  static constexpr std::size_t unlimited = std::numeric_limits<std::size_t>::max();

  std::pmr::monotonic_buffer_resource memory_;
  std::size_t used_ = 0;
  std::size_t limit_ = unlimited;
};

}  // namespace portcullis
