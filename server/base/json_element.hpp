#pragma once

#include <simdjson.h>

#include <bit>

#include "portcullis/json.hpp"

// The bridge between Json and the parser's own handle, for the few files that use the parser.
namespace portcullis {

inline Json to_json(simdjson::dom::element element) { return std::bit_cast<Json>(element); }

/// `json` must not be null.
inline simdjson::dom::element to_element(Json json) {
  return std::bit_cast<simdjson::dom::element>(json);
}

}  // namespace portcullis
