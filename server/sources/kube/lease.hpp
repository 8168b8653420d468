#pragma once

#include <functional>
#include <mutex>
#include <string>
#include <thread>

#include "base/published.hpp"
#include "sources/kube/api_client.hpp"
#include "sources/kube/election.hpp"

namespace portcullis {

/// Takes part in an Election through a coordination.k8s.io Lease, on a thread of its own.
class Lease {
 public:
  struct Options {
    /// "NAMESPACE/NAME".
    std::string name;
    /// "HOST:PORT", where the other replicas reach this one.
    std::string address;
    /// A digest of this replica's present public key, by which the others recognise it.
    std::function<std::string()> key_digest;
    /// Whether this replica's cache is complete, and is being kept so.
    std::function<bool()> can_judge;
    /// Called with the time at which this replica became the holder.
    std::function<void(Clock::time_point)> on_acquired;
  };

  /// Throws InputError if the name or the address is malformed.
  Lease(ApiServer& server, Options options);
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  /// Resigns, and waits a moment for the release to be written.
  ~Lease();

  [[nodiscard]] std::shared_ptr<const Leadership> leadership() const { return published_.get(); }
  void on_relay(const std::string& address, bool answered);
  /// Hands the Lease over, and from then on only follows it.
  void resign();

 private:
  /// Changes the election, and publishes the result.
  template <typename Change>
  auto edit(const Change& change);
  void run(const std::stop_token& stop, ApiServer& server);
  void renew(ApiClient& client);
  /// False if another replica wrote first.
  bool write(ApiClient& client, Json old, const std::string& holder);

  Options options_;
  std::string ns_;
  std::string name_;
  std::string path_;
  std::mutex mutex_;
  std::condition_variable_any resigned_;
  bool must_release_ = false;
  Election election_;
  Published<Leadership> published_;
  std::jthread thread_;
};

}  // namespace portcullis
