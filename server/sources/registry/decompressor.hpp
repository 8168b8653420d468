#pragma once

#include <functional>
#include <string_view>

namespace portcullis {

/// Gives the next part of a stream, valid until the next call, and an empty part at its end.
using ByteStream = std::function<std::string_view()>;

/// `packed` with one level of gzip or zstd undone, or as it is if it has neither. It takes a
/// bounded amount of memory, and throws NetworkError for broken input.
ByteStream decompressed(ByteStream packed);

}  // namespace portcullis
