#include "sources/kube/lease.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/http_status.hpp"
#include "base/json_document.hpp"
#include "base/json_writer.hpp"
#include "base/log.hpp"
#include "base/socket_address.hpp"
#include "portcullis/text.hpp"
#include "sources/http/url.hpp"

namespace portcullis {
namespace {

using namespace std::chrono_literals;

constexpr auto call_timeout = 1500ms;
constexpr std::string_view key_annotation = "portcullis.internal/public-key-sha256";

LeaseRecord record_of(Json lease) {
  return {.resource_version = std::string(lease.at("metadata.resourceVersion").text()),
          .holder = std::string(lease.at("spec.holderIdentity").text()),
          .key_digest = std::string(lease.at("metadata.annotations")[key_annotation].text()),
          .transitions = lease.at("spec.leaseTransitions").integer()};
}

/// A Lease's times must have six decimals.
std::string micro_time(WallTime time) {
  std::string text = format_time(time);
  return text.insert(text.size() - 1, ".000000");
}

}  // namespace

template <typename Change>
auto Lease::edit(const Change& change) {
  const std::scoped_lock lock(mutex_);
  const Leadership before = election_.leadership();
  const auto result = change(election_, Clock::now());
  const Leadership& after = election_.leadership();
  published_.set(std::make_shared<const Leadership>(after));
  if (after.since != before.since) {
    const bool is_own = after.holder == Leadership::Holder::Self;
    log::write(log::Level::Info, "lease", {{"holder", is_own ? options_.address : after.address}});
    if (is_own) {
      options_.on_acquired(after.since);
    }
  }
  return result;
}

Lease::Lease(ApiServer& server, Options options)
    : options_(std::move(options)), election_(options_.address, Clock::now()) {
  std::string_view name = options_.name;
  ns_ = take_until(name, '/');
  name_ = name;
  if (ns_.empty() || name_.empty() || name_.find('/') != std::string::npos) {
    throw InputError(fmt::format("--lease \"{}\": write NAMESPACE/NAME", printable(options_.name)));
  }
  if (const auto address = SocketAddress::parse(options_.address);
      !address || address->host.empty() || address->port == 0) {
    throw InputError(
        fmt::format("--advertise \"{}\": write HOST:PORT", printable(options_.address)));
  }
  path_ = fmt::format("/apis/coordination.k8s.io/v1/namespaces/{}/leases/{}", path_segment(ns_),
                      path_segment(name_));
  published_.set(std::make_shared<const Leadership>(election_.leadership()));
  thread_ = std::jthread([this, &server](const std::stop_token& stop) { run(stop, server); });
}

Lease::~Lease() {
  resign();
  std::unique_lock lock(mutex_);
  resigned_.wait_for(lock, call_timeout, [this] { return !must_release_; });
}

void Lease::on_relay(const std::string& address, bool answered) {
  const std::scoped_lock lock(mutex_);
  if (election_.on_relay(address, answered, Clock::now())) {
    published_.set(std::make_shared<const Leadership>(election_.leadership()));
    log::write(answered ? log::Level::Info : log::Level::Warn,
               answered ? "holder reached" : "holder unreachable", {{"holder", address}});
  }
}

void Lease::resign() {
  edit([this](Election& election, Clock::time_point now) {
    must_release_ = election.resign(now) || must_release_;
    return must_release_;
  });
  resigned_.notify_all();
}

void Lease::run(const std::stop_token& stop, ApiServer& server) {
  ApiClient client(server, stop);
  for (bool failing = false; !stop.stop_requested();) {
    try {
      renew(client);
      failing = false;
    } catch (const std::exception& error) {
      if (!std::exchange(failing, true) && !stop.stop_requested()) {
        log::write(log::Level::Warn, "lease failed", {{"error", error.what()}});
      }
    }
    std::unique_lock lock(mutex_);
    resigned_.wait_for(lock, stop, election_.pause(Clock::now()),
                       [&] { return must_release_ && !failing; });
  }
}

void Lease::renew(ApiClient& client) {
  const ApiReply reply = client.call({.path = path_, .timeout = call_timeout});
  if (reply.status != http_status::ok && reply.status != http_status::not_found) {
    throw NetworkError(reply.problem());
  }
  const JsonDocument lease(reply.status == http_status::ok ? reply.body : "null");
  const LeaseRecord record = record_of(lease.root());
  const Clock::time_point started = Clock::now();
  bool was_due_to_release = false;
  const Election::Move move = edit([&](Election& election, Clock::time_point now) {
    was_due_to_release = must_release_;
    return election.on_read(record, now, options_.can_judge());
  });
  if (move == Election::Move::Claim) {
    if (write(client, lease.root(), options_.address)) {
      edit([&](Election& election, Clock::time_point now) {
        election.on_claimed(started, now);
        return true;
      });
    }
  } else if ((move == Election::Move::Follow || write(client, lease.root(), "")) &&
             was_due_to_release) {
    const std::scoped_lock lock(mutex_);
    must_release_ = false;
    resigned_.notify_all();
  }
}

bool Lease::write(ApiClient& client, Json old, const std::string& holder) {
  JsonValue lease = old ? editable(old)
                        : JsonValue{{"apiVersion", "coordination.k8s.io/v1"},
                                    {"kind", "Lease"},
                                    {"metadata", JsonValue{{"namespace", ns_}, {"name", name_}}}};
  const LeaseRecord record = record_of(old);
  const std::string now = micro_time(wall_now());
  lease["metadata"]["annotations"][key_annotation] = options_.key_digest();
  JsonValue& spec = lease["spec"];
  if (!holder.empty() && holder != record.holder) {
    spec["acquireTime"] = now;
    spec["leaseTransitions"] = record.transitions + (old ? 1 : 0);
  }
  spec["holderIdentity"] = holder;
  spec["leaseDurationSeconds"] = Election::duration.count();
  spec["renewTime"] = now;
  // Unlike a POST, a PUT can be authorized by name even when it creates.
  const ApiReply reply = client.call(
      {.method = "PUT", .path = path_, .body = serialize(lease), .timeout = call_timeout});
  // Without a version it is refused as invalid, if another replica has just created the Lease.
  const bool is_late =
      reply.status == http_status::conflict || (!old && reply.status == http_status::unprocessable);
  if (reply.status != http_status::ok && reply.status != http_status::created && !is_late) {
    throw NetworkError(reply.problem());
  }
  return !is_late;
}

}  // namespace portcullis
