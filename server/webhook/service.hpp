#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "base/http_status.hpp"
#include "base/time.hpp"

// What the listener and the things that it serves know of each other.
namespace portcullis {

/// Up to this size a body never waits for memory, and may be parsed on the serving thread.
inline constexpr std::size_t small_body_bytes = std::size_t{128} * 1024;
/// What is kept of a body that there is no room for.
inline constexpr std::size_t head_bytes = 4096;

struct Request {
  std::string_view method;
  /// The path and the query.
  std::string_view target;
  std::string body;
  /// When its headers arrived.
  Clock::time_point received;
  /// There was no room for the body, and this is only its head.
  bool is_cut_short = false;
};

struct Response {
  int status = http_status::ok;
  std::string body{};
  std::string_view content_type = "application/json";
  /// The Allow header of a 405.
  std::string_view allow{};
};

/// A Kubernetes Status, which the API server and people both can read.
Response error_response(int status, std::string_view message);

/// Lets any thread end a connection's wait, for as long as that connection cares.
class Waker {
 public:
  void set(std::function<void()> wake) {
    const std::scoped_lock lock(mutex_);
    wake_ = std::move(wake);
  }

  void wake() {
    const std::scoped_lock lock(mutex_);
    if (wake_) {
      wake_();
    }
  }

 private:
  std::mutex mutex_;
  std::function<void()> wake_;
};

/// A request that could not be answered at once. Its connection does what each step says, and drops
/// it if the caller leaves.
class Exchange {
 public:
  /// Resume at this time, or when woken. Sooner does no harm.
  struct Wait {
    Deadline until;
  };
  /// POST this to another replica, and call `on_forwarded`.
  struct Forward {
    std::string address;
    /// Of the public key that the replica must show.
    std::string key_digest;
    std::string target;
    std::string_view body;
    Deadline deadline;
  };
  struct Forwarded {
    /// Empty unless the answer was a 200.
    std::optional<std::string> body{};
    /// The replica said nothing, rather than no.
    bool hung = false;
  };
  using Step = std::variant<Wait, Forward, Response>;

  virtual ~Exchange() = default;

  /// Never waits or works for long.
  virtual Step resume() = 0;
  virtual void on_forwarded(Forwarded result) = 0;
  virtual Waker& waker() = 0;
  /// The caller is a replica, which takes silence for a hang and so must be told of a wait.
  [[nodiscard]] virtual bool is_forwarded() const = 0;
};

/// What the server turns away, or gives up, before the Service has answered.
enum class Incident : std::uint8_t {
  BadHttp,
  TooLarge,
  Overloaded,
  Handshake,
  Timeout,
  CallerLeft
};

/// What a Server serves. Every method is called from many threads.
class Service {
 public:
  using Answer = std::variant<Response, std::shared_ptr<Exchange>>;

  virtual ~Service() = default;

  /// A refusal that needs no body, so that none is read.
  virtual std::optional<Response> screen(std::string_view method, std::string_view target) = 0;
  /// Runs on a serving thread, so it never waits or works for long.
  virtual Answer answer(Request request) = 0;
  virtual void note(Incident /*incident*/) {}
};

}  // namespace portcullis
