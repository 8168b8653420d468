#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>

#include "sources/http/url.hpp"

namespace portcullis {

/// The most that one answer or watch event may hold. One object of 3 MiB can take six times that.
inline constexpr std::size_t max_api_reply_bytes = std::size_t{32} * 1024 * 1024;

/// Where a list has got to. Tenants choose how large their objects are, so the page size adapts.
class Pager {
 public:
  [[nodiscard]] std::string query() const {
    return fmt::format("limit={}&continue={}", size_, url_encode(token_));
  }

  /// No page has been read yet, or the last one has.
  [[nodiscard]] bool between_lists() const { return token_.empty(); }

  /// `token` is the page's `metadata.continue`.
  void advance(std::string_view token) {
    token_ = token;
    size_ = std::min(2 * size_, largest);
  }

  /// Call if a page was too large. False if there is no smaller one to ask for.
  bool shrink() {
    const bool possible = size_ > 1;
    size_ = std::max(size_ / 8, 1);
    return possible;
  }

 private:
  static constexpr int largest = 500;

  int size_ = largest;
  std::string token_;
};

}  // namespace portcullis
