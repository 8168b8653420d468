#pragma once

#include <algorithm>
#include <atomic>
#include <boost/asio/as_tuple.hpp>
#include <boost/asio/awaitable.hpp>
#include <boost/asio/basic_waitable_timer.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <list>
#include <thread>

#include "webhook/service.hpp"

// Part of server.cpp, which alone may include it: Asio and Beast are slow to compile.
namespace portcullis {

namespace asio = boost::asio;

// Naming the executor's type saves a type-erased call and copy in every operation.
using Executor = asio::io_context::executor_type;
using Socket = asio::basic_stream_socket<asio::ip::tcp, Executor>;
using Timer = asio::basic_waitable_timer<Clock, asio::wait_traits<Clock>, Executor>;
template <typename T = void>
using Task = asio::awaitable<T, Executor>;

/// Errors come back as values.
inline constexpr auto awaited = asio::as_tuple(asio::use_awaitable_t<Executor>());

/// One thread, and the connections that it serves. It enforces their deadlines in one sweep, which
/// costs a request nothing, where a timer for each read and write would.
class EventLoop {
 public:
  /// What the loop needs to know of a connection.
  struct Slot {
    Socket* socket;
    Deadline deadline = Deadline::max();
    /// No request is under way, so closing it loses nothing.
    bool idle = true;
    /// It has made a request that the Service accepted.
    bool trusted = false;
  };
  using Slots = std::list<Slot>;

  EventLoop(Service& service, std::size_t max_connections)
      : service_(service), max_connections_(max_connections) {
    asio::co_spawn(executor(), sweep(), asio::detached);
    thread_ = std::jthread([this] { io_.run(); });
  }
  EventLoop(const EventLoop&) = delete;
  EventLoop& operator=(const EventLoop&) = delete;
  // NOLINTNEXTLINE(bugprone-exception-escape): a loop that cannot be stopped must end the process
  ~EventLoop() { stop(); }

  Executor executor() { return io_.get_executor(); }
  [[nodiscard]] std::size_t connections() const { return count_; }

  /// The thread ends when the last request in flight has. May be called from any thread.
  void stop() {
    asio::post(io_, [this] {
      stopping_ = true;
      sweep_timer_.cancel();
    });
  }

  /// Empty if every place is taken by a request under way.
  std::optional<Slots::iterator> admit(Socket& socket) {
    if (slots_.size() >= max_connections_ && !evict()) {
      return std::nullopt;
    }
    ++count_;
    return slots_.insert(slots_.end(), {&socket});
  }

  void release(Slots::iterator slot) {
    --count_;
    slots_.erase(slot);
  }

  /// Closes the oldest stranger, or else the oldest idle connection, so that those who only hold
  /// connections open cannot lock the API server out.
  bool evict() {
    auto victim = std::ranges::find_if(
        slots_, [](const Slot& each) { return !each.trusted && each.socket->is_open(); });
    if (victim == slots_.end()) {
      victim = std::ranges::find_if(
          slots_, [](const Slot& each) { return each.idle && each.socket->is_open(); });
    }
    if (victim != slots_.end()) {
      service_.note(Incident::Overloaded);
      close(*victim);
    }
    return victim != slots_.end();
  }

 private:
  static void close(const Slot& slot) {
    boost::system::error_code ignored;
    slot.socket->close(ignored);  // NOLINT(bugprone-unused-return-value)
  }

  Task<> sweep() {
    using namespace std::chrono_literals;
    while (!stopping_ || !slots_.empty()) {
      sweep_timer_.expires_after(stopping_ ? 20ms : 500ms);
      co_await sweep_timer_.async_wait(awaited);
      const Clock::time_point now = Clock::now();
      for (const Slot& slot : slots_) {
        if (slot.socket->is_open() && (now > slot.deadline || (stopping_ && slot.idle))) {
          if (!slot.idle) {
            service_.note(Incident::Timeout);
          }
          close(slot);
        }
      }
    }
  }

  Service& service_;
  std::size_t max_connections_;
  Slots slots_;
  std::atomic<std::size_t> count_ = 0;
  bool stopping_ = false;
  asio::io_context io_{1};
  Timer sweep_timer_{io_};
  std::jthread thread_;
};

}  // namespace portcullis
