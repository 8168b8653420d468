#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace portcullis {

inline constexpr std::size_t max_file_bytes = std::size_t{256} * 1024 * 1024;

inline constexpr std::string_view stdin_name = "<stdin>";

/// How a file was saved. All but the first start with a byte-order mark.
enum class Encoding : std::uint8_t { Utf8, MarkedUtf8, Utf16Little, Utf16Big };

struct TextFile {
  std::string name;
  /// In UTF-8, whatever the encoding.
  std::string text;
  Encoding encoding = Encoding::Utf8;

  friend bool operator==(const TextFile&, const TextFile&) = default;
};

/// Reads a file, or standard input for "-", as UTF-8 without a byte-order mark. Throws InputError.
TextFile read_text(const std::string& path);

/// Gives the file that was read as `original` a new text, in its own encoding and in one step.
/// Throws InputError, with the file untouched, if it no longer holds exactly `original`.
void replace_text(const TextFile& original, std::string_view text);

/// Whether a byte of UTF-8 is one of those that follow a character's first.
inline bool continues_character(char byte) {
  return (static_cast<unsigned char>(byte) & 0xc0U) == 0x80U;
}

/// `path` itself, or the YAML and JSON files in and below that folder, sorted. Hidden entries are
/// left out, which also skips the second copy in a mounted ConfigMap.
std::vector<std::string> list_documents(const std::string& path);

}  // namespace portcullis
