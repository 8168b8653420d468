#include "base/json_writer.hpp"

#include <boost/json/parse.hpp>

#include "base/json_document.hpp"

namespace portcullis {

json::value editable(Json parsed) {
  json::parse_options options;
  options.max_depth = max_nesting;
  return json::parse(parsed.serialize(), {}, options);
}

json::array to_array(Names names) {
  json::array items(names.begin(), names.end());
  return items;
}

}  // namespace portcullis
