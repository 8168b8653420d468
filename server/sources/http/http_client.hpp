#pragma once

#include <memory>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.hpp"

namespace portcullis {

/// A call that got no complete answer. The message has no part of the response in it.
struct NetworkError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The same call may well succeed later.
struct TransientError : NetworkError {
  using NetworkError::NetworkError;
};

struct UntrustedCertificate : NetworkError {
  using NetworkError::NetworkError;
};

struct ResponseTooLarge : NetworkError {
  using NetworkError::NetworkError;
};

/// All in PEM.
struct ClientTls {
  std::string ca{};
  /// Trust the system's roots as well as `ca`. They are trusted anyway if that is empty.
  bool with_system_roots = false;
  bool skip_verification = false;
  std::string certificate{};
  std::string key{};
};

struct HttpRequest {
  static constexpr std::string_view no_proxy = "direct";

  std::string method = "GET";
  std::string url{};
  /// Each as "Name: value".
  std::vector<std::string> headers{};
  std::string body{};
  Deadline deadline{};
  /// How long the peer may send nothing.
  Clock::duration patience = std::chrono::hours(1);
  ClientTls tls{};
  /// A URL, `no_proxy`, or empty to follow the proxy variables.
  std::string proxy{};
  /// Use the proxy even for a host in NO_PROXY.
  bool only_by_proxy = false;
  /// "HOST:PORT:ADDRESS,...", to use addresses that have been checked instead of resolving again.
  std::string pinned_addresses{};
  /// "HOST:PORT:HOST:PORT", to reach one host under another's name.
  std::string connect_to{};
};

/// Blocking calls, one at a time, over connections that it keeps. It follows no redirect. Every
/// method throws NetworkError on a failure, at the deadline, and as soon as a stop is requested.
class HttpClient {
 public:
  explicit HttpClient(std::stop_token stop = {});
  HttpClient(const HttpClient&) = delete;
  HttpClient& operator=(const HttpClient&) = delete;
  ~HttpClient();

  /// Returns the status once the headers have come. What is left of the last response is dropped.
  int send(const HttpRequest& request);

  /// `name` in lower case.
  [[nodiscard]] std::vector<std::string_view> headers(std::string_view name) const;
  [[nodiscard]] std::string header(std::string_view name) const;
  /// The response's Retry-After, if it is a number of seconds.
  [[nodiscard]] std::optional<std::chrono::seconds> retry_after() const;

  /// The next part of the body, valid until the next call; empty at its end.
  std::string_view read();
  std::string read_all(std::size_t limit);

 private:
  class Transfer;
  std::unique_ptr<Transfer> transfer_;
};

}  // namespace portcullis
