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

void Watch::run(const std::stop_token& stop, ApiServer& server) {
  ApiClient client(server, stop);
  Reflector reflector(*sink_, std::random_device()());
  for (auto request = reflector.next(); sleep_for(stop, request.delay);
       request = reflector.next()) {
    try {
      exchange(client, reflector, request);
    } catch (const NetworkError& error) {
      reflector.on_disconnect();
      if (!stop.stop_requested()) {
        note_failure(error.what());
      }
    } catch (const std::exception& error) {
      reflector.on_garbage();
      note_failure(error.what());
    }
    sink_->caught_up();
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
    sink_->caught_up();
  }
  reflector.on_end();
}

}  // namespace portcullis
