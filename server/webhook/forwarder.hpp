#pragma once

#include <boost/asio/ssl/context.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/buffers_to_string.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <memory>
#include <vector>

#include "base/socket_address.hpp"
#include "webhook/asio_types.hpp"
#include "webhook/budget.hpp"
#include "webhook/service.hpp"
#include "webhook/tls_context.hpp"

// Part of server.cpp, which alone may include it.
namespace portcullis {

/// One event loop's calls to another replica, over connections that it keeps.
class Forwarder {
 public:
  explicit Forwarder(Executor executor) : executor_(std::move(executor)) {}

  /// `own` is this replica's certificate, which it presents in case the other wants one.
  Task<Exchange::Forwarded> post(const Exchange::Forward& call, const TlsContext& own) {
    std::erase_if(idle_, [&](const auto& peer) {
      return peer->address != call.address || Clock::now() > peer->started + longest_idle;
    });
    for (;;) {
      const bool is_reused = !idle_.empty();
      std::shared_ptr<Peer> peer;
      if (is_reused) {
        peer = std::move(idle_.back());
        idle_.pop_back();
      } else {
        peer = std::make_shared<Peer>(executor_, context(), call.address);
      }
      peer->started = Clock::now();
      peer->deadline = call.deadline;
      peer->is_waiting = false;
      // A large body may have to wait for room before the replica reads it, or says anything.
      peer->patience =
          longest_silence +
          (call.body.size() > small_body_bytes ? Budget::patience : std::chrono::seconds());
      watch(peer);
      Exchange::Forwarded result;
      const bool is_open = is_reused ? true : co_await connect(*peer, call, own);
      const bool answered = is_open ? co_await exchange(*peer, call, result) : false;
      peer->deadline = Deadline::max();
      peer->watchdog.cancel();
      result.hung = peer->hung;
      if (answered && peer->stream.next_layer().is_open() && idle_.size() < most_idle) {
        idle_.push_back(std::move(peer));
      }
      // The replica may have closed a connection while it was idle.
      if (answered || result.hung || !is_reused) {
        co_return result;
      }
      idle_.clear();
    }
  }

 private:
  static constexpr std::chrono::seconds longest_silence{1};
  static constexpr std::chrono::seconds longest_idle{60};
  static constexpr std::size_t most_idle = 32;

  struct Peer {
    Peer(const Executor& executor, asio::ssl::context& context, std::string to)
        : stream(executor, context), watchdog(executor), address(std::move(to)) {}

    TlsStream stream;
    Timer watchdog;
    std::string address;
    boost::beast::flat_buffer buffer;
    Clock::time_point started;
    Clock::duration patience{};
    /// The maximum between calls.
    Deadline deadline;
    /// The replica has said that the review is waiting.
    bool is_waiting = false;
    bool hung = false;
  };

  asio::ssl::context& context() {
    return context_ ? *context_ : context_.emplace(asio::ssl::context::tlsv13_client);
  }

  /// A replica that answers other calls is busy, not hung, and is given until the deadline.
  void watch(const std::shared_ptr<Peer>& peer) {
    const Deadline silent = std::max(peer->started, last_heard_) + peer->patience;
    const Deadline limit = peer->is_waiting ? peer->deadline : std::min(peer->deadline, silent);
    if (Clock::now() >= limit) {
      peer->hung = true;
      close(peer->stream.next_layer());
      return;
    }
    peer->watchdog.expires_at(limit);
    peer->watchdog.async_wait([this, peer](const boost::system::error_code& cancelled) {
      if (!cancelled && peer->deadline != Deadline::max()) {
        watch(peer);
      }
    });
  }

  Task<bool> connect(Peer& peer, const Exchange::Forward& call, const TlsContext& own) {
    const SocketAddress address = SocketAddress::parse(call.address).value_or(SocketAddress());
    boost::system::error_code error;
    asio::ip::tcp::endpoint endpoint(asio::ip::make_address(address.host, error), address.port);
    if (error) {
      asio::ip::basic_resolver<asio::ip::tcp, Executor> resolver(executor_);
      const std::string port = std::to_string(address.port);
      const auto [failure, found] = co_await resolver.async_resolve(address.host, port, awaited);
      if (failure || peer.hung) {
        co_return false;
      }
      endpoint = *found.begin();
    }
    Socket& socket = peer.stream.next_layer();
    std::tie(error) = co_await socket.async_connect(endpoint, awaited);
    if (error || socket.set_option(asio::ip::tcp::no_delay(true), error)) {
      co_return false;
    }
    SSL* const session = peer.stream.native_handle();
    own.present_in(*session);
    std::tie(error) = co_await peer.stream.async_handshake(TlsStream::client, awaited);
    if (error) {
      co_return false;
    }
    // A pod's address is in no certificate, so the replica is known by its key.
    const std::string digest = key_digest_of(*SSL_get0_peer_certificate(session));
    last_heard_ = Clock::now();
    co_return digest == call.key_digest || digest == own.key_digest();
  }

  /// Returns whether a whole response came.
  Task<bool> exchange(Peer& peer, const Exchange::Forward& call, Exchange::Forwarded& result) {
    http::request<http::string_body> head(http::verb::post, call.target, 11);
    head.set(http::field::host, "portcullis");
    head.content_length(call.body.size());
    const std::string headers = boost::beast::buffers_to_string(
        http::fields::writer(head.base(), head.version(), head.method()).get());
    const std::array buffers{asio::buffer(headers), asio::buffer(call.body)};
    auto [error, count] = co_await asio::async_write(peer.stream, buffers, awaited);
    while (!error) {
      http::response_parser<http::string_body> parser;
      std::tie(error, count) = co_await http::async_read(peer.stream, peer.buffer, parser, awaited);
      if (error) {
        break;
      }
      last_heard_ = Clock::now();
      auto& response = parser.get();
      if (response.result() == http::status::processing) {
        peer.is_waiting = true;
        continue;
      }
      if (response.result() == http::status::ok) {
        result.body = std::move(response.body());
      }
      if (!response.keep_alive()) {
        close(peer.stream.next_layer());
      }
      co_return true;
    }
    co_return false;
  }

  Executor executor_;
  std::optional<asio::ssl::context> context_;
  std::vector<std::shared_ptr<Peer>> idle_;
  Clock::time_point last_heard_;
};

}  // namespace portcullis
