#pragma once

#include <atomic>
#include <mutex>
#include <string>
#include <thread>

#include "sources/kube/api_client.hpp"
#include "sources/kube/reflector.hpp"

namespace portcullis {

/// Drives a Reflector on a thread of its own until destroyed.
class Watch {
 public:
  class Sink : public Reflector::Sink {
   public:
    /// All that has arrived so far has been delivered, and this is how far that can be trusted.
    virtual void flush(const Reflector::Progress& progress) = 0;
  };

  struct Collection {
    std::string path;
    bool metadata_only = false;
  };

  Watch(ApiServer& server, Collection collection, std::unique_ptr<Sink> sink);

  /// Hurries to a progress that is not interrupted, and is no earlier than `time`.
  void catch_up(Clock::time_point time);

  /// Zero while it is connected, and otherwise the time since the API server was last heard.
  [[nodiscard]] Clock::duration staleness() const;

 private:
  void run(const std::stop_token& stop, ApiServer& server);
  /// Waits out the request's delay, and returns the token that ends the request early.
  std::stop_token begin(const std::stop_token& stop, Reflector& reflector,
                        Reflector::Request& request);
  void note_failure(std::string_view cause);
  void exchange(ApiClient& client, Reflector& reflector, const Reflector::Request& request);

  Collection collection_;
  std::unique_ptr<Sink> sink_;
  std::atomic<Clock::time_point> last_heard_ = Clock::now();
  std::atomic<bool> failing_ = true;

  std::mutex mutex_;
  std::condition_variable_any hurried_;
  Clock::time_point wanted_ = Clock::time_point::min();
  Reflector::Progress progress_;
  /// Someone has wanted to catch up since the last request began.
  bool in_a_hurry_ = false;
  bool request_is_slow_ = false;
  std::stop_source abandon_;

  std::jthread thread_;
};

}  // namespace portcullis
