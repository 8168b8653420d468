#include "keeper/x509.hpp"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include "base/crypto.hpp"
#include "base/error.hpp"

namespace portcullis {
namespace {

using Buffer = Handle<BIO, BIO_free>;

Buffer reading(std::string_view text) {
  return Buffer(BIO_new_mem_buf(text.empty() ? "" : text.data(), static_cast<int>(text.size())));
}

template <typename Write>
std::string written_by(const Write& write) {
  const Buffer buffer(BIO_new(BIO_s_mem()));
  write(buffer.get());
  std::string text(BIO_ctrl_pending(buffer.get()), '\0');
  BIO_read(buffer.get(), text.data(), static_cast<int>(text.size()));
  return text;
}

void check(bool succeeded) {
  if (!succeeded) {
    throw std::runtime_error("issuing a certificate: " + openssl_error());
  }
}

struct Party {
  PrivateKey key{EVP_EC_gen("P-256")};
  Certificate certificate{X509_new()};
};

void certify(Party& subject, const Party& issuer, WallTime from, WallTime until,
             std::initializer_list<std::pair<int, std::string>> extensions) {
  X509* const certificate = subject.certificate.get();
  check(certificate != nullptr && subject.key);
  // Distinct names let a client tell the authorities in a bundle apart.
  const std::string id = random_hex(16);
  const std::string name = "portcullis-" + id;
  BIGNUM* serial = nullptr;
  check(BN_hex2bn(&serial, id.c_str()) > 0);
  const Handle<BIGNUM, BN_free> owned_serial(serial);
  check(
      X509_set_version(certificate, X509_VERSION_3) == 1 &&
      BN_to_ASN1_INTEGER(serial, X509_get_serialNumber(certificate)) != nullptr &&
      ASN1_TIME_set(X509_getm_notBefore(certificate), from.time_since_epoch().count()) != nullptr &&
      ASN1_TIME_set(X509_getm_notAfter(certificate), until.time_since_epoch().count()) != nullptr &&
      X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_ASC,
                                 reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1,
                                 0) == 1 &&
      X509_set_issuer_name(certificate, X509_get_subject_name(issuer.certificate.get())) == 1 &&
      X509_set_pubkey(certificate, subject.key.get()) == 1);
  X509V3_CTX context{};
  X509V3_set_ctx(&context, issuer.certificate.get(), certificate, nullptr, nullptr, 0);
  for (const auto& [kind, value] : extensions) {
    const Handle<X509_EXTENSION, X509_EXTENSION_free> extension(
        X509V3_EXT_conf_nid(nullptr, &context, kind, value.c_str()));
    check(extension && X509_add_ext(certificate, extension.get(), -1) == 1);
  }
  check(X509_sign(certificate, issuer.key.get(), EVP_sha256()) > 0);
}

}  // namespace

std::vector<Certificate> read_certificates(std::string_view pem) {
  const Buffer buffer = reading(pem);
  std::vector<Certificate> certificates;
  ERR_clear_error();
  while (Certificate next{PEM_read_bio_X509(buffer.get(), nullptr, nullptr, nullptr)}) {
    certificates.push_back(std::move(next));
  }
  if (ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE) {
    throw InputError("a certificate is damaged or cut short: " + openssl_error());
  }
  ERR_clear_error();
  return certificates;
}

PrivateKey read_private_key(std::string_view pem) {
  const auto no_passphrase = [](char*, int, int, void*) { return -1; };
  PrivateKey key(PEM_read_bio_PrivateKey(reading(pem).get(), nullptr, no_passphrase, nullptr));
  if (!key) {
    ERR_clear_error();
    throw InputError("it holds no unencrypted PEM private key");
  }
  return key;
}

std::string to_pem(const X509& certificate) {
  return written_by([&](BIO* out) { PEM_write_bio_X509(out, &certificate); });
}

WallTime expiry_of(const X509& certificate) {
  std::tm fields{};
  ASN1_TIME_to_tm(X509_get0_notAfter(&certificate), &fields);
  return WallTime(std::chrono::seconds(timegm(&fields)));
}

IssuedCertificate issue_certificate(const std::string& dns_name, WallTime now,
                                    std::chrono::seconds lifetime) {
  const WallTime from = now - std::chrono::hours(1);  // for clocks that run behind
  Party authority;
  Party server;
  certify(authority, authority, from, now + lifetime,
          {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
           {NID_key_usage, "critical,keyCertSign"},
           {NID_subject_key_identifier, "hash"}});
  certify(server, authority, from, now + lifetime,
          {{NID_key_usage, "critical,digitalSignature"},
           {NID_ext_key_usage, "serverAuth"},
           {NID_authority_key_identifier, "keyid"},
           {NID_subject_alt_name, "DNS:" + dns_name}});
  return {to_pem(*authority.certificate), to_pem(*server.certificate), written_by([&](BIO* out) {
            PEM_write_bio_PrivateKey(out, server.key.get(), nullptr, nullptr, 0, nullptr, nullptr);
          })};
}

}  // namespace portcullis
