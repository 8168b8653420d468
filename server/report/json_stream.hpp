#pragma once

#include <string>
#include <utility>

#include "base/json_writer.hpp"
#include "report/report.hpp"

namespace portcullis {

/// Writes a document whose one long array is never in memory as a whole.
class JsonStream {
 public:
  /// `document` has one member named `key`, at any depth, which is an empty array.
  JsonStream(const JsonValue& document, const std::string& key, const Write& write)
      : write_(&write), rest_(serialize(document) + "\n") {
    const std::string opening = serialize(JsonValue(key)) + ":[";
    const std::size_t inside = rest_.find(opening) + opening.size();
    write(std::string_view(rest_).substr(0, inside));
    rest_.erase(0, inside);
  }

  void add(const JsonValue& item) { (*write_)(std::exchange(separator_, ",") + serialize(item)); }
  void finish() { (*write_)(rest_); }

 private:
  const Write* write_;
  std::string rest_;
  std::string separator_;
};

}  // namespace portcullis
