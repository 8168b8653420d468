#include "sources/logs/record_splitter.hpp"

#include <algorithm>
#include <array>

namespace portcullis {
namespace {

/// Whether `record` stops where an export's list of records starts.
bool opens_export(std::string_view record) {
  static constexpr std::array<std::string_view, 5> keys{
      R"("events")",     // aws logs filter-log-events
      R"("logEvents")",  // A CloudWatch subscription
      R"("records")",    // Azure Event Hubs
      R"("entries")",    // Cloud Logging's API
      R"("items")",      // The API server's webhook backend
  };
  const auto drop = [&](std::string_view ending) {
    record = record.substr(0, record.find_last_not_of(" \t") + 1);
    const bool present = record.ends_with(ending);
    record.remove_suffix(present ? ending.size() : 0);
    return present;
  };
  return drop("[") && drop(":") && std::ranges::any_of(keys, drop);
}

}  // namespace

void RecordSplitter::add(Line line, const Sink& sink) {
  std::string_view text = line.text;
  // What is nested is indented, so any other line means that the last record was torn.
  if (!inside_line_ && text.find_first_not_of(" \t\"}],") == 0) {
    abandon();
  }
  while (!text.empty()) {
    if (inside_string_) {
      read_string(text);
    } else if (depth_ == 0) {
      read_outside(text);
    } else {
      read_inside(text, sink);
    }
  }
  inside_line_ = !line.ends;
  if (line.ends) {
    end_line();
  }
}

void RecordSplitter::abandon() {
  skipped_ += depth_ == 0 ? 0 : 1;
  depth_ = 0;
  record_.clear();
}

void RecordSplitter::end_line() {
  if (inside_string_) {
    abandon();
  }
  skipped_ += line_has_other_text_ && !line_has_record_ ? 1 : 0;
  inside_string_ = escaped_ = line_has_other_text_ = false;
  line_has_record_ = depth_ != 0;
}

void RecordSplitter::keep(std::string_view& text, std::size_t length) {
  if (depth_ != 0 && record_.size() <= longest_record) {
    record_ += text.substr(0, length);
  }
  text.remove_prefix(length);
}

void RecordSplitter::read_string(std::string_view& text) {
  std::size_t length = 0;
  while (length < text.size() && inside_string_) {
    const char next = text[length++];
    inside_string_ = escaped_ || next != '"';
    escaped_ = !escaped_ && next == '\\';
  }
  keep(text, length);
}

void RecordSplitter::read_outside(std::string_view& text) {
  constexpr std::string_view punctuation = " \t[],}";
  const char next = text.front();
  if (next == '{') {
    depth_ = 1;
    line_has_record_ = true;
  } else if (inside_wrapper_) {
    inside_string_ = next == '"';
    inside_wrapper_ = next != '}';
  } else if (punctuation.find(next) == std::string_view::npos) {
    line_has_other_text_ = true;
  }
  keep(text, 1);
}

void RecordSplitter::read_inside(std::string_view& text, const Sink& sink) {
  const std::size_t length = std::min(text.find_first_of("\"{}["), text.size() - 1) + 1;
  const char last = text[length - 1];
  keep(text, length);
  inside_string_ = last == '"';
  if (last == '{') {
    ++depth_;
  } else if (last == '[' && depth_ == 1 && record_.size() <= longest_record &&
             opens_export(record_)) {
    depth_ = 0;
    record_.clear();
    inside_wrapper_ = true;
  } else if (last == '}' && --depth_ == 0) {
    if (record_.size() <= longest_record) {
      sink(record_);
    } else {
      ++skipped_;
    }
    record_.clear();
  }
}

}  // namespace portcullis
