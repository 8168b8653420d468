#include "base/json_writer.hpp"

#include <utility>

#include "base/error.hpp"
#include "base/json_document.hpp"

namespace portcullis {

std::string serialize(const JsonValue& value) {
  constexpr int one_line = -1;
  return value.dump(one_line, ' ', true, JsonValue::error_handler_t::replace);
}

JsonValue editable(Json parsed) {
  // Copying and writing recurse, so depth must be bounded.
  return JsonValue::parse(parsed.serialize(), [](int depth, auto /*event*/, JsonValue& /*value*/) {
    if (std::cmp_greater(depth, max_nesting)) {
      throw TooLarge("the document is nested too deeply");
    }
    return true;
  });
}

}  // namespace portcullis
