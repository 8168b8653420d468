#include "webhook/webhook.hpp"

#include <fmt/format.h>

#include <thread>

#include "admission/decode.hpp"
#include "base/crypto.hpp"
#include "base/log.hpp"
#include "keeper/rotation.hpp"

namespace portcullis {
namespace {

using namespace std::chrono_literals;

/// A review with no more than this draws on no budget.
constexpr std::size_t free_values = 2048;

struct Route {
  std::optional<Stage> stage;
  std::string_view token;
};

Route route_of(std::string_view target) {
  std::string_view path = take_until(target, '?');
  if (!take_until(path, '/').empty()) {
    return {};
  }
  const std::string_view endpoint = take_until(path, '/');
  if (endpoint != "validate" && endpoint != "preflight") {
    return {};
  }
  return {endpoint == "validate" ? Stage::Validate : Stage::Preflight, path};
}

/// Never fewer than there are.
std::size_t count_values(const std::string& body) {
  return static_cast<std::size_t>(
      std::ranges::count_if(body, [](char c) { return c == ',' || c == '[' || c == '{'; }));
}

/// How much of the budgets for values and for bodies a review holds, whichever is more.
std::size_t weight_of(const std::string& body) {
  constexpr std::size_t bytes_to_a_value = 32;
  const std::size_t weight = std::max(count_values(body), body.size() / bytes_to_a_value);
  return weight > free_values ? weight : 0;
}

void log_decisions(const Review& review, const Verdict& verdict) {
  constexpr int most_lines = 20;
  int lines = 0;
  // Denials first, so that the cap never hides one behind warnings.
  for (const Action action : {Action::Deny, Action::Warn, Action::Audit}) {
    for (const Decision& decision : verdict.decisions) {
      if (decision.action == action && lines++ < most_lines) {
        log::write(action == Action::Deny ? log::Level::Warn : log::Level::Info, "finding",
                   {{"action", to_string(action)},
                    {"policy", decision.policy->definition.name},
                    {"uid", review.uid},
                    {"user", review.user->name},
                    {"operation", to_string(review.operation)},
                    {"dryRun", review.dry_run ? "true" : "false"},
                    {"object", describe(review.target)},
                    {"field", decision.finding.field},
                    {"message", decision.finding.message}});
      }
    }
  }
}

}  // namespace

Clock::duration time_to_answer(std::string_view target) {
  Clock::duration timeout = 10s;
  for (take_until(target, '?'); !target.empty();) {
    std::string_view parameter = take_until(target, '&');
    if (take_until(parameter, '=') == "timeout") {
      timeout = std::min<Clock::duration>(parse_duration(parameter).value_or(timeout), 30s);
    }
  }
  return timeout - std::min<Clock::duration>(timeout / 4, 1s);
}

Response Webhook::refuse(Fault fault, int status, std::string_view message) {
  parts_.metrics.count(fault);
  return error_response(status, message);
}

void Webhook::note(Incident incident) { parts_.metrics.count(static_cast<Fault>(incident)); }

std::optional<Response> Webhook::screen(std::string_view method, std::string_view target) {
  const Route route = route_of(target);
  const auto tokens = parts_.tokens.get();
  // While the token is being turned on or off, registrations carry it to replicas that need none.
  if (!route.stage || (!tokens && !route.token.empty() && route.token.size() != token_length)) {
    return refuse(Fault::WrongRoute, http_status::not_found,
                  "no such path; POST an AdmissionReview to /validate or /preflight");
  }
  if (tokens && std::ranges::none_of(
                    *tokens, [&](const auto& each) { return equal_secrets(each, route.token); })) {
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

std::optional<Response> Webhook::answer_at_once(const Request& request) {
  static thread_local JsonDocument document;
  return respond(request, document, std::nullopt);
}

Response Webhook::answer(const Request& request) {
  const std::size_t values = count_values(request.body);
  if (values > max_json_values) {
    return refuse(Fault::TooLarge, http_status::payload_too_large,
                  fmt::format("the review has more than the limit of {} values", max_json_values));
  }
  // The very largest take most of the budget, and so go one at a time.
  const std::size_t charge = std::min(values, max_values_in_flight * 3 / 4);
  const Deadline give_up = Clock::now() + Budget::patience;
  Budget::Share share(values_);
  while (values > free_values && !share.try_take(charge)) {
    if (Clock::now() > give_up) {
      return refuse(Fault::Overloaded, http_status::unavailable,
                    "too many large reviews are being judged; try again");
    }
    std::this_thread::sleep_for(Budget::retry_interval);
  }
  JsonDocument document;
  return respond(request, document, request.received + time_to_answer(request.target))
      .value_or(Response{http_status::internal_error});
}

std::optional<Response> Webhook::respond(const Request& request, JsonDocument& document,
                                         std::optional<Deadline> deadline) {
  try {
    return judge(request, document.parse(request.body), deadline);
  } catch (const InvalidObject& error) {
    // The API server is about to say so itself, and a failed call would only raise an alarm.
    if (route_of(request.target).stage == Stage::Preflight) {
      return Response{.body = render_response(document.root(), {})};
    }
    return refuse(Fault::BadReview, http_status::bad_request, error.what());
  } catch (const TooLarge& error) {
    return refuse(Fault::TooLarge, http_status::payload_too_large, error.what());
  } catch (const InputError& error) {
    return refuse(Fault::BadReview, http_status::bad_request, error.what());
  } catch (const std::exception& error) {
    log::write(log::Level::Error, "review failed", {{"error", error.what()}});
    return refuse(Fault::Internal, http_status::internal_error, printable(error.what()));
  }
}

std::optional<Response> Webhook::judge(const Request& request, Json body,
                                       std::optional<Deadline> deadline) {
  const DecodedReview decoded(body);
  const Review& review = decoded.review();
  if (!parts_.cluster.synced()) {
    return refuse(Fault::NotReady, http_status::unavailable,
                  "the cluster's RBAC has not been read yet");
  }
  // A tenant decides how slow its registry is. Without room to wait, the look-up is only started.
  Budget::Share room_to_wait(awaiting_registries_);
  if (deadline && review.target.kind == Kind::HostedCluster &&
      !room_to_wait.try_take(weight_of(request.body))) {
    deadline = Clock::now();
  }
  const auto engine = parts_.engine.get();
  const auto snapshot = parts_.cluster.snapshot();
  const Evaluator judge{.engine = *engine,
                        .snapshot = *snapshot,
                        .images = parts_.images,
                        .confirmer = parts_.cluster.confirmer(),
                        .stage = route_of(request.target).stage.value_or(Stage::Validate),
                        .costly_turn = &costly_turn_};
  const std::optional<Verdict> verdict =
      deadline ? judge.by(*deadline, review) : judge.at_once(review);
  if (!verdict) {
    return std::nullopt;
  }
  Response response{.body = render_response(body, *verdict)};
  log_decisions(review, *verdict);
  parts_.metrics.count_review(judge.stage, review, *verdict, Clock::now() - request.received);
  return response;
}

}  // namespace portcullis
