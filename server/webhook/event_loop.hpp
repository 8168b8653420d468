#pragma once

#include <algorithm>
#include <atomic>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/post.hpp>
#include <list>
#include <ranges>
#include <thread>

#include "webhook/asio_types.hpp"
#include "webhook/forwarder.hpp"
#include "webhook/service.hpp"

// Part of server.cpp, which alone may include it.
namespace portcullis {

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
    /// It has had an answer to a request that the Service accepted.
    bool trusted = false;
    /// While it waits for a caller who owes it something: when that stops looking like a delay.
    Deadline stalled_after = Deadline::max();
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
  Forwarder& forwarder() { return forwarder_; }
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
    if (is_full() && !evict()) {
      return std::nullopt;
    }
    ++count_;
    return slots_.insert(slots_.end(), {&socket});
  }

  void release(Slots::iterator slot) {
    --count_;
    slots_.erase(slot);
  }

  /// Closes the connection whose caller has owed it something for longest, or else the oldest idle
  /// one, so that those who only hold connections open cannot lock the API server out.
  bool evict() {
    // A known caller's request is under way until it really is late.
    const auto due = [now = Clock::now()](const Slot& slot) {
      return slot.trusted && now < slot.stalled_after ? Deadline::max() : slot.stalled_after;
    };
    const auto rank = [&](const Slot& slot) {
      return std::tuple(!slot.socket->is_open(), due(slot), !slot.idle);
    };
    const auto victim = std::ranges::min_element(slots_, {}, rank);
    if (victim == slots_.end() || !victim->socket->is_open() ||
        (due(*victim) == Deadline::max() && !victim->idle)) {
      return false;
    }
    service_.note(Incident::Overloaded);
    close(*victim->socket);
    return true;
  }

 private:
  /// A closed connection keeps its slot until its coroutine has noticed.
  [[nodiscard]] bool is_full() const {
    const auto is_open = [](const Slot& slot) { return slot.socket->is_open(); };
    return slots_.size() >= max_connections_ &&
           std::cmp_greater_equal(std::ranges::count_if(slots_, is_open), max_connections_);
  }

  /// Each stalled connection holds buffers, so only a few are given their full timeout.
  void shed_stalled(Clock::time_point now) {
    const std::size_t most_stalled = max_connections_ / 16;
    std::size_t stalled = 0;
    for (const Slot& slot : std::views::reverse(slots_)) {
      // With bytes unread, the delay is this side's.
      if (boost::system::error_code closed; now > slot.stalled_after &&
                                            slot.socket->available(closed) == 0 && !closed &&
                                            ++stalled > most_stalled) {
        service_.note(Incident::Overloaded);
        close(*slot.socket);
      }
    }
  }

  Task<> sweep() {
    using namespace std::chrono_literals;
    while (!stopping_ || !slots_.empty()) {
      sweep_timer_.expires_after(stopping_ ? 20ms : 250ms);
      co_await sweep_timer_.async_wait(awaited);
      const Clock::time_point now = Clock::now();
      for (const Slot& slot : slots_) {
        if (slot.socket->is_open() && (now > slot.deadline || (stopping_ && slot.idle))) {
          if (!slot.idle) {
            service_.note(Incident::Timeout);
          }
          close(*slot.socket);
        }
      }
      shed_stalled(now);
    }
  }

  Service& service_;
  std::size_t max_connections_;
  Slots slots_;
  std::atomic<std::size_t> count_ = 0;
  bool stopping_ = false;
  asio::io_context io_{1};
  Timer sweep_timer_{io_};
  Forwarder forwarder_{io_.get_executor()};
  std::jthread thread_;
};

}  // namespace portcullis
