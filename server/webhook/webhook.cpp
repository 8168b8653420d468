#include "webhook/webhook.hpp"

#include "base/crypto.hpp"
#include "keeper/rotation.hpp"
#include "webhook/review_exchange.hpp"
#include "webhook/review_log.hpp"

namespace portcullis {

Response Webhook::refuse(Fault fault, int status, std::string_view message) {
  parts_.metrics.count(fault);
  return error_response(status, message);
}

void Webhook::note(Incident incident) { parts_.metrics.count(static_cast<Fault>(incident)); }

std::optional<Response> Webhook::screen(std::string_view method, std::string_view target) {
  const auto route = Route::of(target);
  const auto tokens = parts_.tokens.get();
  // While the token is being turned on or off, registrations carry it to replicas that need none.
  if (!route || (!tokens && !route->token.empty() && route->token.size() != token_length)) {
    return refuse(Fault::WrongRoute, http_status::not_found,
                  "no such path; POST an AdmissionReview to /validate or /preflight");
  }
  if (tokens && std::ranges::none_of(
                    *tokens, [&](const auto& each) { return equal_secrets(each, route->token); })) {
    return refuse(Fault::WrongToken, http_status::forbidden,
                  "the path must end in this server's token, as in /validate/TOKEN");
  }
  if (method != "POST") {
    Response response =
        refuse(Fault::WrongRoute, http_status::method_not_allowed, "the method must be POST");
    response.allow = "POST";
    return response;
  }
  return std::nullopt;
}

Service::Answer Webhook::answer(Request request) {
  const Route route = Route::of(request.target).value_or(Route());
  if (request.is_cut_short) {
    return answer_unread(request.body, route.stage,
                         {Cause::Overloaded, "too many large reviews are in flight"});
  }
  auto exchange = std::make_shared<ReviewExchange>(*this, std::move(request), route);
  Exchange::Step step = exchange->resume();
  if (auto* const response = std::get_if<Response>(&step)) {
    return std::move(*response);
  }
  return exchange;
}

bool Webhook::may_refuse(const ReviewHead& head, Stage stage) const {
  const auto engine = parts_.engine.get();
  const auto cluster = snapshot();
  const User user{.name = head.user};
  return stage == Stage::Validate && !head.always_passes &&
         !is_control_plane({.user = &user},
                           {engine->platforms(), *cluster->discovery, cluster->live}) &&
         std::ranges::find(engine->policies(), Mode::Enforce, &ActivePolicy::mode) !=
             engine->policies().end();
}

Response Webhook::answer_unread(std::string_view body, Stage stage, Unjudged unjudged) {
  const auto head = ReviewHead::read(body.substr(0, head_bytes));
  if (!head) {
    return refuse(Fault::Overloaded, http_status::unavailable, unjudged.reason + "; try again");
  }
  unjudged.refuses = may_refuse(*head, stage);
  log_unjudged(head->id.uid, "", unjudged, !unjudged.refuses);
  parts_.metrics.count_unjudged(unjudged.cause, !unjudged.refuses);
  return {.body = render_response(head->id, {.unjudged = std::move(unjudged)})};
}

Response Webhook::refuse_too_large(std::string_view body, Stage stage, std::string_view message) {
  Response failure = refuse(Fault::TooLarge, http_status::payload_too_large, message);
  const auto head = ReviewHead::read(body.substr(0, head_bytes));
  if (!head) {
    return failure;
  }
  return {.body = may_refuse(*head, stage) ? render_refusal(head->id, failure.status, message)
                                           : render_response(head->id, {})};
}

}  // namespace portcullis
