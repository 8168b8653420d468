#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "base/time.hpp"
#include "sources/kube/exec_plugin.hpp"

namespace portcullis {

/// What a call shows to prove who makes it.
struct Credentials {
  /// The value of the Authorization header.
  std::string authorization{};
  /// In PEM.
  std::string certificate{};
  std::string key{};
};

/// Where credentials come from. The files and the plugin are read again as they rotate, and what
/// they give replaces that part of `fixed`.
struct CredentialSource {
  Credentials fixed{};
  std::string token_file{};
  std::string certificate_file{};
  std::string key_file{};
  std::optional<ExecPlugin> exec{};
};

/// Renews credentials ahead of their expiry, on a thread of its own, so that a slow source delays
/// only calls that have nothing else to show. While the source fails, the last ones stay in use.
class CredentialCache {
 public:
  /// If a person may have to log in, that happens here, where no call's timeout runs. Its failure
  /// is a NetworkError.
  explicit CredentialCache(CredentialSource source);

  /// Throws NetworkError if there have never been any, or if it would have to wait past `deadline`.
  Credentials get(Deadline deadline, const std::stop_token& stop);
  /// Call on a 401. Starts a renewal, unless one has only just ended.
  void rejected();
  /// Returns once no renewal is under way, or at the deadline.
  void await_renewal(Deadline deadline, const std::stop_token& stop);

 private:
  void renew_if_due();
  void renew(const std::stop_token& stop);

  const CredentialSource source_;

  std::mutex mutex_;
  std::condition_variable_any renewed_;
  std::optional<Credentials> current_;
  Deadline expiry_;
  Deadline renewal_due_;
  /// No renewal starts before this, whatever the API server says of the credentials.
  Deadline pause_end_;
  Clock::duration pause_{};
  bool renewing_ = false;
  std::string failure_;
  std::jthread renewal_;
};

}  // namespace portcullis
