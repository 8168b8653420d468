#include "webhook/tls_context.hpp"

#include <fmt/format.h>

#include "base/crypto.hpp"
#include "base/error.hpp"
#include "keeper/x509.hpp"
#include "portcullis/text.hpp"

namespace portcullis {
namespace {

[[noreturn]] void fail(const TextFile& file, std::string_view problem) {
  throw InputError(fmt::format("{}: {}", printable(file.name), problem));
}

template <typename Read>
auto read(const TextFile& file, Read from_pem) {
  try {
    return from_pem(file.text);
  } catch (const InputError& error) {
    fail(file, error.what());
  }
}

std::vector<Certificate> certificates_in(const TextFile& file) {
  auto certificates = read(file, read_certificates);
  if (certificates.empty()) {
    fail(file, "it holds no PEM certificate");
  }
  return certificates;
}

int verify_client(X509_STORE_CTX* chain, void* own_certificate) {
  const bool is_replica = EVP_PKEY_eq(X509_get0_pubkey(X509_STORE_CTX_get0_cert(chain)),
                                      X509_get0_pubkey(static_cast<X509*>(own_certificate))) == 1;
  return is_replica || X509_verify_cert(chain) == 1 ? 1 : 0;
}

}  // namespace

std::string key_digest_of(const X509& certificate) {
  const ASN1_BIT_STRING* const key = X509_get0_pubkey_bitstr(&certificate);
  return Sha256()
      .add({reinterpret_cast<const char*>(ASN1_STRING_get0_data(key)),
            static_cast<std::size_t>(ASN1_STRING_length(key))})
      .hex();
}

void TlsContext::present_in(SSL& session) const {
  SSL_use_cert_and_key(&session, SSL_CTX_get0_certificate(native()),
                       SSL_CTX_get0_privatekey(native()), nullptr, 1);
}

TlsContext::TlsContext(const TextFile& certificate, const TextFile& key,
                       const std::optional<TextFile>& client_ca)
    : context_(SSL_CTX_new(TLS_server_method())) {
  SSL_CTX* const context = context_.get();
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  SSL_CTX_set_cipher_list(context, "ECDHE+AESGCM:ECDHE+CHACHA20");
  // The API server keeps its connections and resumes none, so tickets would be work for nothing.
  SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
  SSL_CTX_set_num_tickets(context, 0);
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_mode(context, SSL_MODE_NO_AUTO_CHAIN);

  const auto chain = certificates_in(certificate);
  expiry_ = expiry_of(*chain.front());
  key_digest_ = key_digest_of(*chain.front());
  if (SSL_CTX_use_certificate(context, chain.front().get()) != 1) {
    fail(certificate, openssl_error());
  }
  for (std::size_t i = 1; i < chain.size(); ++i) {
    if (SSL_CTX_add1_chain_cert(context, chain[i].get()) != 1) {
      fail(certificate, openssl_error());
    }
  }
  if (SSL_CTX_use_PrivateKey(context, read(key, read_private_key).get()) != 1 ||
      SSL_CTX_check_private_key(context) != 1) {
    fail(key,
         fmt::format("it is not the key of {}: {}", printable(certificate.name), openssl_error()));
  }

  if (client_ca) {
    for (const Certificate& authority : certificates_in(*client_ca)) {
      X509_STORE_add_cert(SSL_CTX_get_cert_store(context), authority.get());
    }
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
    SSL_CTX_set_cert_verify_callback(context, verify_client, SSL_CTX_get0_certificate(context));
  }
}

}  // namespace portcullis
