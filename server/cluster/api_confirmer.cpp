#include "cluster/api_confirmer.hpp"

#include "admission/decode.hpp"
#include "base/json_document.hpp"
#include "base/log.hpp"
#include "net/http_status.hpp"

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
  for (const RbacRead& read : questions.reads) {
    calls.push_back(enqueue(
        api_path({read.kind, read.ns, read.name}),
        [read](Tools& tools) { return read_rbac(tools, read); }, deadline));
  }
  for (const std::string& review : questions.access_reviews) {
    calls.push_back(
        enqueue(review, [review](Tools& tools) { return review_access(tools, review); }, deadline));
  }
  if (questions.discovery) {
    calls.push_back(enqueue("discovery", read_discovery, deadline));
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
    for (const auto& call : calls) {
      call->effect(confirmed);
    }
  }
  return answered;
}

std::shared_ptr<ApiConfirmer::Call> ApiConfirmer::enqueue(std::string key,
                                                          std::function<Effect(Tools&)> perform,
                                                          Deadline deadline) {
  std::shared_ptr<Call>& call = unstarted_[key];
  if (!call) {
    call = std::make_shared<Call>(Call{std::move(key), std::move(perform), deadline});
    queue_.push_back(call);
  }
  call->deadline = std::max(call->deadline, deadline);
  return call;
}

void ApiConfirmer::work(const std::stop_token& stop) {
  std::optional<Tools> tools;
  std::unique_lock lock(mutex_);
  while (queued_.wait(lock, stop, [this] { return !queue_.empty(); }) && !stop.stop_requested()) {
    const Clock::time_point now = Clock::now();
    const bool wanted = queue_.front()->deadline > now && waiting_reviews_ > 0;
    if (wanted && waiting_reviews_ > 1) {
      if (const Deadline turn = next_start_; now < turn) {
        queued_.wait_until(lock, stop, turn, [this] { return waiting_reviews_ <= 1; });
        continue;
      }
      next_start_ = std::max(next_start_, now - burst_allowance) + call_interval;
    }
    const std::shared_ptr<Call> call = std::move(queue_.front());
    queue_.pop_front();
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
