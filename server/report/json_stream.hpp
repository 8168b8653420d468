#pragma once

#include <string>
#include <utility>

#include "base/json_writer.hpp"
#include "report/write.hpp"

namespace portcullis {

/// Writes a document whose long arrays are never in memory as a whole.
class JsonStream {
 public:
  /// `document` has those arrays empty, at any depth, each under a key that it has nowhere else.
  JsonStream(const JsonValue& document, const Write& write)
      : write_(&write), rest_(serialize(document) + "\n") {}

  /// Goes on to the array under `key`, which must come after those filled so far.
  void open(const std::string& key) {
    const std::string opening = serialize(JsonValue(key)) + ":[";
    const std::size_t inside = rest_.find(opening) + opening.size();
    (*write_)(std::string_view(rest_).substr(0, inside));
    rest_.erase(0, inside);
    separator_.clear();
  }
  void add(const JsonValue& item) { (*write_)(std::exchange(separator_, ",") + serialize(item)); }

  /// Opens an array, and adds what `convert` makes of each of `items`.
  template <typename Range, typename Convert>
  void fill(const std::string& key, const Range& items, Convert convert) {
    open(key);
    for (const auto& item : items) {
      add(convert(item));
    }
  }

  void finish() { (*write_)(rest_); }

 private:
  const Write* write_;
  std::string rest_;
  std::string separator_;
};

}  // namespace portcullis
