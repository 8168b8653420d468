#include "base/files.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <boost/locale/encoding_utf.hpp>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <system_error>

#include "base/error.hpp"
#include "base/json_document.hpp"
#include "portcullis/text.hpp"

namespace portcullis {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail(std::string_view path, const std::error_code& error) {
  throw InputError(fmt::format("{}: {}", printable(path), error.message()));
}

std::string read_bytes(std::FILE* file, std::string_view name) {
  std::string bytes;
  if (struct stat status{}; fstat(fileno(file), &status) == 0) {
    bytes.reserve(std::min(static_cast<std::size_t>(status.st_size), max_file_bytes) +
                  json_padding);
  }
  std::array<char, std::size_t{16} * 1024> block{};
  while (std::feof(file) == 0) {
    const std::size_t count = std::fread(block.data(), 1, block.size(), file);
    if (std::ferror(file) != 0) {
      fail(name, {errno, std::generic_category()});
    }
    bytes.append(block.data(), count);
    if (bytes.size() > max_file_bytes) {
      throw TooLarge(fmt::format("{}: larger than the limit of {} MiB", printable(name),
                                 max_file_bytes >> 20U));
    }
  }
  return bytes;
}

/// As in kubectl, a byte-order mark decides, and without one the text is UTF-8.
std::string decode(std::string bytes) {
  if (const bool little = bytes.starts_with("\xff\xfe"); little || bytes.starts_with("\xfe\xff")) {
    std::u16string units;
    for (std::size_t i = 0; i + 1 < bytes.size(); i += 2) {
      const auto low = static_cast<unsigned char>(bytes[little ? i : i + 1]);
      const auto high = static_cast<unsigned char>(bytes[little ? i + 1 : i]);
      units += static_cast<char16_t>((high * 256) + low);
    }
    bytes = boost::locale::conv::utf_to_utf<char>(units);
  }
  return bytes.starts_with("\xef\xbb\xbf") ? bytes.substr(3) : std::move(bytes);
}

}  // namespace

TextFile read_text(const std::string& path) {
  if (path == "-") {
    return {"<stdin>", decode(read_bytes(stdin, "<stdin>"))};
  }
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rbe"),
                                                             std::fclose);
  if (!file) {
    fail(path, {errno, std::generic_category()});
  }
  return {path, decode(read_bytes(file.get(), path))};
}

std::vector<std::string> list_documents(const std::string& path) {
  if (std::error_code unreadable; !fs::is_directory(path, unreadable)) {
    return {path};
  }
  std::vector<std::string> files;
  try {
    for (fs::recursive_directory_iterator entry(path); entry != fs::end(entry); ++entry) {
      const std::string extension = lowercase(entry->path().extension().string());
      if (entry->path().filename().string().starts_with('.')) {
        entry.disable_recursion_pending();
      } else if ((extension == ".yaml" || extension == ".yml" || extension == ".json") &&
                 !entry->is_directory()) {
        files.push_back(entry->path().string());
      }
    }
  } catch (const fs::filesystem_error& error) {
    fail(error.path1().empty() ? path : error.path1().string(), error.code());
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace portcullis
