#pragma once

#include <atomic>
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
    /// All that has arrived so far has been delivered.
    virtual void caught_up() = 0;
  };

  struct Collection {
    std::string path;
    bool metadata_only = false;
  };

  Watch(ApiServer& server, Collection collection, std::unique_ptr<Sink> sink);

  /// Zero while it is connected, and otherwise the time since the API server was last heard.
  [[nodiscard]] Clock::duration staleness() const;

 private:
  void run(const std::stop_token& stop, ApiServer& server);
  void note_failure(std::string_view cause);
  void exchange(ApiClient& client, Reflector& reflector, const Reflector::Request& request);

  Collection collection_;
  std::unique_ptr<Sink> sink_;
  std::atomic<Clock::time_point> last_heard_ = Clock::now();
  std::atomic<bool> failing_ = true;
  std::jthread thread_;
};

}  // namespace portcullis
