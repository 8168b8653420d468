#pragma once

#include <optional>
#include <string>

#include "sources/http/http_client.hpp"
#include "sources/http/url.hpp"
#include "sources/registry/keyring.hpp"
#include "sources/registry/reference.hpp"
#include "sources/registry/registry_settings.hpp"

namespace portcullis {

/// Reads from one repository with one credential: authentication, redirects and retries.
class Repository {
 public:
  struct Connection {
    HttpClient& client;
    const RegistrySettings& settings;
    std::stop_token stop;
    Deadline deadline;
  };

  Repository(Connection connection, Reference image, std::optional<Credential> credential)
      : connection_(std::move(connection)),
        image_(std::move(image)),
        credential_(std::move(credential)) {}

  /// Starts a GET of "manifests/..." or "blobs/...", whose body the returned client then reads.
  /// Throws NetworkError for any answer but 200.
  HttpClient& open(const std::string& path);

 private:
  struct Reply {
    int status;
    /// A redirect led away from the origin that was asked.
    bool from_elsewhere;
  };

  Reply get(Url url, std::string authorization);
  int get_with_retries(const Url& url, const std::string& authorization);
  void answer_challenge();
  std::string fetch_token(const std::string& realm, const std::string& service);

  Connection connection_;
  Reference image_;
  std::optional<Credential> credential_;
  std::string authorization_;
};

}  // namespace portcullis
