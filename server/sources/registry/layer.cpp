#include "sources/registry/layer.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/format.h>

#include <exception>

#include "base/crypto.hpp"
#include "sources/http/http_client.hpp"

namespace portcullis {
namespace {

[[noreturn]] void fail_limit(std::string_view what, std::size_t limit) {
  throw NetworkError(fmt::format("{} is larger than the limit of {} MiB", what, limit >> 20U));
}

/// libarchive keeps all that an entry's headers say, such as a sparse file's map.
constexpr std::size_t max_header_bytes = std::size_t{2} * 1024 * 1024;

class TarReader {
 public:
  explicit TarReader(ByteStream tar) : tar_(std::move(tar)) {
    archive_read_support_format_tar(archive_.get());
    archive_read_support_format_empty(archive_.get());
  }

  std::optional<std::string> find(std::string_view path) {
    check(archive_read_open(archive_.get(), this, nullptr, &supply, nullptr));
    while (archive_entry* const entry = next_entry()) {
      if (name_of(entry) == path) {
        return contents(static_cast<std::size_t>(archive_entry_size(entry)));
      }
      check(archive_read_data_skip(archive_.get()));
    }
    return std::nullopt;
  }

 private:
  archive_entry* next_entry() {
    archive_entry* entry = nullptr;
    header_start_ = unpacked_;
    const bool ended = check(archive_read_next_header(archive_.get(), &entry)) == ARCHIVE_EOF;
    header_start_.reset();
    return ended ? nullptr : entry;
  }

  static std::string_view name_of(archive_entry* entry) {
    const char* const pathname = archive_entry_pathname(entry);
    std::string_view name = pathname == nullptr ? "" : pathname;
    name.remove_prefix(name.starts_with("./") ? 1 : 0);
    return name.substr(name.starts_with('/') ? 1 : 0);
  }

  std::string contents(std::size_t size) {
    if (size > max_document_bytes) {
      fail_limit("the file", max_document_bytes);
    }
    std::string text(size, '\0');
    text.resize(static_cast<std::size_t>(
        std::max<la_ssize_t>(0, check(archive_read_data(archive_.get(), text.data(), size)))));
    return text;
  }

  std::string_view next_part() {
    const std::string_view part = tar_();
    unpacked_ += part.size();
    if (unpacked_ > max_unpacked_bytes) {
      fail_limit("the unpacked layer", max_unpacked_bytes);
    }
    if (header_start_ && unpacked_ - *header_start_ > max_header_bytes) {
      fail_limit("a tar header", max_header_bytes);
    }
    return part;
  }

  static la_ssize_t supply(archive* /*archive*/, void* self, const void** data) noexcept {
    auto& reader = *static_cast<TarReader*>(self);
    try {
      const std::string_view part = reader.next_part();
      *data = part.data();
      return std::ssize(part);
    } catch (...) {
      reader.failure_ = std::current_exception();
      return ARCHIVE_FATAL;
    }
  }

  la_ssize_t check(la_ssize_t result) {
    if (failure_) {
      std::rethrow_exception(failure_);
    }
    if (result < 0 && result != ARCHIVE_WARN) {
      throw NetworkError("the layer is not a tar archive, plain or in gzip or zstd");
    }
    return result;
  }

  ByteStream tar_;
  std::size_t unpacked_ = 0;
  std::optional<std::size_t> header_start_;
  std::exception_ptr failure_;
  Handle<archive, archive_read_free> archive_{archive_read_new()};
};

}  // namespace

std::optional<std::string> find_in_layer(const ByteStream& layer, std::string_view digest,
                                         std::string_view path) {
  Sha256 hash;
  std::size_t downloaded = 0;
  const auto download = [&] {
    const std::string_view part = layer();
    hash.add(part);
    downloaded += part.size();
    if (downloaded > max_layer_bytes) {
      fail_limit("the layer", max_layer_bytes);
    }
    return part;
  };
  auto file = TarReader(decompressed(download)).find(path);
  while (!download().empty()) {  // The digest covers the whole.
  }
  if ("sha256:" + hash.hex() != digest) {
    throw NetworkError("the layer does not match its digest");
  }
  return file;
}

}  // namespace portcullis
