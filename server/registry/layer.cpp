#include "registry/layer.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/format.h>

#include <exception>

#include "base/crypto.hpp"
#include "net/http_client.hpp"

namespace portcullis {
namespace {

[[noreturn]] void fail_limit(std::string_view what, std::size_t limit) {
  throw NetworkError(fmt::format("{} is larger than the limit of {} MiB", what, limit >> 20U));
}

class LayerReader {
 public:
  explicit LayerReader(const std::function<std::string_view()>& read) : read_(read) {
    archive_read_support_filter_gzip(archive_.get());
    archive_read_support_filter_zstd(archive_.get());
    archive_read_support_format_tar(archive_.get());
    archive_read_support_format_empty(archive_.get());
  }

  std::optional<std::string> find(std::string_view path) {
    check(archive_read_open(archive_.get(), this, nullptr, &supply, nullptr));
    archive_entry* entry = nullptr;
    while (check(archive_read_next_header(archive_.get(), &entry)) != ARCHIVE_EOF) {
      const auto size = static_cast<std::size_t>(archive_entry_size(entry));
      const auto unpacked = static_cast<std::size_t>(archive_filter_bytes(archive_.get(), 0));
      if (size > max_unpacked_bytes || unpacked + size > max_unpacked_bytes) {
        fail_limit("the unpacked layer", max_unpacked_bytes);
      }
      if (name_of(entry) == path) {
        return contents(size);
      }
    }
    return std::nullopt;
  }

  /// Reads what is left, since a digest covers the whole.
  std::string digest() {
    while (!next_part().empty()) {
    }
    return "sha256:" + hash_.hex();
  }

 private:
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
    const std::string_view part = read_();
    hash_.add(part);
    downloaded_ += part.size();
    if (downloaded_ > max_layer_bytes) {
      fail_limit("the layer", max_layer_bytes);
    }
    return part;
  }

  static la_ssize_t supply(archive* /*archive*/, void* self, const void** data) noexcept {
    auto& reader = *static_cast<LayerReader*>(self);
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

  const std::function<std::string_view()>& read_;
  Sha256 hash_;
  std::size_t downloaded_ = 0;
  std::exception_ptr failure_;
  Handle<archive, archive_read_free> archive_{archive_read_new()};
};

}  // namespace

std::optional<std::string> find_in_layer(const std::function<std::string_view()>& read,
                                         std::string_view digest, std::string_view path) {
  LayerReader reader(read);
  auto file = reader.find(path);
  if (reader.digest() != digest) {
    throw NetworkError("the layer does not match its digest");
  }
  return file;
}

}  // namespace portcullis
