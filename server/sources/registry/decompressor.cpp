// libarchive's own filters would undo any number of levels, with a window of the sender's choice.
#include "sources/registry/decompressor.hpp"

#define ZLIB_CONST
#include <fmt/format.h>
#include <zlib.h>
#include <zstd.h>

#include <array>
#include <memory>
#include <span>

#include "base/handle.hpp"
#include "sources/http/http_client.hpp"

namespace portcullis {
namespace {

class Gzip {
 public:
  static constexpr std::string_view magic = "\x1f\x8b";

  Gzip() {
    constexpr int gzip_framing = 16;
    if (inflateInit2(&stream_, MAX_WBITS + gzip_framing) != Z_OK) {
      throw std::bad_alloc();
    }
  }
  Gzip(const Gzip&) = delete;
  Gzip& operator=(const Gzip&) = delete;
  ~Gzip() { inflateEnd(&stream_); }

  /// Takes what it uses off `input`, and returns how much of `output` it filled.
  std::size_t step(std::string_view& input, std::span<char> output) {
    stream_.next_in = reinterpret_cast<const Bytef*>(input.data());
    stream_.avail_in = static_cast<uInt>(input.size());
    stream_.next_out = reinterpret_cast<Bytef*>(output.data());
    stream_.avail_out = static_cast<uInt>(output.size());
    const int result = inflate(&stream_, Z_NO_FLUSH);
    if (result == Z_STREAM_END) {
      inflateReset(&stream_);  // Another member may follow.
    } else if (result != Z_OK && result != Z_BUF_ERROR) {
      throw NetworkError("the layer is not valid gzip");
    }
    input.remove_prefix(input.size() - stream_.avail_in);
    return output.size() - stream_.avail_out;
  }

 private:
  z_stream stream_{};
};

class Zstd {
 public:
  static constexpr std::string_view magic = "\x28\xb5\x2f\xfd";

  Zstd() {
    constexpr int window_of_16_mib = 24;
    ZSTD_DCtx_setParameter(context_.get(), ZSTD_d_windowLogMax, window_of_16_mib);
  }

  std::size_t step(std::string_view& input, std::span<char> output) {
    ZSTD_inBuffer in{.src = input.data(), .size = input.size(), .pos = 0};
    ZSTD_outBuffer out{.dst = output.data(), .size = output.size(), .pos = 0};
    const std::size_t result = ZSTD_decompressStream(context_.get(), &out, &in);
    if (ZSTD_isError(result) != 0) {
      throw NetworkError(
          fmt::format("the layer's zstd cannot be read: {}", ZSTD_getErrorName(result)));
    }
    input.remove_prefix(in.pos);
    return out.pos;
  }

 private:
  Handle<ZSTD_DCtx, ZSTD_freeDCtx> context_{ZSTD_createDCtx()};
};

struct Plain {
  static std::size_t step(std::string_view& input, std::span<char> output) {
    const std::size_t count = input.copy(output.data(), output.size());
    input.remove_prefix(count);
    return count;
  }
};

template <typename Codec>
class Decoder {
 public:
  Decoder(std::string start, ByteStream rest) : start_(std::move(start)), rest_(std::move(rest)) {}

  std::string_view read() {
    for (;;) {
      if (const std::size_t count = codec_.step(input_, output_); count != 0) {
        return {output_.data(), count};
      }
      if (input_.empty()) {
        input_ = rest_();
        if (input_.empty()) {
          return {};
        }
      }
    }
  }

 private:
  std::string start_;
  ByteStream rest_;
  std::string_view input_ = start_;
  std::array<char, std::size_t{64} * 1024> output_{};
  Codec codec_;
};

template <typename Codec>
ByteStream decode(std::string start, ByteStream rest) {
  return [decoder = std::make_shared<Decoder<Codec>>(std::move(start), std::move(rest))] {
    return decoder->read();
  };
}

}  // namespace

/// Container runtimes go by the content too, since a manifest's media type is often wrong.
ByteStream decompressed(ByteStream packed) {
  std::string start;
  for (bool more = true; more && start.size() < Zstd::magic.size();) {
    const std::string_view part = packed();
    start += part;
    more = !part.empty();
  }
  if (start.starts_with(Gzip::magic)) {
    return decode<Gzip>(std::move(start), std::move(packed));
  }
  if (start.starts_with(Zstd::magic)) {
    return decode<Zstd>(std::move(start), std::move(packed));
  }
  return decode<Plain>(std::move(start), std::move(packed));
}

}  // namespace portcullis
