#include "sources/kube/credentials.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/json_document.hpp"
#include "base/log.hpp"
#include "portcullis/text.hpp"
#include "sources/http/http_client.hpp"

namespace portcullis {
namespace {

using namespace std::chrono_literals;

/// A projected token is replaced long before it expires, so a look each minute is in time.
constexpr Clock::duration file_lifetime = 1min;
constexpr std::chrono::seconds longest_plugin_lifetime = 1h;
constexpr Clock::duration shortest_pause = 1s;
constexpr Clock::duration longest_pause = 30s;

struct Issued {
  Credentials credentials;
  Deadline renewal_due = Deadline::max();
  Deadline expiry = Deadline::max();
};

Issued read_exec_credential(Json status) {
  Issued issued{.credentials =
                    Credentials{.certificate = std::string(status["clientCertificateData"].text()),
                                .key = std::string(status["clientKeyData"].text())}};
  if (const std::string_view token = status["token"].text(); !token.empty()) {
    issued.credentials.authorization = fmt::format("Bearer {}", token);
  } else if (issued.credentials.certificate.empty() || issued.credentials.key.empty()) {
    throw InputError("it has neither status.token nor a certificate and its key");
  }
  std::chrono::seconds lifetime = longest_plugin_lifetime;
  if (const Json timestamp = status["expirationTimestamp"]) {
    const auto expiry = parse_time(std::string(timestamp.text()));
    if (!expiry) {
      throw InputError("its expirationTimestamp is not an RFC 3339 time");
    }
    const auto left = std::clamp<std::chrono::seconds>(*expiry - wall_now(), 0s, 24h);
    issued.expiry = Clock::now() + left;
    lifetime = std::min(lifetime, left * 4 / 5);
  }
  issued.renewal_due = Clock::now() + lifetime;
  return issued;
}

Issued ask_plugin(const ExecPlugin& plugin, const std::stop_token& stop) {
  const std::string output = run_plugin(plugin, stop);
  try {
    return read_exec_credential(JsonDocument(output).root()["status"]);
  } catch (const InputError& error) {
    throw NetworkError(fmt::format("the exec plugin {} printed no usable ExecCredential: {}",
                                   printable(plugin.command.front()), error.what()));
  }
}

Issued read_files(const CredentialSource& source) {
  Issued issued{.credentials = source.fixed};
  const auto read = [&](const std::string& file, std::string_view prefix, std::string& value) {
    if (file.empty()) {
      return;
    }
    const std::string text(trim(read_text(file).text));
    if (text.empty()) {
      throw InputError(printable(file) + " is empty");
    }
    value = fmt::format("{}{}", prefix, text);
    issued.renewal_due = issued.expiry = Clock::now() + file_lifetime;
  };
  read(source.token_file, "Bearer ", issued.credentials.authorization);
  read(source.certificate_file, "", issued.credentials.certificate);
  read(source.key_file, "", issued.credentials.key);
  return issued;
}

}  // namespace

CredentialCache::CredentialCache(CredentialSource source) : source_(std::move(source)) {
  if (source_.exec && source_.exec->attended) {
    get(Deadline::max(), {});
  }
}

Credentials CredentialCache::get(Deadline deadline, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  renew_if_due();
  if (Clock::now() >= expiry_ &&
      !renewed_.wait_until(lock, stop, deadline, [this] { return !renewing_; })) {
    throw TransientError("timed out waiting for credentials");
  }
  if (!current_) {
    throw NetworkError("no credentials: " + failure_);
  }
  return *current_;
}

void CredentialCache::rejected() {
  const std::scoped_lock lock(mutex_);
  renewal_due_ = Clock::now();
  renew_if_due();
}

void CredentialCache::await_renewal(Deadline deadline, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  renewed_.wait_until(lock, stop, deadline, [this] { return !renewing_; });
}

void CredentialCache::renew_if_due() {
  if (!renewing_ && Clock::now() >= std::max(renewal_due_, pause_end_)) {
    renewal_ = std::jthread([this](const std::stop_token& stop) { renew(stop); });
    renewing_ = true;
  }
}

void CredentialCache::renew(const std::stop_token& stop) {
  std::optional<Issued> issued;
  std::string failure;
  try {
    issued = source_.exec ? ask_plugin(*source_.exec, stop) : read_files(source_);
  } catch (const std::exception& error) {
    failure = error.what();
    if (!stop.stop_requested()) {
      log::write(log::Level::Warn, "credentials failed", {{"error", failure}});
    }
  }
  const std::scoped_lock lock(mutex_);
  if (issued) {
    current_ = std::move(issued->credentials);
    renewal_due_ = issued->renewal_due;
    expiry_ = issued->expiry;
  } else if (!current_ && !source_.fixed.authorization.empty()) {
    current_ = source_.fixed;
  }
  pause_ = issued ? shortest_pause : std::clamp(2 * pause_, shortest_pause, longest_pause);
  pause_end_ = Clock::now() + pause_;
  failure_ = std::move(failure);
  renewing_ = false;
  renewed_.notify_all();
}

}  // namespace portcullis
