#include "sources/kube/watch.hpp"

#include "base/http_status.hpp"
#include "base/log.hpp"

namespace portcullis {

Watch::Watch(ApiServer& server, Collection collection, std::unique_ptr<Sink> sink)
    : collection_(std::move(collection)),
      sink_(std::move(sink)),
      thread_([this, &server](const std::stop_token& stop) { run(stop, server); }) {}

Clock::duration Watch::staleness() const {
  return failing_ ? Clock::now() - last_heard_.load() : Clock::duration::zero();
}

void Watch::catch_up(Clock::time_point time) {
  const std::scoped_lock lock(mutex_);
  if (progress_.interrupted || progress_.as_of < time) {
    wanted_ = std::max(wanted_, time);
    in_a_hurry_ = true;
    hurried_.notify_one();
    if (request_is_slow_) {
      abandon_.request_stop();
    }
  }
}

std::stop_token Watch::begin(const std::stop_token& stop, Reflector& reflector,
                             Reflector::Request& request) {
  std::unique_lock lock(mutex_);
  progress_ = reflector.progress();
  request_is_slow_ = false;
  request = reflector.next(wanted_);
  if (request.delay > Clock::duration::zero()) {
    hurried_.wait_for(lock, stop, request.least_delay, [] { return false; });
    hurried_.wait_for(lock, stop, request.delay - request.least_delay,
                      [this] { return in_a_hurry_; });
    request = reflector.next(wanted_);
  }
  in_a_hurry_ = false;
  request_is_slow_ = request.is_slow;
  if (abandon_.stop_requested() && !stop.stop_requested()) {
    abandon_ = std::stop_source();
  }
  return abandon_.get_token();
}

void Watch::run(const std::stop_token& stop, ApiServer& server) {
  const std::stop_callback on_stop(stop, [this] {
    const std::scoped_lock lock(mutex_);
    abandon_.request_stop();
  });
  Reflector reflector(*sink_, std::random_device()());
  std::optional<ApiClient> client;
  std::stop_token abandoned;
  for (Reflector::Request request{}; !stop.stop_requested();) {
    // An abandoned watch may have been silent, so its connection goes with it.
    if (const std::stop_token token = begin(stop, reflector, request);
        !client || token != abandoned) {
      abandoned = token;
      client.emplace(server, token);
    }
    try {
      exchange(*client, reflector, request);
    } catch (const NetworkError& error) {
      if (!abandoned.stop_requested()) {
        reflector.on_disconnect();
        note_failure(error.what());
      }
    } catch (const std::exception& error) {
      reflector.on_garbage();
      note_failure(error.what());
    }
    sink_->flush(reflector.progress());
  }
}

void Watch::note_failure(std::string_view cause) {
  failing_ = true;
  log::write(log::Level::Warn, "watch failed", {{"path", collection_.path}, {"error", cause}});
}

void Watch::exchange(ApiClient& client, Reflector& reflector, const Reflector::Request& request) {
  ApiCall call{.path = collection_.path + "?" + request.query, .timeout = request.timeout};
  if (collection_.metadata_only) {
    call.accept = request.is_watch ? accept_metadata : accept_metadata_list;
  }
  reflector.on_start(Clock::now());
  const int status = client.start(call);
  HttpClient& http = client.http();
  if (status != http_status::ok) {
    const ApiReply reply{status, http.read_all(max_api_reply_bytes)};
    reflector.on_refusal(status, http.retry_after());
    note_failure(reply.problem());
    return;
  }
  reflector.on_open();
  const auto note_contact = [&] {
    if (request.is_watch) {
      last_heard_ = Clock::now();
      failing_ = false;
    }
  };
  note_contact();
  for (std::string_view bytes = http.read(); !bytes.empty(); bytes = http.read()) {
    if (!reflector.on_data(bytes)) {
      failing_ = true;
      break;
    }
    note_contact();
    sink_->flush(reflector.progress());
  }
  reflector.on_end(Clock::now());
}

}  // namespace portcullis
