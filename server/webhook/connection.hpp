#pragma once

#include <poll.h>

#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <system_error>

#include "base/json_document.hpp"
#include "base/published.hpp"
#include "webhook/budget.hpp"
#include "webhook/event_loop.hpp"

// Part of server.cpp, which alone may include it.
namespace portcullis {

/// The API server can send 27 MB: two objects of 3 MiB, with each `<` escaped to six bytes.
inline constexpr std::size_t max_body_bytes = std::size_t{32} * 1024 * 1024;
inline constexpr std::size_t max_bytes_in_flight = std::size_t{48} * 1024 * 1024;

/// What all of a server's connections share.
struct ServerState {
  Service& service;
  /// Null for plain HTTP.
  const Published<TlsContext>* tls;
  Budget bodies{max_bytes_in_flight};
  std::atomic<bool> draining = false;
};

/// Serves one connection, over TLS or plain, until either side ends it.
template <typename Stream>
class Connection {
 public:
  static Task<> serve(Socket socket, EventLoop& loop, ServerState& state) {
    const auto slot = loop.admit(socket);
    if (!slot) {
      state.service.note(Incident::Overloaded);
      co_return;
    }
    // TLS takes a hundred kilobytes, which a caller who never speaks should not get.
    (*slot)->deadline = Clock::now() + handshake_timeout;
    (*slot)->stalled_after = Clock::now() + connection_delay;
    const auto [silent] = co_await socket.async_wait(Socket::wait_read, awaited);
    try {
      if (!silent) {
        Stream stream = open(std::move(socket), state);
        (*slot)->socket = &socket_of(stream);
        Connection connection(stream, loop, **slot, state);
        co_await connection.run();
      }
    } catch (const std::exception&) {
      state.service.note(Incident::Overloaded);  // No memory.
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
  /// The API server sends a request as soon as it has connected, and all of it at once.
  static constexpr std::chrono::seconds connection_delay{2};
  static constexpr std::chrono::milliseconds request_delay{500};
  /// How often a waiting review looks whether its caller is still there.
  static constexpr std::chrono::milliseconds departure_interval{100};
  static constexpr std::size_t tls_record_bytes = std::size_t{16} * 1024;

  Connection(Stream& stream, EventLoop& loop, EventLoop::Slot& slot, ServerState& state)
      : stream_(stream), loop_(loop), slot_(slot), state_(state) {}

  static Stream open(Socket socket, const ServerState& state) {
    if constexpr (std::is_same_v<Stream, TlsStream>) {
      SSL* const session = SSL_new(state.tls->get()->native());
      if (session == nullptr) {
        throw std::bad_alloc();
      }
      return TlsStream(std::move(socket), session);
    } else {
      return socket;
    }
  }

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
    slot_.stalled_after = received + request_delay;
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
    const bool accepted = !error && !response;
    bool is_cut_short = false;
    if (accepted) {
      slot_.deadline = received + body_timeout;
      const std::size_t length = parser.content_length().value_or(0);
      if (length <= small_body_bytes) {
        request.body().reserve(length + json_padding);
        error = parse_buffered(parser);
      }
      if (!error && !parser.is_done()) {
        error = co_await read_body(parser, share, is_cut_short);
      }
    }
    if (error) {
      response = explain(error);
      if (!response) {
        co_return false;
      }
    }

    slot_.stalled_after = Deadline::max();
    if (!response) {
      Service::Answer answer =
          state_.service.answer({request.method_string(), request.target(),
                                 std::move(request.body()), received, is_cut_short});
      if (auto* const at_once = std::get_if<Response>(&answer)) {
        response = std::move(*at_once);
      } else {
        response = co_await drive(*std::get<std::shared_ptr<Exchange>>(answer));
      }
      if (!response) {
        state_.service.note(Incident::CallerLeft);
        co_return false;
      }
    }
    if (accepted && !std::exchange(slot_.trusted, true)) {
      keep_tls_buffers();
    }
    slot_.stalled_after = slot_.trusted ? Deadline::max() : received + connection_delay;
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

  /// Without room for a large body it keeps only the head, so that the review can still be
  /// answered.
  Task<boost::system::error_code> read_body(Parser& parser, Budget::Share& share,
                                            bool& is_cut_short) {
    const Deadline deadline = slot_.deadline;
    auto& request = parser.get();
    bool expects_continue = boost::beast::iequals(request[http::field::expect], "100-continue");
    boost::system::error_code error;
    while (!error && !parser.is_done()) {
      const std::size_t known_size = parser.content_length().value_or(request.body().size());
      if (known_size > small_body_bytes && !share.held() && !is_cut_short) {
        const std::size_t most = parser.content_length().value_or(max_body_bytes);
        slot_.stalled_after = Deadline::max();
        slot_.deadline = deadline;
        const bool granted = co_await wait_for_budget(share, most);
        is_cut_short = !granted;
        request.body().reserve(granted ? most + json_padding : 0);
      }
      if (share.held() || is_cut_short) {
        slot_.deadline = std::min(deadline, Clock::now() + stall_timeout);
        slot_.stalled_after = Clock::now() + request_delay;
      }
      if (std::exchange(expects_continue, false)) {
        co_await send_interim(http::status::continue_);
      }
      std::tie(error, std::ignore) =
          co_await http::async_read_some(stream_, buffer_, parser, awaited);
      if (is_cut_short && request.body().size() > head_bytes) {
        request.body().resize(head_bytes);
      }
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

  Task<> send_interim(http::status status) {
    const std::string message = start_message(status, 0) + "\r\n";
    co_await asio::async_write(stream_, asio::buffer(message), awaited);
  }

  bool caller_has_left() {
    Socket& socket = socket_of(stream_);
    pollfd end{.fd = socket.native_handle(), .events = POLLRDHUP, .revents = 0};
    return !socket.is_open() || poll(&end, 1, 0) == 1;
  }

  /// Empty if the caller has gone.
  Task<std::optional<Response>> drive(Exchange& exchange) {
    slot_.deadline = Deadline::max();
    const auto timer = std::make_shared<Timer>(stream_.get_executor());
    exchange.waker().set(
        [timer] { asio::post(timer->get_executor(), [timer] { timer->cancel(); }); });
    // The waker outlives this loop, and so must let go of its timer.
    const std::unique_ptr<Waker, void (*)(Waker*)> unhook(&exchange.waker(),
                                                          [](Waker* waker) { waker->set({}); });
    if (exchange.is_forwarded()) {
      co_await send_interim(http::status::processing);
    }
    while (!caller_has_left()) {
      Exchange::Step step = exchange.resume();
      if (auto* const response = std::get_if<Response>(&step)) {
        co_return std::move(*response);
      }
      if (const auto* const forward = std::get_if<Exchange::Forward>(&step)) {
        const auto own = state_.tls->get();
        Exchange::Forwarded result = co_await loop_.forwarder().post(*forward, *own);
        exchange.on_forwarded(std::move(result));
      } else {
        timer->expires_at(
            std::min(std::get<Exchange::Wait>(step).until, Clock::now() + departure_interval));
        co_await timer->async_wait(awaited);
      }
    }
    co_return std::nullopt;
  }

  static std::string start_message(http::status status, std::size_t body_bytes) {
    constexpr std::size_t usual_head_bytes = 128;
    std::string message;
    message.reserve(usual_head_bytes + body_bytes);
    message.append("HTTP/1.1 ").append(std::to_string(static_cast<unsigned>(status)));
    message.append(" ").append(http::obsolete_reason(status)).append("\r\n");
    return message;
  }

  /// No header comes from a caller, so none needs Beast's writer, which is slow for so few.
  static std::string to_message(const Response& response, bool keep_alive, bool head) {
    std::string message =
        start_message(static_cast<http::status>(response.status), response.body.size());
    const auto add_header = [&](std::string_view name, std::string_view value) {
      message.append(name).append(": ").append(value).append("\r\n");
    };
    add_header("Content-Type", response.content_type);
    if (!response.allow.empty()) {
      add_header("Allow", response.allow);
    }
    if (response.status == http_status::unavailable) {
      add_header("Retry-After", "1");
    }
    if (!keep_alive) {
      add_header("Connection", "close");
    }
    add_header("Content-Length", std::to_string(response.body.size()));
    message.append("\r\n").append(head ? "" : std::string_view(response.body));
    return message;
  }

  /// Asio has OpenSSL free its buffers after every record. That is right for strangers.
  void keep_tls_buffers() {
    if constexpr (std::is_same_v<Stream, TlsStream>) {
      SSL_clear_mode(stream_.native_handle(), SSL_MODE_RELEASE_BUFFERS);
    }
  }

  /// Closing with bytes unread would reset the connection, and could cost the caller its answer.
  Task<> linger() {
    slot_.idle = true;
    slot_.stalled_after = Clock::now() + connection_delay;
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
  EventLoop& loop_;
  EventLoop::Slot& slot_;
  ServerState& state_;
  boost::beast::flat_buffer buffer_{4 * tls_record_bytes};
};

}  // namespace portcullis
