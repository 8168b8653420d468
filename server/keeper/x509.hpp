#pragma once

#include <openssl/x509.h>

#include <string>
#include <string_view>
#include <vector>

#include "base/handle.hpp"
#include "base/time.hpp"

namespace portcullis {

using Certificate = Handle<X509, X509_free>;
using PrivateKey = Handle<EVP_PKEY, EVP_PKEY_free>;

/// Every certificate in `pem`. Throws InputError if one is damaged or cut short.
std::vector<Certificate> read_certificates(std::string_view pem);
/// Throws InputError.
PrivateKey read_private_key(std::string_view pem);

std::string to_pem(const X509& certificate);
WallTime expiry_of(const X509& certificate);

/// All in PEM.
struct IssuedCertificate {
  std::string authority;
  std::string certificate;
  std::string key;
};

/// A serving certificate under an authority of its own, whose key is thrown away.
IssuedCertificate issue_certificate(const std::string& dns_name, WallTime now,
                                    std::chrono::seconds lifetime);

}  // namespace portcullis
