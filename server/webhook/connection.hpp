#pragma once

#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/buffers_to_string.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <system_error>

#include "base/json_document.hpp"
#include "webhook/budget.hpp"
#include "webhook/event_loop.hpp"

// Part of server.cpp, which alone may include it.
namespace portcullis {

namespace http = boost::beast::http;

using TlsStream = asio::ssl::stream<Socket>;

/// The API server can send 27 MB: two objects of 3 MiB, with each `<` escaped to six bytes.
inline constexpr std::size_t max_body_bytes = std::size_t{32} * 1024 * 1024;
/// Up to this size a body never waits for memory, and is judged on the serving thread.
inline constexpr std::size_t small_body_bytes = std::size_t{128} * 1024;
inline constexpr std::size_t max_bytes_in_flight = std::size_t{48} * 1024 * 1024;

/// What all of a server's connections share.
struct ServerState {
  Service& service;
  Budget bodies{max_bytes_in_flight};
  std::atomic<bool> draining = false;
};

/// Serves one connection, over TLS or plain, until either side ends it.
template <typename Stream>
class Connection {
 public:
  static Task<> serve(Stream stream, EventLoop& loop, ServerState& state) {
    const auto slot = loop.admit(socket_of(stream));
    if (!slot) {
      state.service.note(Incident::Overloaded);
      co_return;
    }
    try {
      Connection connection(stream, **slot, state);
      co_await connection.run();
    } catch (const std::exception&) {
      state.service.note(Incident::Overloaded);  // No memory, or no thread.
    }
    loop.release(*slot);
  }

 private:
  using Parser = http::request_parser<http::string_body>;

  static constexpr std::chrono::seconds handshake_timeout{10};
  static constexpr std::chrono::seconds header_timeout{10};
  static constexpr std::chrono::seconds body_timeout{30};
  static constexpr std::chrono::seconds write_timeout{10};
  /// Longer than the API server's 90 s, so that it is never sending as this side closes.
  static constexpr std::chrono::seconds idle_timeout{120};
  static constexpr std::chrono::seconds linger_timeout{5};
  /// For a caller that holds memory which others may be waiting for.
  static constexpr std::chrono::seconds stall_timeout{5};
  static constexpr std::size_t tls_record_bytes = std::size_t{16} * 1024;

  Connection(Stream& stream, EventLoop::Slot& slot, ServerState& state)
      : stream_(stream), slot_(slot), state_(state) {}

  static Socket& socket_of(TlsStream& stream) { return stream.next_layer(); }
  static Socket& socket_of(Socket& socket) { return socket; }

  void allow(Clock::duration time) { slot_.deadline = Clock::now() + time; }

  Task<> run() {
    if constexpr (std::is_same_v<Stream, TlsStream>) {
      allow(handshake_timeout);
      const auto [error] = co_await stream_.async_handshake(TlsStream::server, awaited);
      if (error) {
        // A probe that connects and leaves is no failure.
        if (error.category() == asio::error::get_ssl_category()) {
          state_.service.note(Incident::Handshake);
        }
        co_return;
      }
    }
    for (bool open = true; open;) {
      slot_.idle = true;
      if (buffer_.size() == 0) {
        allow(slot_.trusted ? idle_timeout : header_timeout);
        const auto [error, count] =
            co_await stream_.async_read_some(buffer_.prepare(tls_record_bytes), awaited);
        if (error) {
          co_return;
        }
        buffer_.commit(count);
      }
      slot_.idle = false;
      open = co_await exchange();
    }
    co_await linger();
  }

  /// Reads a request and answers it. Returns whether the connection can take another.
  Task<bool> exchange() {
    const Clock::time_point received = Clock::now();
    slot_.deadline = received + header_timeout;
    Parser parser;
    parser.body_limit(max_body_bytes);
    Budget::Share share(state_.bodies);
    std::optional<Response> response;

    // Parsing what has come before asking for more spares most requests a trip through the loop.
    boost::system::error_code error = parse_buffered(parser);
    if (!error && !parser.is_header_done()) {
      std::tie(error, std::ignore) =
          co_await http::async_read_header(stream_, buffer_, parser, awaited);
    }
    auto& request = parser.get();
    if (!error) {
      response = state_.service.screen(request.method_string(), request.target());
    }
    if (!error && !response) {
      slot_.trusted = true;
      slot_.deadline = received + body_timeout;
      const std::size_t length = parser.content_length().value_or(0);
      if (length <= small_body_bytes) {
        request.body().reserve(length + json_padding);
        error = parse_buffered(parser);
      }
      if (!error && !parser.is_done()) {
        error = co_await read_body(parser, share);
      }
    }
    if (error) {
      response = explain(error);
      if (!response) {
        co_return false;
      }
    }

    const Request view{request.method_string(), request.target(), request.body(), received};
    if (!response && !share.held()) {
      response = state_.service.answer_at_once(view);
    }
    if (!response) {
      response = co_await answer_elsewhere(view);
    }
    const bool keep_alive = !error && parser.is_done() && request.keep_alive() && !state_.draining;
    const std::string message =
        to_message(*response, keep_alive, request.method() == http::verb::head);
    allow(write_timeout);
    std::tie(error, std::ignore) =
        co_await asio::async_write(stream_, asio::buffer(message), awaited);
    co_return keep_alive && !error;
  }

