#pragma once

#include <openssl/evp.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/handle.hpp"

namespace portcullis {

std::string base64_encode(std::string_view bytes);
/// Padding and line breaks are optional.
std::optional<std::string> base64_decode(std::string_view text);

class Sha256 {
 public:
  Sha256();

  Sha256& add(std::string_view bytes);
  /// Ends the hash.
  std::string hex();

 private:
  Handle<EVP_MD_CTX, EVP_MD_CTX_free> context_;
};

std::string random_hex(std::size_t bytes);

/// Takes a time that does not depend on where the two differ.
bool equal_secrets(std::string_view left, std::string_view right);

/// Why the last OpenSSL call on this thread failed.
std::string openssl_error();

}  // namespace portcullis
