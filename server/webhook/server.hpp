#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "base/published.hpp"
#include "webhook/service.hpp"
#include "webhook/tls_context.hpp"

namespace portcullis {

/// HTTP/1.1 with keep-alive: a coroutine for each connection, and an event loop for each thread.
class Server {
 public:
  struct Options {
    /// "HOST:PORT", "[IPV6]:PORT", or ":PORT" for every address. Port 0 picks a free one.
    std::string address;
    unsigned threads = 1;
    std::size_t max_connections = 2048;
    /// Null for plain HTTP. Each new connection takes the current value.
    const Published<TlsContext>* tls = nullptr;
  };

  /// Is serving once it returns. Throws InputError if it cannot listen.
  Server(const Options& options, Service& service);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  /// Stops listening, closes idle connections and finishes the requests in flight.
  ~Server();

  /// With the port that was picked.
  [[nodiscard]] const std::string& address() const;
  [[nodiscard]] std::size_t connections() const;

  /// From now on each response asks its caller to close the connection.
  void drain();

 private:
  class Listener;
  std::unique_ptr<Listener> listener_;
};

}  // namespace portcullis
