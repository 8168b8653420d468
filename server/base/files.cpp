#include "base/files.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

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

using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

[[noreturn]] void fail(std::string_view path) { fail(path, {errno, std::generic_category()}); }

std::string read_bytes(const std::string& path) {
  const File file(std::fopen(path.c_str(), "rbe"), std::fclose);
  if (!file) {
    fail(path);
  }
  return read_bytes(file.get(), path);
}

std::string_view byte_order_mark(Encoding encoding) {
  static constexpr std::array<std::string_view, 4> marks{"", "\xef\xbb\xbf", "\xff\xfe",
                                                         "\xfe\xff"};
  return marks.at(static_cast<std::size_t>(encoding));
}

/// As in kubectl, a byte-order mark decides, and without one the text is UTF-8.
TextFile decode(std::string name, std::string bytes) {
  Encoding encoding = Encoding::Utf8;
  for (const Encoding each : {Encoding::MarkedUtf8, Encoding::Utf16Little, Encoding::Utf16Big}) {
    encoding = bytes.starts_with(byte_order_mark(each)) ? each : encoding;
  }
  bytes.erase(0, byte_order_mark(encoding).size());
  if (encoding >= Encoding::Utf16Little) {
    const bool little = encoding == Encoding::Utf16Little;
    std::u16string units;
    for (std::size_t i = 0; i + 1 < bytes.size(); i += 2) {
      const auto low = static_cast<unsigned char>(bytes[little ? i : i + 1]);
      const auto high = static_cast<unsigned char>(bytes[little ? i + 1 : i]);
      units += static_cast<char16_t>((high * 256) + low);
    }
    bytes = boost::locale::conv::utf_to_utf<char>(units);
  }
  return {std::move(name), std::move(bytes), encoding};
}

std::string encode(std::string_view text, Encoding encoding) {
  std::string bytes(byte_order_mark(encoding));
  if (encoding < Encoding::Utf16Little) {
    return bytes.append(text);
  }
  const bool little = encoding == Encoding::Utf16Little;
  for (const char16_t unit : boost::locale::conv::utf_to_utf<char16_t>(text.begin(), text.end())) {
    bytes += static_cast<char>(little ? unit % 256 : unit / 256);
    bytes += static_cast<char>(little ? unit / 256 : unit % 256);
  }
  return bytes;
}

/// Returns whether the bytes are on disk, under the owner and permissions of `like`.
bool write_like(int descriptor, std::string_view bytes, const struct stat& like) {
  const File file(fdopen(descriptor, "wb"), std::fclose);
  // Only root may give a file away. Anyone else becomes its owner, as with an editor.
  return file && (fchown(descriptor, like.st_uid, like.st_gid) == 0 || errno == EPERM) &&
         fchmod(descriptor, like.st_mode) == 0 &&
         std::fwrite(bytes.data(), 1, bytes.size(), file.get()) == bytes.size() &&
         std::fflush(file.get()) == 0 && fsync(descriptor) == 0;
}

}  // namespace

TextFile read_text(const std::string& path) {
  return path == "-" ? decode(std::string(stdin_name), read_bytes(stdin, stdin_name))
                     : decode(path, read_bytes(path));
}

void replace_text(const TextFile& original, std::string_view text) {
  const std::string& name = original.name;
  std::error_code error;
  const fs::path target = fs::canonical(name, error);  // A symbolic link stays one.
  struct stat status{};
  if (error || stat(target.c_str(), &status) != 0 || access(target.c_str(), W_OK) != 0) {
    fail(name);
  }
  if (read_bytes(name) != encode(original.text, original.encoding)) {
    throw InputError(fmt::format("{}: it has changed since it was read, or its encoding is broken",
                                 printable(name)));
  }
  std::string temporary = target.parent_path() / ".portcullis-XXXXXX";
  const int descriptor = mkstemp(temporary.data());
  if (descriptor < 0) {
    fail(name);
  }
  if (!write_like(descriptor, encode(text, original.encoding), status) ||
      std::rename(temporary.c_str(), target.c_str()) != 0) {
    const std::error_code cause(errno, std::generic_category());
    fs::remove(temporary, error);
    fail(name, cause);
  }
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
                 !entry->is_directory() && !entry->is_other()) {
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
