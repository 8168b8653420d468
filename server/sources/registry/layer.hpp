#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "sources/registry/decompressor.hpp"

namespace portcullis {

inline constexpr std::size_t max_layer_bytes = std::size_t{256} * 1024 * 1024;
inline constexpr std::size_t max_unpacked_bytes = std::size_t{512} * 1024 * 1024;
/// For a manifest, an image's configuration, or a file from a layer.
inline constexpr std::size_t max_document_bytes = std::size_t{4} * 1024 * 1024;

/// Streams a tar layer (plain, gzip or zstd), and returns the file at `path` if it is there. Throws
/// NetworkError unless the whole layer has `digest`.
std::optional<std::string> find_in_layer(const ByteStream& layer, std::string_view digest,
                                         std::string_view path);

}  // namespace portcullis
