#pragma once

#include <zlib.h>

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/handle.hpp"

namespace portcullis {

struct Line {
  /// Without its LF or CRLF.
  std::string_view text;
  /// False for each piece of a long line but the last.
  bool ends = true;
};

/// Reads a log of any size in bounded memory: a file, or standard input for "-", gzipped or not.
/// Like `read_text`, it gives UTF-8 without a byte-order mark. Throws InputError.
class LineReader {
 public:
  /// A line of more bytes than this may come in pieces.
  static constexpr std::size_t longest_line = std::size_t{1024} * 1024;

  explicit LineReader(const std::string& path);

  /// The path, or "<stdin>".
  [[nodiscard]] const std::string& name() const { return name_; }
  /// Valid until the next call. Empty at the end of the log.
  std::optional<Line> next();

 private:
  enum class Encoding : unsigned char { Utf8, Utf16LittleEndian, Utf16BigEndian };

  /// Each appends a block, and returns false if none is left.
  bool read_bytes(std::string& bytes);
  bool read_text();

  std::string name_;
  Handle<gzFile_s, gzclose> file_;
  Encoding encoding_ = Encoding::Utf8;
  std::string undecoded_;
  std::string text_;
  std::size_t consumed_ = 0;
  bool inside_line_ = false;
};

}  // namespace portcullis
