#pragma once

#include <openssl/ssl.h>

#include <optional>

#include "base/files.hpp"
#include "base/handle.hpp"
#include "base/time.hpp"

namespace portcullis {

/// A serving certificate, ready for handshakes.
class TlsContext {
 public:
  /// With `client_ca`, callers need a certificate from it. Throws InputError naming the file.
  TlsContext(const TextFile& certificate, const TextFile& key,
             const std::optional<TextFile>& client_ca);

  [[nodiscard]] SSL_CTX* native() const { return context_.get(); }
  [[nodiscard]] WallTime expiry() const { return expiry_; }

 private:
  Handle<SSL_CTX, SSL_CTX_free> context_;
  WallTime expiry_;
};

}  // namespace portcullis
