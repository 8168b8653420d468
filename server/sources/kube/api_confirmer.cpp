#include "sources/kube/api_confirmer.hpp"

#include "admission/decode.hpp"
#include "base/http_status.hpp"
#include "base/json_document.hpp"
#include "base/log.hpp"

namespace portcullis {
namespace {

using namespace std::chrono_literals;

constexpr int worker_count = 2;
constexpr auto call_timeout = 5s;
constexpr auto call_interval = Clock::duration(1s) / ApiConfirmer::most_calls_per_second;
/// A few reviews that happen to coincide are not a flood.
constexpr auto burst_allowance = 50 * call_interval;

}  // namespace

ApiConfirmer::ApiConfirmer(ApiServer& server) : server_(server) {
  for (int i = 0; i < worker_count; ++i) {
    workers_.emplace_back([this](const std::stop_token& stop) { work(stop); });
  }
}

bool ApiConfirmer::confirm(const Questions& questions, Confirmed& confirmed, Deadline deadline) {
  std::vector<std::shared_ptr<Call>> calls;
  calls.reserve(questions.reads.size() + questions.access_reviews.size() + 1);
  std::unique_lock lock(mutex_);
  const auto enqueue = [&](std::string_view lane, const std::string& key, auto perform) {
    std::shared_ptr<Call>& call = unstarted_[key];
    if (!call) {
      call = std::make_shared<Call>(Call{key, std::move(perform), deadline});
    }
    call->deadline = std::max(call->deadline, deadline);
    queue_.push(lane, calls.emplace_back(call));
  };
  for (const RbacRead& asked : questions.reads) {
    const RbacRead read = widened(asked);
    enqueue(questions.asker, api_path({read.kind, read.ns, read.name}),
            [read](Tools& tools) { return read_rbac(tools, read); });
  }
  // No list stands in for these, so a flood of them must not hold up even the asker's own reads.
  for (const std::string& review : questions.access_reviews) {
    enqueue(std::string(questions.asker) + "\naccess", review,
            [review](Tools& tools) { return review_access(tools, review); });
  }
  if (questions.discovery) {
    enqueue(questions.asker, "discovery", read_discovery);
  }
  ++waiting_reviews_;
  queued_.notify_all();
  const bool answered = std::ranges::all_of(calls, [&](const auto& call) {
    return answered_.wait_until(lock, deadline, [&] { return call->done; }) && call->effect;
  });
  --waiting_reviews_;
  queued_.notify_all();
  lock.unlock();
  if (answered) {
    calls.erase(std::ranges::unique(calls).begin(), calls.end());
    for (const auto& call : calls) {
      call->effect(confirmed);
    }
  }
  return answered;
}

/// Once several objects of one scope are queued, one list stands in for all that follow. So the
/// queue stays short however many names a writer comes up with, and a flood cannot turn the
/// writer's own denial into a warning.
RbacRead ApiConfirmer::widened(const RbacRead& read) const {
  constexpr std::ptrdiff_t most_by_name = 8;
  const std::string scope = api_path({read.kind, read.ns});
  // The paths of its objects go on with '/', and '0' is the character after that.
  const auto queued =
      std::distance(unstarted_.lower_bound(scope + '/'), unstarted_.lower_bound(scope + '0'));
  return queued < most_by_name && !unstarted_.contains(scope) ? read : RbacRead{read.kind, read.ns};
}

/// False if it had to wait, since the queue may have changed meanwhile.
bool ApiConfirmer::wait_for_pace(std::unique_lock<std::mutex>& lock, const std::stop_token& stop) {
  if (waiting_reviews_ <= 1) {
    return true;
  }
  const Clock::time_point now = Clock::now();
  if (const Deadline turn = next_start_; now < turn) {
    queued_.wait_until(lock, stop, turn, [this] { return waiting_reviews_ <= 1; });
    return false;
  }
  next_start_ = std::max(next_start_, now - burst_allowance) + call_interval;
  return true;
}

void ApiConfirmer::work(const std::stop_token& stop) {
  std::optional<Tools> tools;
  std::unique_lock lock(mutex_);
  while (queued_.wait(lock, stop, [this] { return !queue_.empty(); }) && !stop.stop_requested()) {
    if (queue_.front()->started) {
      queue_.pop();
      continue;
    }
    const bool wanted = queue_.front()->deadline > Clock::now() && waiting_reviews_ > 0;
    if (wanted && !wait_for_pace(lock, stop)) {
      continue;
    }
    const std::shared_ptr<Call> call = queue_.pop();
    call->started = true;
    unstarted_.erase(call->key);
    lock.unlock();
    Effect effect;
    try {
      if (wanted) {
        effect = call->perform(tools ? *tools : tools.emplace(server_, stop));
      }
    } catch (const std::exception& error) {
      log::write(log::Level::Warn, "confirmation failed", {{"error", error.what()}});
    }
    lock.lock();
    call->effect = std::move(effect);
    call->done = true;
    answered_.notify_all();
  }
}

ApiConfirmer::Effect ApiConfirmer::read_rbac(Tools& tools, const RbacRead& read) {
  const ObjectRef ref{read.kind, read.ns, read.name};
  const ApiCall call{.path = api_path(ref), .timeout = call_timeout};
  if (read.name.empty()) {
    std::vector<StoredObject> objects;
    tools.client.list(call, [&](Json item) { objects.push_back(decode_stored(item, ref)); });
    return [read, objects = std::move(objects)](Confirmed& confirmed) {
      confirmed.snapshot.rbac.replace(read.kind, read.ns, objects);
    };
  }
  const ApiReply reply = tools.client.call(call);
  if (reply.status == http_status::not_found || reply.status == http_status::bad_request) {
    return [read](Confirmed& confirmed) {
      confirmed.snapshot.rbac.erase({read.kind, read.ns, read.name});
    };
  }
  if (reply.status != http_status::ok) {
    throw NetworkError(reply.problem());
  }
  return [object = decode_stored(JsonDocument(reply.body).root(), ref)](Confirmed& confirmed) {
    confirmed.snapshot.rbac.put(object);
  };
}

ApiConfirmer::Effect ApiConfirmer::review_access(Tools& tools, const std::string& review) {
  const ApiReply reply =
      tools.client.call({.method = "POST",
                         .path = "/apis/authorization.k8s.io/v1/subjectaccessreviews",
                         .body = review,
                         .timeout = call_timeout});
  if (reply.status != http_status::created) {
    throw NetworkError(reply.problem());
  }
  const bool allowed = JsonDocument(reply.body).root().at("status.allowed").is_true();
  return [review, allowed](Confirmed& confirmed) {
    if (allowed) {
      confirmed.allowed_access_reviews.insert(review);
    }
  };
}

ApiConfirmer::Effect ApiConfirmer::read_discovery(Tools& tools) {
  auto discovery = std::make_shared<Discovery>(*tools.discovery.read(tools.client));
  // A CRD exists a moment before it is served, and its role may arrive in that moment.
  tools.client.list({.path = api_path({.kind = Kind::CustomResourceDefinition}),
                     .accept = std::string(accept_metadata_list),
                     .timeout = call_timeout},
                    [&](Json crd) { discovery->add_resource(crd.at("metadata.name").text()); });
  return [discovery](Confirmed& confirmed) { confirmed.snapshot.discovery = discovery; };
}

}  // namespace portcullis
