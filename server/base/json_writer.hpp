#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "portcullis/json.hpp"

namespace portcullis {

/// A document to build and write. Members keep the order in which they were added.
using JsonValue = nlohmann::ordered_json;

/// On one line, and in ASCII, so that no user's text can steer a terminal.
std::string serialize(const JsonValue& value);

/// A parsed value as one that can be changed and written. Throws TooLarge past `max_nesting`.
JsonValue editable(Json parsed);

}  // namespace portcullis
