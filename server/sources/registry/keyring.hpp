#pragma once

#include <string>
#include <vector>

#include "portcullis/json.hpp"
#include "sources/registry/reference.hpp"

namespace portcullis {

struct Credential {
  /// The entry's key, such as "quay.io/org". It is safe to show; `basic` never is.
  std::string entry;
  /// "user:password" in base64.
  std::string basic;
};

/// A pull secret's credentials, matched to images as the kubelet matches them.
class Keyring {
 public:
  Keyring() = default;
  /// Throws InputError, with nothing of the Secret's content, if it holds no Docker configuration.
  explicit Keyring(Json secret);

  /// The most specific first.
  [[nodiscard]] std::vector<Credential> credentials_for(const Reference& image) const;
  /// Equal for equal credentials, and no help in finding them.
  [[nodiscard]] std::string fingerprint() const;

 private:
  std::vector<Credential> credentials_;
};

}  // namespace portcullis
