#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

#include "sources/logs/line_reader.hpp"

namespace portcullis {

/// Finds the JSON objects in a log, however it is laid out: one to a line, after a timestamp,
/// indented over many lines, or in the list that an export wraps them in. It holds only one at a
/// time, and checks no more of the syntax than it needs to find where that ends.
class RecordSplitter {
 public:
  /// Room for the largest request that the API server accepts, and its answer.
  static constexpr std::size_t longest_record = std::size_t{8} * 1024 * 1024;

  using Sink = std::function<void(std::string_view record)>;

  void add(Line line, const Sink& sink);
  /// Gives up on an unfinished record.
  void abandon();

  /// Whether the next text starts a line, outside any record.
  [[nodiscard]] bool is_between_records() const { return depth_ == 0 && !inside_line_; }
  /// How many records were torn or too long, and how many lines were no part of one.
  [[nodiscard]] std::size_t skipped() const { return skipped_; }

 private:
  /// Each consumes some of `text`.
  void read_string(std::string_view& text);
  void read_outside(std::string_view& text);
  void read_inside(std::string_view& text, const Sink& sink);
  void keep(std::string_view& text, std::size_t length);
  void end_line();

  std::string record_;
  std::size_t depth_ = 0;
  bool inside_line_ = false;
  bool inside_string_ = false;
  bool escaped_ = false;
  bool inside_wrapper_ = false;
  bool line_has_record_ = false;
  bool line_has_other_text_ = false;
  std::size_t skipped_ = 0;
};

}  // namespace portcullis
