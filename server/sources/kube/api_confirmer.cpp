#include "sources/kube/api_confirmer.hpp"

#include "admission/decode.hpp"
#include "base/http_status.hpp"
#include "base/json_document.hpp"
#include "base/log.hpp"
#include "rbac/versions.hpp"

namespace portcullis {
namespace {

using namespace std::chrono_literals;

constexpr int worker_count = 4;
/// A kept-alive connection may have gone silent, so the first try leaves time for another.
constexpr Clock::duration first_timeout = 700ms;
constexpr Clock::duration retry_timeout = 3s;
constexpr auto retry_pause = 100ms;
constexpr auto call_interval = Clock::duration(1s) / ApiConfirmer::most_calls_per_second;
/// A few reviews that happen to coincide are not a flood.
constexpr auto burst_allowance = 100 * call_interval;
constexpr std::size_t max_list_bytes = std::size_t{32} * 1024 * 1024;

Answers read_rbac(ApiClient& client, LargeObjects& large_objects, const ObjectName& name,
                  Clock::duration timeout) {
  const ObjectRef ref = name.ref();
  const ApiCall call{.path = api_path(ref), .timeout = timeout};
  Answers answers;
  std::vector<StoredObject>& found = answers.reads.emplace_back(Answers::Read{name, {}}).found;
  const auto add = [&](Json object) {
    if (!found.emplace_back(large_objects.keep(decode_stored(object, ref)))) {
      throw TooLarge("there is no room for the large objects in " + call.path);
    }
  };
  if (ref.name.empty()) {
    std::size_t bytes = 0;
    client.list(call, [&](Json item) {
      add(item);
      bytes += size_of(found.back().view());
      if (bytes > max_list_bytes) {
        throw TooLarge(call.path + " holds more than one review may read");
      }
    });
    return answers;
  }
  const ApiReply reply = client.call(call);
  if (reply.status == http_status::ok) {
    add(JsonDocument(reply.body).root());
  } else if (reply.status != http_status::not_found && reply.status != http_status::bad_request) {
    throw NetworkError(reply.problem());
  }
  return answers;
}

Answers review_access(ApiClient& client, const std::string& review, Clock::duration timeout) {
  const ApiReply reply = client.call({.method = "POST",
                                      .path = "/apis/authorization.k8s.io/v1/subjectaccessreviews",
                                      .body = review,
                                      .timeout = timeout});
  if (reply.status != http_status::created) {
    throw NetworkError(reply.problem());
  }
  Answers answers;
  if (JsonDocument(reply.body).root().at("status.allowed").is_true()) {
    answers.allowed_access_reviews.insert(review);
  }
  return answers;
}

Answers read_discovery(ApiClient& client, DiscoveryReader& reader, Clock::duration timeout) {
  // A CRD exists a moment before it is served, and its role may arrive in that moment.
  std::vector<std::string> definitions;
  client.list({.path = api_path({.kind = Kind::CustomResourceDefinition}),
               .accept = std::string(accept_metadata_list),
               .timeout = timeout},
              [&](Json crd) { definitions.emplace_back(crd.at("metadata.name").text()); });
  auto discovery = std::make_shared<Discovery>(*reader.read(client));
  for (const std::string& name : definitions) {
    discovery->add_resource(name);
  }
  return {.discovery = std::move(discovery)};
}

}  // namespace

ApiConfirmer::ApiConfirmer(ApiServer& server) : server_(server) {
  for (int i = 0; i < worker_count; ++i) {
    workers_.emplace_back([this](const std::stop_token& stop) { work(stop); });
  }
}

std::shared_ptr<void> ApiConfirmer::ask(const Questions& questions, std::string_view tenant,
                                        std::function<void(Answers)> done) {
  const auto inquiry = std::make_shared<Inquiry>(Inquiry{std::move(done), census_});
  const std::scoped_lock lock(mutex_);
  const auto add = [&](std::string key, std::string_view lane, Perform perform) {
    if (enqueue({std::move(key), std::string(lane), std::move(perform)}, inquiry)) {
      ++inquiry->open_calls;
    }
  };
  for (const ObjectName& asked : questions.reads) {
    const ObjectName read = widened(asked);
    add(api_path(read.ref()), tenant, [this, read](Tools& tools, auto timeout) {
      return read_rbac(tools.client, large_objects_, read, timeout);
    });
  }
  // No list stands in for these, so a flood of them must not hold up even the tenant's own reads.
  for (const std::string& review : questions.access_reviews) {
    add(review, std::string(tenant) + "\naccess", [review](Tools& tools, auto timeout) {
      return review_access(tools.client, review, timeout);
    });
  }
  if (questions.discovery) {
    add("discovery", tenant, [](Tools& tools, auto timeout) {
      return read_discovery(tools.client, tools.discovery, timeout);
    });
  }
  return inquiry;
}

bool ApiConfirmer::enqueue(Call call, const std::weak_ptr<Inquiry>& inquiry) {
  std::shared_ptr<Call>& shared = unstarted_[call.key];
  if (shared && !shared->inquiries.back().owner_before(inquiry) &&
      !inquiry.owner_before(shared->inquiries.back())) {
    return false;
  }
  const std::string lane = call.lane;
  if (!shared) {
    shared = std::make_shared<Call>(std::move(call));
  }
  shared->inquiries.push_back(inquiry);
  queue_.push(lane, shared);
  queued_.notify_one();
  return true;
}

/// Once several objects of one scope are queued, one list stands in for all that follow. So the
/// queue stays short however many names a writer comes up with.
ObjectName ApiConfirmer::widened(const ObjectName& read) const {
  constexpr std::ptrdiff_t most_by_name = 32;
  const ObjectName all({read.kind, read.ns});
  const std::string scope = api_path(all.ref());
  // The paths of its objects go on with '/', and '0' is the character after that.
  const auto queued =
      std::distance(unstarted_.lower_bound(scope + '/'), unstarted_.lower_bound(scope + '0'));
  return queued < most_by_name ? read : all;
}

/// Null if a stop is requested.
std::shared_ptr<ApiConfirmer::Call> ApiConfirmer::next_call(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (queued_.wait(lock, stop, [this] { return !queue_.empty(); }) && !stop.stop_requested()) {
    const bool wanted =
        !queue_.front()->started &&
        !std::ranges::all_of(queue_.front()->inquiries, &std::weak_ptr<Inquiry>::expired);
    if (const bool is_crowded = census_.use_count() > 2; wanted && is_crowded) {
      const Clock::time_point now = Clock::now();
      if (const Deadline turn = next_start_; now < turn) {
        queued_.wait_until(lock, stop, turn, [] { return false; });
        continue;
      }
      next_start_ = std::max(next_start_, now - burst_allowance) + call_interval;
    }
    std::shared_ptr<Call> call = queue_.pop();
    if (!std::exchange(call->started, true)) {
      unstarted_.erase(call->key);
    }
    if (wanted) {
      return call;
    }
  }
  return nullptr;
}

void ApiConfirmer::deliver(const Call& call, const Answers& answers) {
  for (const std::weak_ptr<Inquiry>& each : call.inquiries) {
    const auto inquiry = each.lock();
    if (!inquiry) {
      continue;
    }
    std::unique_lock lock(mutex_);
    Answers& all = inquiry->answers;
    all.reads.insert(all.reads.end(), answers.reads.begin(), answers.reads.end());
    all.allowed_access_reviews.insert(answers.allowed_access_reviews.begin(),
                                      answers.allowed_access_reviews.end());
    all.discovery = answers.discovery ? answers.discovery : all.discovery;
    if (--inquiry->open_calls == 0) {
      lock.unlock();
      inquiry->done(std::move(all));
    }
  }
}

void ApiConfirmer::retry(const Call& call) {
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<Call>& again = unstarted_[call.key];
  if (!again) {
    again = std::make_shared<Call>(Call{call.key, call.lane, call.perform});
  }
  again->is_retry = true;
  again->inquiries.insert(again->inquiries.end(), call.inquiries.begin(), call.inquiries.end());
  queue_.push(call.lane, again);
  queued_.notify_one();
}

void ApiConfirmer::work(const std::stop_token& stop) {
  std::optional<Tools> tools;
  while (const std::shared_ptr<Call> call = next_call(stop)) {
    try {
      deliver(*call, call->perform(tools ? *tools : tools.emplace(server_, stop),
                                   call->is_retry ? retry_timeout : first_timeout));
    } catch (const TooLarge& error) {
      log::write(log::Level::Warn, "confirmation failed", {{"error", error.what()}});
    } catch (const std::exception& error) {
      if (!call->is_retry) {
        log::write(log::Level::Warn, "confirmation failed", {{"error", error.what()}});
      }
      sleep_for(stop, retry_pause);
      retry(*call);
    }
  }
}

}  // namespace portcullis
