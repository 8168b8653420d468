#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <random>
#include <string>
#include <string_view>

#include "base/json_document.hpp"
#include "base/time.hpp"
#include "sources/kube/pager.hpp"

namespace portcullis {

/// The list-then-watch protocol for one collection, with no I/O: it says what to request next, and
/// is told what came back.
class Reflector {
 public:
  /// Objects live only during each call.
  class Sink {
   public:
    virtual ~Sink() = default;

    /// Drop the items of any list that did not finish.
    virtual void list_started() = 0;
    virtual void listed(Json object) = 0;
    /// The listed items are now the whole collection.
    virtual void list_finished() = 0;
    virtual void changed(Json object) = 0;
    virtual void deleted(Json object) = 0;
  };

  struct Request {
    Clock::duration delay;
    /// The part of the delay that must be waited even in a hurry.
    Clock::duration least_delay;
    std::string query;
    bool is_watch;
    /// A connection that outlasts this has gone silent.
    Clock::duration timeout;
    /// It will take long to advance the progress, so in a hurry it is better abandoned.
    bool is_slow;
  };

  /// How far what the sink has been given can be trusted. A watch never says that it is up to date,
  /// but one that runs its full time has delivered all that its API server knew of when it began.
  /// That server's own cache may lag, so to catch up, a collection that is small enough is listed
  /// too.
  struct Progress {
    Clock::time_point as_of = Clock::time_point::min();
    /// Something failed, and no list or watch has run to its end since.
    bool interrupted = true;
    bool forbidden = false;

    friend bool operator==(const Progress&, const Progress&) = default;
  };

  Reflector(Sink& sink, std::uint32_t seed) : sink_(sink), random_(seed) {}

  [[nodiscard]] const Progress& progress() const { return progress_; }

  /// Starts an exchange, which `on_end` or one of the three below it then ends, or the next call
  /// abandons. While the progress is short of `wanted`, watches are as short as they can be.
  Request next(Clock::time_point wanted = Clock::time_point::min());
  /// The request is being sent.
  void on_start(Clock::time_point now) { started_ = now; }

  /// The answer is a 200.
  void on_open() { opened_ = true; }
  /// The body of a 200, in pieces of any size. False if the rest is of no use: call `on_end`.
  /// Throws InputError for a body that is not what was asked for: call `on_garbage`.
  bool on_data(std::string_view bytes);
  /// May throw as `on_data` does.
  void on_end(Clock::time_point now);
  void on_refusal(int status, std::optional<std::chrono::seconds> retry_after);
  void on_disconnect();
  void on_garbage();

 private:
  enum class Phase : std::uint8_t { List, Watch };

  void read_page();
  bool read_event();
  void start_over();
  void back_off();

  Sink& sink_;
  std::minstd_rand random_;
  Phase phase_ = Phase::List;
  Pager pager_;
  std::string resource_version_;
  std::string buffer_;
  bool opened_ = false;
  /// This watch has brought an event or a bookmark.
  bool heard_ = false;
  /// Exchanges since a watch last brought anything.
  unsigned setbacks_ = 0;
  Clock::duration delay_{};
  Clock::duration least_delay_{};
  Progress progress_;
  Clock::time_point started_;
  Clock::time_point list_started_;
  std::chrono::seconds watch_length_{};
  bool hurried_ = false;
  std::size_t listed_ = 0;
};

}  // namespace portcullis
