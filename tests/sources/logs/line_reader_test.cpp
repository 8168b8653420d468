#include "sources/logs/line_reader.hpp"

#include <unistd.h>
#include <zlib.h>

#include <catch2/catch.hpp>
#include <filesystem>
#include <fstream>
#include <vector>

namespace portcullis {
namespace {

using Lines = std::vector<std::string>;

class Log {
 public:
  explicit Log(const std::string& bytes = "") { std::ofstream(path) << bytes; }
  Log(const Log&) = delete;
  Log& operator=(const Log&) = delete;
  ~Log() { unlink(path.c_str()); }

  void append_gzipped(const std::string& text) const {
    gzFile file = gzopen(path.c_str(), "ab");
    gzputs(file, text.c_str());
    gzclose(file);
  }

  /// With the pieces of long lines joined again.
  [[nodiscard]] Lines lines() const {
    Lines lines;
    std::string joined;
    for (LineReader reader(path); const auto line = reader.next();) {
      REQUIRE(line->text.size() < 2 * LineReader::longest_line);
      joined += line->text;
      if (line->ends) {
        lines.push_back(std::exchange(joined, {}));
      }
    }
    return lines;
  }

  std::string path = std::filesystem::temp_directory_path() / ("log-" + std::to_string(getpid()));
};

std::string utf16(std::u16string_view text, bool little_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    bytes += static_cast<char>(little_endian ? unit % 256 : unit / 256);
    bytes += static_cast<char>(little_endian ? unit / 256 : unit % 256);
  }
  return bytes;
}

TEST_CASE("a log has the same lines however it was saved") {
  const std::string bytes =
      GENERATE(as<std::string>(), "é\n\nb\n", "é\n\nb", "é\r\n\r\nb\r\n", "\ufeffé\n\nb\n",
               utf16(u"\ufeffé\r\n\r\nb", true), utf16(u"\ufeffé\n\nb\n", false));
  CHECK(Log(bytes).lines() == Lines{"é", "", "b"});
}

TEST_CASE("an empty log has no lines") { CHECK(Log().lines().empty()); }

TEST_CASE("no UTF-16 character is lost between two blocks") {
  std::u16string text = u"\ufeff";
  std::string expected;
  for (int i = 0; i < 100'000; ++i) {
    text += u"\U0001f512";
    expected += "\U0001f512";
  }
  CHECK((Log(utf16(text, true)).lines() == Lines{expected}));
}

TEST_CASE("a long line comes in pieces") {
  const std::string line(GENERATE((9U * 128 * 1024) - 1, 9U * 128 * 1024, 5'000'000U), 'x');
  CHECK((Log(line + "\r\nb").lines() == Lines{line, "b"}));
  CHECK((Log(line).lines() == Lines{line}));
}

TEST_CASE("gzip files that were joined are read to the end") {
  const Log log;
  log.append_gzipped("a\nb");
  log.append_gzipped("c\n");
  CHECK(log.lines() == Lines{"a", "bc"});

  std::filesystem::resize_file(log.path, std::filesystem::file_size(log.path) - 9);
  CHECK_THROWS_WITH(log.lines(), log.path + ": the gzip data is cut short");
}

TEST_CASE("a log that cannot be read is named") {
  CHECK_THROWS_WITH(LineReader("/absent"), "/absent: No such file or directory");
  CHECK_THROWS_WITH(LineReader("/"), "/: Is a directory");
}

}  // namespace
}  // namespace portcullis
