#include "sources/logs/line_reader.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <boost/locale/encoding_utf.hpp>
#include <system_error>

#include "base/error.hpp"
#include "portcullis/text.hpp"

namespace portcullis {
namespace {

/// Small enough to stay in the processor's cache between reading and parsing.
constexpr unsigned block_bytes = 128 * 1024;

[[noreturn]] void fail(std::string_view name, int zlib_status) {
  std::string cause = "the gzip data is damaged";
  if (zlib_status == Z_ERRNO) {
    cause = std::generic_category().message(errno);
  } else if (zlib_status == Z_BUF_ERROR) {
    cause = "the gzip data is cut short";
  }
  throw InputError(fmt::format("{}: {}", printable(name), cause));
}

/// Takes the whole characters from the front of `bytes`.
std::string take_utf16(std::string& bytes, bool little_endian) {
  std::u16string units(bytes.size() / 2, u'\0');
  const auto byte = [&](std::size_t unit, bool second) {
    return static_cast<unsigned char>(bytes[(2 * unit) + (second ? 1 : 0)]);
  };
  for (std::size_t i = 0; i < units.size(); ++i) {
    units[i] = static_cast<char16_t>((byte(i, little_endian) * 256) + byte(i, !little_endian));
  }
  if (!units.empty() && boost::locale::utf::utf_traits<char16_t>::trail_length(units.back()) == 1) {
    units.pop_back();
  }
  bytes.erase(0, 2 * units.size());
  return boost::locale::conv::utf_to_utf<char>(units);
}

}  // namespace

// zlib passes a file that is not gzipped through unchanged.
LineReader::LineReader(const std::string& path)
    : name_(path == "-" ? "<stdin>" : path),
      file_(path == "-" ? gzdopen(dup(STDIN_FILENO), "rb") : gzopen(path.c_str(), "rbe")) {
  if (!file_) {
    fail(name_, Z_ERRNO);
  }
  read_bytes(text_);
  if (text_.starts_with("\xff\xfe") || text_.starts_with("\xfe\xff")) {
    encoding_ = text_.front() == '\xff' ? Encoding::Utf16LittleEndian : Encoding::Utf16BigEndian;
    undecoded_ = std::exchange(text_, {});
    read_text();
  }
  constexpr std::string_view mark = "\xef\xbb\xbf";
  consumed_ = text_.starts_with(mark) ? mark.size() : 0;
}

bool LineReader::read_bytes(std::string& bytes) {
  const std::size_t kept = bytes.size();
  bytes.resize(kept + block_bytes);
  const int count = gzread(file_.get(), &bytes[kept], block_bytes);
  int status = Z_OK;
  gzerror(file_.get(), &status);
  if (status != Z_OK) {
    fail(name_, status);
  }
  bytes.resize(kept + static_cast<std::size_t>(count));
  return count != 0;
}

bool LineReader::read_text() {
  if (encoding_ == Encoding::Utf8) {
    return read_bytes(text_);
  }
  const bool more = read_bytes(undecoded_);
  text_ += take_utf16(undecoded_, encoding_ == Encoding::Utf16LittleEndian);
  return more;
}

std::optional<Line> LineReader::next() {
  std::size_t end = text_.find('\n', consumed_);
  bool more = true;
  while (end == std::string::npos && more && text_.size() - consumed_ <= longest_line) {
    text_.erase(0, std::exchange(consumed_, 0));
    const std::size_t searched = text_.size();
    more = read_text();
    end = text_.find('\n', searched);
  }
  Line line{.text = std::string_view(text_).substr(consumed_, end - consumed_),
            .ends = end != std::string::npos || !more};
  if (line.text.empty() && !more && !inside_line_) {
    return std::nullopt;
  }
  // The CR of a piece stays behind, in case its LF is next.
  const std::size_t carriage_return = line.text.ends_with('\r') ? 1 : 0;
  line.text.remove_suffix(carriage_return);
  consumed_ = end != std::string::npos ? end + 1 : text_.size() - (line.ends ? 0 : carriage_return);
  inside_line_ = !line.ends;
  return line;
}

}  // namespace portcullis