  boost::system::error_code parse_buffered(Parser& parser) {
    boost::system::error_code error;
    if (!parser.is_done() && buffer_.size() != 0) {
      buffer_.consume(parser.put(buffer_.data(), error));
    }
    return error == http::error::need_more ? boost::system::error_code() : error;
  }

  Task<boost::system::error_code> read_body(Parser& parser, Budget::Share& share) {
    const Deadline deadline = slot_.deadline;
    auto& request = parser.get();
    bool expects_continue = boost::beast::iequals(request[http::field::expect], "100-continue");
    boost::system::error_code error;
    while (!error && !parser.is_done()) {
      const std::size_t known_size = parser.content_length().value_or(request.body().size());
      if (known_size > small_body_bytes && !share.held()) {
        const std::size_t most = parser.content_length().value_or(max_body_bytes);
        const bool granted = co_await wait_for_budget(share, most);
        if (!granted) {
          co_return asio::error::no_buffer_space;
        }
        request.body().reserve(most + json_padding);
      }
      if (share.held()) {
        slot_.deadline = std::min(deadline, Clock::now() + stall_timeout);
      }
      if (std::exchange(expects_continue, false)) {
        const std::string go_on = serialize({}, static_cast<unsigned>(http::status::continue_), "");
        co_await asio::async_write(stream_, asio::buffer(go_on), awaited);
      }
      std::tie(error, std::ignore) =
          co_await http::async_read_some(stream_, buffer_, parser, awaited);
    }
    co_return error;
  }

  Task<bool> wait_for_budget(Budget::Share& share, std::size_t bytes) {
    Timer pause(stream_.get_executor());
    for (const Deadline give_up = Clock::now() + Budget::patience; !share.try_take(bytes);) {
      if (Clock::now() > give_up) {
        co_return false;
      }
      pause.expires_after(Budget::retry_interval);
      co_await pause.async_wait(awaited);
    }
    co_return true;
  }

  /// Empty if the caller has gone.
  std::optional<Response> explain(const boost::system::error_code& error) {
    const auto refuse = [&](Incident incident, int status, const std::string& message) {
      state_.service.note(incident);
      return error_response(status, message);
    };
    if (error == asio::error::no_buffer_space) {
      return refuse(Incident::Overloaded, http_status::unavailable,
                    "too many large reviews are in flight; try again");
    }
    if (error == http::error::body_limit) {
      return refuse(Incident::TooLarge, http_status::payload_too_large,
                    "the body is too large: the limit is 32 MiB");
    }
    if (error == http::error::header_limit || error == http::error::buffer_overflow) {
      return refuse(Incident::TooLarge, http_status::headers_too_large,
                    "the headers are too large: the limit is 8 KiB");
    }
    if (error.category() == make_error_code(http::error::bad_method).category() &&
        error != http::error::end_of_stream) {
      return refuse(Incident::BadHttp, http_status::bad_request, "bad HTTP: " + error.message());
    }
    return std::nullopt;
  }

  /// The connection cap bounds these threads, since a connection has one request at a time.
  Task<Response> answer_elsewhere(const Request& request) {
    slot_.deadline = Deadline::max();
    const Executor executor = stream_.get_executor();
    Timer answered(executor, Deadline::max());
    Response response;
    const std::jthread helper([&] {
      response = state_.service.answer(request);
      asio::post(executor, [&answered] { answered.cancel(); });
    });
    co_await answered.async_wait(awaited);
    co_return response;
  }

  /// Into one buffer, as Beast's own write would walk a chain of them several times.
  static std::string serialize(const http::fields& fields, unsigned status, std::string_view body) {
    constexpr unsigned http_1_1 = 11;
    std::string message =
        boost::beast::buffers_to_string(http::fields::writer(fields, http_1_1, status).get());
    message += body;
    return message;
  }

  static std::string to_message(const Response& response, bool keep_alive, bool head) {
    http::fields fields;
    fields.set(http::field::content_type, response.content_type);
    if (!response.allow.empty()) {
      fields.set(http::field::allow, response.allow);
    }
    if (response.status == http_status::unavailable) {
      fields.set(http::field::retry_after, "1");
    }
    if (!keep_alive) {
      fields.set(http::field::connection, "close");
    }
    fields.set(http::field::content_length, std::to_string(response.body.size()));
    return serialize(fields, static_cast<unsigned>(response.status),
                     head ? "" : std::string_view(response.body));
  }

  /// Closing with bytes unread would reset the connection, and could cost the caller its answer.
  Task<> linger() {
    slot_.idle = true;
    allow(linger_timeout);
    Socket& socket = socket_of(stream_);
    boost::system::error_code error;
    socket.shutdown(Socket::shutdown_send, error);  // NOLINT(bugprone-unused-return-value)
    buffer_.clear();
    while (!error) {
      std::tie(error, std::ignore) =
          co_await socket.async_read_some(buffer_.prepare(tls_record_bytes), awaited);
    }
  }

  Stream& stream_;
  EventLoop::Slot& slot_;
  ServerState& state_;
  boost::beast::flat_buffer buffer_{4 * tls_record_bytes};
};

}  // namespace portcullis
