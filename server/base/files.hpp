#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace portcullis {

inline constexpr std::size_t max_file_bytes = std::size_t{256} * 1024 * 1024;

struct TextFile {
  std::string name;
  std::string text;

  friend bool operator==(const TextFile&, const TextFile&) = default;
};

/// Reads a file, or standard input for "-", as UTF-8 without a byte-order mark. Throws InputError.
TextFile read_text(const std::string& path);

/// `path` itself, or the YAML and JSON files in and below that folder, sorted. Hidden entries are
/// left out, which also skips the second copy in a mounted ConfigMap.
std::vector<std::string> list_documents(const std::string& path);

}  // namespace portcullis
