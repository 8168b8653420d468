#pragma once

#include <simdjson.h>

#include <bit>
#include <limits>

#include "base/json_document.hpp"

// The bridge between Json and the parser's own handle, for the few files that use the parser.
namespace portcullis {

inline Json to_json(simdjson::dom::element element) { return std::bit_cast<Json>(element); }

/// What a Json holds: the parser's document and a position in it, or else a DeferredJson.
struct JsonHandle {
  static constexpr std::size_t deferred = std::numeric_limits<std::size_t>::max();

  const void* source;
  std::size_t position;
};

inline bool is_missing(Json json) { return std::bit_cast<JsonHandle>(json).source == nullptr; }

/// Null unless `json` is the view of one.
inline const DeferredJson* deferred_source(Json json) {
  const auto [source, position] = std::bit_cast<JsonHandle>(json);
  return position == JsonHandle::deferred ? static_cast<const DeferredJson*>(source) : nullptr;
}

/// `json` must not be null.
inline simdjson::dom::element to_element(Json json) {
  const DeferredJson* const source = deferred_source(json);
  return std::bit_cast<simdjson::dom::element>(source == nullptr ? json : source->parsed());
}

}  // namespace portcullis
