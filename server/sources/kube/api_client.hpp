#pragma once

#include <functional>
#include <string>

#include "portcullis/objects.hpp"
#include "sources/http/http_client.hpp"
#include "sources/kube/kubeconfig.hpp"

namespace portcullis {

class Pager;

/// An API server and the current credentials for it. Shared by every thread that calls it.
class ApiServer {
 public:
  /// Throws InputError if the address is not a URL, and what CredentialCache throws.
  explicit ApiServer(ApiAccess access);

  /// A request for `path` that carries the credentials. Throws NetworkError if there are none.
  HttpRequest request(const std::string& path, Deadline deadline, const std::stop_token& stop);
  CredentialCache& credentials() { return credentials_; }

 private:
  /// What every request has in common, with the URL of the API's root.
  HttpRequest common_;
  CredentialCache credentials_;
};

struct ApiCall {
  std::string method = "GET";
  std::string path{};
  std::string body{};
  std::string content_type = "application/json";
  std::string accept = "application/json";
  std::string etag{};
  /// For all of it: credentials, retries and every page of a list.
  Clock::duration timeout = std::chrono::seconds(30);
};

struct ApiReply {
  int status;
  std::string body;

  /// "HTTP 403: " and the server's own explanation.
  [[nodiscard]] std::string problem() const;
};

/// Asks for objects' metadata alone.
inline constexpr std::string_view accept_metadata_list =
    "application/json;g=meta.k8s.io;v=v1;as=PartialObjectMetadataList";
inline constexpr std::string_view accept_metadata =
    "application/json;g=meta.k8s.io;v=v1;as=PartialObjectMetadata";

/// The URL path of an object, or of a collection if it has no name.
std::string api_path(const ObjectRef& object);

/// One thread's connection to an ApiServer. Its methods throw NetworkError.
class ApiClient {
 public:
  ApiClient(ApiServer& server, const std::stop_token& stop)
      : server_(server), stop_(stop), http_(stop) {}

  /// Returns the status; `http()` then reads the body.
  int start(const ApiCall& call);
  HttpClient& http() { return http_; }

  /// Waits out a 429 while the timeout allows.
  ApiReply call(const ApiCall& call);
  /// Visits every item of a collection, a page at a time. False if it is not served.
  bool list(const ApiCall& collection, const std::function<void(Json)>& visit);

 private:
  int start(const ApiCall& call, Deadline deadline);
  ApiReply call(const ApiCall& call, Deadline deadline);
  ApiReply next_page(ApiCall page, Pager& pager, Deadline deadline);

  ApiServer& server_;
  std::stop_token stop_;
  HttpClient http_;
};

}  // namespace portcullis
