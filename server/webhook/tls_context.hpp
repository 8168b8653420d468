#pragma once

#include <openssl/ssl.h>

#include <optional>

#include "base/files.hpp"
#include "base/handle.hpp"
#include "base/time.hpp"

namespace portcullis {

/// The SHA-256 of the certificate's public key, in hexadecimal.
std::string key_digest_of(const X509& certificate);

/// A serving certificate, ready for handshakes.
class TlsContext {
 public:
  /// With `client_ca`, callers need a certificate from it, or this very one, as another replica
  /// has. Throws InputError naming the file.
  TlsContext(const TextFile& certificate, const TextFile& key,
             const std::optional<TextFile>& client_ca);

  [[nodiscard]] SSL_CTX* native() const { return context_.get(); }
  [[nodiscard]] WallTime expiry() const { return expiry_; }
  [[nodiscard]] const std::string& key_digest() const { return key_digest_; }

  /// Makes it the client certificate of a call to another replica.
  void present_in(SSL& session) const;

 private:
  Handle<SSL_CTX, SSL_CTX_free> context_;
  WallTime expiry_;
  std::string key_digest_;
};

}  // namespace portcullis
