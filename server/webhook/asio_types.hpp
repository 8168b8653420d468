#pragma once

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/awaitable.hpp>
#include <boost/asio/basic_waitable_timer.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/beast/http/message.hpp>

#include "base/time.hpp"

// Part of server.cpp, which alone may include it: Asio and Beast are slow to compile.
namespace portcullis {

namespace asio = boost::asio;
namespace http = boost::beast::http;

// Naming the executor's type saves a type-erased call and copy in every operation.
using Executor = asio::io_context::executor_type;
using Socket = asio::basic_stream_socket<asio::ip::tcp, Executor>;
using TlsStream = asio::ssl::stream<Socket>;
using Timer = asio::basic_waitable_timer<Clock, asio::wait_traits<Clock>, Executor>;
template <typename T = void>
using Task = asio::awaitable<T, Executor>;

/// Errors come back as values.
inline constexpr auto awaited = asio::as_tuple(asio::use_awaitable_t<Executor>());

inline void close(Socket& socket) {
  boost::system::error_code ignored;
  socket.close(ignored);  // NOLINT(bugprone-unused-return-value)
}

}  // namespace portcullis
