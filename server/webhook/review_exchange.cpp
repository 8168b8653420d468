#include "webhook/review_exchange.hpp"

#include <fmt/format.h>

#include "admission/response.hpp"
#include "base/log.hpp"
#include "webhook/review_log.hpp"

namespace portcullis {
namespace {

/// A review with no more than this draws on no budget.
constexpr std::size_t free_values = 2048;
constexpr std::size_t bytes_to_a_value = 32;

/// Never fewer than there are.
std::size_t count_values(const std::string& body) {
  return static_cast<std::size_t>(
      std::ranges::count_if(body, [](char c) { return c == ',' || c == '[' || c == '{'; }));
}

}  // namespace

thread_local std::unique_ptr<ReviewExchange::Parser> ReviewExchange::spare_parser;

ReviewExchange::ReviewExchange(Webhook& webhook, Request request, const Route& route)
    : webhook_(webhook),
      path_(route.path),
      body_(std::move(request.body)),
      options_{.stage = route.stage,
               .received = request.received,
               .deadline = request.received + route.time_to_answer,
               .relayed = route.relayed},
      values_(webhook.values_),
      awaiting_registry_(webhook.awaiting_registries_),
      pool_(body_.size() > small_body_bytes ? &webhook.large_reviews_ : nullptr) {}

ReviewExchange::Mailbox& ReviewExchange::mailbox() {
  if (!mailbox_) {
    mailbox_ = std::make_shared<Mailbox>();
  }
  return *mailbox_;
}

bool ReviewExchange::has_mail() const {
  if (!mailbox_) {
    return false;
  }
  const std::scoped_lock lock(mailbox_->mutex);
  return mailbox_->answers || mailbox_->image;
}

Exchange::Step ReviewExchange::resume() {
  const std::scoped_lock lock(job_mutex_);
  for (;;) {
    // Even with no time to wait, a review gets its turn at a pool.
    const Deadline queue_limit = std::max(options_.deadline, options_.received + Budget::patience);
    if (job_ == Job::Running || (job_ == Job::Queued && Clock::now() < queue_limit)) {
      return Wait{job_ == Job::Running ? Deadline::max() : queue_limit};
    }
    if (std::exchange(job_, Job::None) == Job::Queued) {
      return overloaded("too many large reviews are being judged");
    }
    const Wait* const wait = std::get_if<Wait>(&step_);
    if (wait == nullptr) {
      return std::holds_alternative<Response>(step_) ? std::move(step_) : step_;
    }
    if (wait->until != Deadline::min() && Clock::now() < wait->until && !has_mail()) {
      return *wait;
    }
    if (pool_ == nullptr) {
      step_ = advance();
    } else {
      submit();
    }
  }
}

void ReviewExchange::submit() {
  mailbox();
  job_ = Job::Queued;
  const std::string_view tenant = parsed_ ? tenant_of(*parsed_->decoded.review().user) : "";
  pool_->submit(tenant, [weak = weak_from_this()] {
    const auto self = weak.lock();
    if (!self) {
      return;
    }
    std::unique_lock lock(self->job_mutex_);
    if (self->job_ != Job::Queued) {
      return;
    }
    self->job_ = Job::Running;
    lock.unlock();
    Step step = self->advance();
    lock.lock();
    self->step_ = std::move(step);
    self->job_ = Job::None;
    lock.unlock();
    self->waker().wake();
  });
}

Exchange::Step ReviewExchange::advance() {
  try {
    if (!parsed_) {
      if (auto step = parse()) {
        return *std::move(step);
      }
    } else if (mailbox_) {
      inquiry_.reset();
      const std::scoped_lock lock(mailbox_->mutex);
      if (auto answers = std::exchange(mailbox_->answers, std::nullopt)) {
        parsed_->admission.on_answers(*std::move(answers));
      }
      if (auto image = std::exchange(mailbox_->image, nullptr)) {
        parsed_->admission.on_image(std::move(image));
      }
    }
    return perform(parsed_->admission.resume(Clock::now()));
  } catch (const InvalidObject& error) {
    // The API server is about to say so itself, and a failed call would only raise an alarm.
    if (options_.stage == Stage::Preflight) {
      return Response{.body = render_response(ReviewId::of(parser_->document.root()), {})};
    }
    return webhook_.refuse(Fault::BadReview, http_status::bad_request, error.what());
  } catch (const TooLarge& error) {
    return webhook_.refuse_too_large(body_, options_.stage, error.what());
  } catch (const InputError& error) {
    return webhook_.refuse(Fault::BadReview, http_status::bad_request, error.what());
  } catch (const std::exception& error) {
    webhook_.parts_.metrics.count(Fault::Internal);
    return webhook_.answer_unread(body_, options_.stage, {Cause::Failed, printable(error.what())});
  }
}

/// Empty once the review has an Admission.
std::optional<Exchange::Step> ReviewExchange::parse() {
  if (pool_ == nullptr) {
    parser_ = std::move(spare_parser);
  } else {
    const std::size_t values = count_values(body_);
    if (values > Webhook::max_json_values) {
      throw TooLarge(
          fmt::format("the review has more than the limit of {} values", Webhook::max_json_values));
    }
    // The very largest take most of the budget, and so go one at a time.
    if (!values_.try_take(std::min(values, Webhook::max_values_in_flight * 3 / 4))) {
      if (Clock::now() > std::min(options_.deadline, options_.received + Budget::patience)) {
        return overloaded("too many large reviews are being judged");
      }
      return Wait{Clock::now() + (5 * Budget::retry_interval)};
    }
  }
  if (!parser_) {
    parser_ = std::make_unique<Parser>();
  }
  parser_->capacity = std::max(parser_->capacity, body_.size());
  parsed_ = std::make_unique<Parsed>(body_, parser_->document, webhook_, options_);
  return std::nullopt;
}

Exchange::Step ReviewExchange::perform(const Admission::Step& step) {
  if (std::holds_alternative<Admission::Respond>(step)) {
    return respond();
  }
  if (std::holds_alternative<Admission::Decline>(step)) {
    return error_response(http_status::misdirected, "this replica does not hold the Lease");
  }
  if (!take_room_to_wait()) {
    return overloaded("too many reviews are waiting");
  }
  if (const auto* const sleep = std::get_if<Admission::Sleep>(&step)) {
    if (sleep->catch_up_to) {
      webhook_.parts_.cluster.catch_up(*sleep->catch_up_to);
    }
    return Wait{sleep->until};
  }
  if (const auto* const relay = std::get_if<Admission::Relay>(&step)) {
    return start(*relay);
  }
  if (const auto* const ask = std::get_if<Admission::Ask>(&step)) {
    return start(*ask);
  }
  if (const auto* const fetch = std::get_if<Admission::FetchImage>(&step)) {
    return start(*fetch);
  }
  pool_ = &webhook_.costly_reviews_;
  return Wait{Deadline::min()};
}

/// A review that waits keeps its parser's memory.
bool ReviewExchange::take_room_to_wait() {
  if (values_.held()) {
    return true;
  }
  const std::size_t weight = std::max(count_values(body_), parser_->capacity / bytes_to_a_value);
  return weight <= free_values || values_.try_take(weight);
}

Exchange::Step ReviewExchange::start(const Admission::Relay& relay) {
  const Deadline deadline = parsed_->admission.deadline();
  return Forward{.address = relay.to->address,
                 .key_digest = relay.to->key_digest,
                 .target = Route::relayed_target(path_, deadline - Clock::now()),
                 .body = body_,
                 .deadline = deadline};
}

void ReviewExchange::on_forwarded(Forwarded result) {
  const std::scoped_lock lock(job_mutex_);
  const Forward& call = std::get<Forward>(step_);
  // A call that only ran out of this review's time says nothing of the holder.
  if (result.body || Clock::now() < call.deadline) {
    webhook_.parts_.lease->on_relay(call.address, result.body.has_value());
  }
  if (result.body) {
    webhook_.parts_.metrics.count_relayed();
    step_ = Response{.body = *std::move(result.body)};
  } else {
    parsed_->admission.on_relay_failed(Clock::now(), result.hung);
    step_ = Wait{Deadline::min()};
  }
}

Exchange::Step ReviewExchange::start(const Admission::Ask& ask) {
  mailbox();
  inquiry_ = webhook_.parts_.cluster.confirmer()->ask(
      ask.questions, tenant_of(*parsed_->decoded.review().user), [box = mailbox_](Answers answers) {
        std::unique_lock lock(box->mutex);
        box->answers = std::move(answers);
        lock.unlock();
        box->waker.wake();
      });
  return Wait{parsed_->admission.deadline()};
}

Exchange::Step ReviewExchange::start(const Admission::FetchImage& fetch) {
  // A tenant decides how slow its registry is. Without room to wait, the look-up is only started.
  const std::size_t weight = std::max(count_values(body_), body_.size() / bytes_to_a_value);
  const bool may_wait =
      weight <= free_values || awaiting_registry_.held() || awaiting_registry_.try_take(weight);
  const Deadline deadline = may_wait ? parsed_->admission.deadline() : Clock::now();
  mailbox();
  webhook_.parts_.images.request(fetch.query, deadline, [box = mailbox_](auto facts) {
    std::unique_lock lock(box->mutex);
    box->image = std::move(facts);
    lock.unlock();
    box->waker.wake();
  });
  return Wait{deadline};
}

Response ReviewExchange::overloaded(std::string_view reason) {
  if (!parsed_) {
    return webhook_.answer_unread(body_, options_.stage, {Cause::Overloaded, std::string(reason)});
  }
  parsed_->admission.give_up(Cause::Overloaded, std::string(reason));
  return respond();
}

Response ReviewExchange::respond() {
  const Review& review = parsed_->decoded.review();
  const Verdict& verdict = parsed_->admission.verdict();
  Response response{.body = render_response(parsed_->decoded.id(), verdict)};
  log_verdict(review, verdict);
  Metrics& metrics = webhook_.parts_.metrics;
  metrics.count_review(options_.stage, review, verdict, Clock::now() - options_.received);
  if (parsed_->admission.decided_alone() && !verdict.unjudged) {
    metrics.count_decided_alone();
  }
  if (pool_ == nullptr) {
    spare_parser = std::move(parser_);
  }
  return response;
}

}  // namespace portcullis
