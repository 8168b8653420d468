#include "sources/kube/reflector.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/http_status.hpp"
#include "portcullis/text.hpp"
#include "sources/http/url.hpp"

namespace portcullis {
namespace {

using namespace std::chrono_literals;

constexpr auto list_timeout = 60s;
// Short watches cost the API server little, and bound how long a silent connection goes unnoticed.
constexpr int shortest_watch_seconds = 20;
constexpr int longest_watch_seconds = 30;
constexpr std::size_t most_objects_to_list_again = 2000;
constexpr auto watch_grace = 5s;
constexpr auto first_backoff = 200ms;
constexpr auto longest_backoff = 10s;

}  // namespace

Reflector::Request Reflector::next(Clock::time_point wanted) {
  std::string().swap(buffer_);  // Assigning would keep what the last page took.
  opened_ = false;
  heard_ = false;
  const Clock::duration delay = std::exchange(delay_, {});
  const Clock::duration least_delay = std::exchange(least_delay_, {});
  if (phase_ == Phase::List) {
    if (pager_.between_lists()) {
      sink_.list_started();
    }
    return {delay, least_delay, pager_.query(), false, list_timeout, false};
  }
  hurried_ = progress_.interrupted || progress_.as_of < wanted;
  watch_length_ =
      std::chrono::seconds(hurried_ ? 1
                                    : std::uniform_int_distribution(
                                          shortest_watch_seconds, longest_watch_seconds)(random_));
  return {delay,
          least_delay,
          fmt::format("watch=1&allowWatchBookmarks=true&resourceVersion={}&timeoutSeconds={}",
                      url_encode(resource_version_), watch_length_.count()),
          true,
          watch_length_ + watch_grace,
          !hurried_};
}

bool Reflector::on_data(std::string_view bytes) {
  const bool watching = phase_ == Phase::Watch;
  while (!bytes.empty()) {
    const std::size_t end = watching ? bytes.find('\n') : std::string_view::npos;
    buffer_ += bytes.substr(0, end);
    if (buffer_.size() > max_api_reply_bytes) {
      if (watching || !pager_.shrink()) {
        throw TooLarge("the API server sent more at once than the limit");
      }
      delay_ = first_backoff;
      return false;
    }
    if (end == std::string_view::npos) {
      break;
    }
    bytes.remove_prefix(end + 1);
    if (!trim(buffer_).empty() && !read_event()) {
      return false;
    }
    buffer_.clear();
  }
  return true;
}

bool Reflector::read_event() {
  const JsonDocument event(buffer_);
  const std::string_view type = event.root()["type"].text();
  const Json object = event.root()["object"];
  if (type == "ERROR") {
    buffer_.clear();
    on_refusal(static_cast<int>(object["code"].integer()), std::nullopt);
    return false;
  }
  const std::string_view version = object.at("metadata.resourceVersion").text();
  if (version.empty()) {
    throw InputError("a watch event has no resourceVersion");
  }
  if (type == "ADDED" || type == "MODIFIED") {
    sink_.changed(object);
  } else if (type == "DELETED") {
    sink_.deleted(object);
  }
  resource_version_ = version;
  heard_ = true;
  setbacks_ = 0;
  return true;
}

void Reflector::read_page() {
  const JsonDocument page(buffer_);
  const Json metadata = page.root()["metadata"];
  if (metadata["resourceVersion"].text().empty()) {
    throw InputError("a list has no resourceVersion");
  }
  if (pager_.between_lists()) {
    list_started_ = started_;
    listed_ = 0;
  }
  for (const Json item : page.root()["items"].items()) {
    sink_.listed(item);
    ++listed_;
  }
  pager_.advance(metadata["continue"].text());
  if (pager_.between_lists()) {
    resource_version_ = metadata["resourceVersion"].text();
    phase_ = Phase::Watch;
    sink_.list_finished();
    progress_ = {.as_of = list_started_, .interrupted = false};
  }
}

void Reflector::on_end(Clock::time_point now) {
  if (delay_ != Clock::duration::zero()) {
    return;  // An ERROR event, or a page that was too large, has decided already.
  }
  if (phase_ == Phase::List) {
    read_page();
    return;
  }
  setbacks_ = 0;
  const bool ran_in_full = now - started_ >= watch_length_;
  if (ran_in_full && hurried_ && listed_ <= most_objects_to_list_again) {
    start_over();
  } else if (ran_in_full) {
    progress_ = {.as_of = started_, .interrupted = false};
  } else if (!heard_) {
    // A server that ends each watch at once must not be hammered.
    back_off();
  }
}

void Reflector::on_refusal(int status, std::optional<std::chrono::seconds> retry_after) {
  if (status != http_status::too_many_requests && status != http_status::unauthorized) {
    start_over();
  }
  back_off();
  least_delay_ = std::max<Clock::duration>(least_delay_, retry_after.value_or(0s));
  delay_ = std::max(delay_, least_delay_);
  progress_.interrupted = true;
  progress_.forbidden = status == http_status::unauthorized || status == http_status::forbidden;
}

void Reflector::on_disconnect() {
  // A watch that was cut resumes. A server that was unreachable may have been restored from a
  // backup, and a watch from a version that is now in the future would be silent for ever.
  if (!opened_) {
    start_over();
  }
  progress_.interrupted = true;
  back_off();
}

void Reflector::on_garbage() {
  progress_.interrupted = true;
  start_over();
  back_off();
}

void Reflector::start_over() {
  phase_ = Phase::List;
  pager_ = Pager();
}

void Reflector::back_off() {
  constexpr unsigned most_doublings = 8;
  const Clock::duration ceiling = std::min<Clock::duration>(
      first_backoff * (1U << std::min(setbacks_++, most_doublings)), longest_backoff);
  delay_ =
      Clock::duration(std::uniform_int_distribution(ceiling.count() / 2, ceiling.count())(random_));
  least_delay_ = std::min<Clock::duration>(delay_, first_backoff);
}

}  // namespace portcullis
