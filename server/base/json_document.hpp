#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "portcullis/json.hpp"

namespace portcullis {

/// For files. The HostedCluster CRD, a deep document, needs about 30.
inline constexpr std::size_t max_nesting = 128;
/// The API server stores objects 10,000 levels deep, and sends them inside a list or a review.
inline constexpr std::size_t max_api_nesting = 10'010;

/// Spare capacity in a string that saves the parser from copying it.
inline constexpr std::size_t json_padding = 64;

/// Owns a parsed document. Parsing again reuses its memory and ends the views of the last one.
class JsonDocument {
 public:
  JsonDocument();
  explicit JsonDocument(const std::string& text, std::size_t max_depth = max_api_nesting);
  JsonDocument(JsonDocument&& other) noexcept;
  JsonDocument& operator=(JsonDocument&& other) noexcept;
  ~JsonDocument();

  /// Throws InputError, whose message never repeats the text.
  Json parse(const std::string& text, std::size_t max_depth = max_api_nesting);
  [[nodiscard]] Json root() const { return root_; }

 private:
  struct Storage;

  /// A parser's working memory is several times the text, so the thread keeps it for the next
  /// document only up to `reused_capacity`.
  Json parse(const std::string& text, std::size_t max_depth, std::size_t reused_capacity);

  std::unique_ptr<Storage> storage_;
  Json root_;
};

/// A JSON object that is not parsed until something looks inside it. For one thread at a time.
class DeferredJson {
 public:
  explicit DeferredJson(std::function<Json()> parse) : parse_(std::move(parse)) {}
  DeferredJson(const DeferredJson&) = delete;
  DeferredJson& operator=(const DeferredJson&) = delete;
  ~DeferredJson() = default;

  [[nodiscard]] Json view() const;
  [[nodiscard]] Json parsed() const { return parsed_ ? *parsed_ : parsed_.emplace(parse_()); }

 private:
  std::function<Json()> parse_;
  mutable std::optional<Json> parsed_;
};

/// Splits JSON values that follow one another, as jq prints them. Empty if `text` is anything else.
std::vector<std::string_view> split_json_stream(const std::string& text);

}  // namespace portcullis
