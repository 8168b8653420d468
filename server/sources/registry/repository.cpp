#include "sources/registry/repository.hpp"

#include <fmt/format.h>

#include "base/http_status.hpp"
#include "base/json_document.hpp"
#include "sources/registry/challenge.hpp"
#include "sources/registry/destination.hpp"
#include "sources/registry/registry_error.hpp"

namespace portcullis {
namespace {

using namespace std::chrono_literals;

constexpr int most_redirects = 5;
constexpr int most_attempts = 4;
constexpr auto first_pause = 250ms;
constexpr auto patience = 10s;
constexpr std::size_t max_token_bytes = std::size_t{256} * 1024;

constexpr std::string_view accept =
    "Accept: application/vnd.oci.image.index.v1+json, application/vnd.oci.image.manifest.v1+json, "
    "application/vnd.docker.distribution.manifest.list.v2+json, "
    "application/vnd.docker.distribution.manifest.v2+json, */*";

Url parse_url(const std::string& text, const Url* base, std::string_view what) {
  auto url = Url::parse(text, base);
  if (!url) {
    throw NetworkError(fmt::format("{} is not a usable URL", what));
  }
  return *std::move(url);
}

void expect_ok(int status, std::string_view who) {
  const std::string answer = fmt::format("{} answered HTTP {}", who, status);
  if (status == http_status::unauthorized || status == http_status::forbidden) {
    throw AccessRefused(answer + " (access denied)");
  }
  if (status == http_status::not_found) {
    throw CurableError(answer + " (not found)",
                       "Correct the image's name and tag, or push or mirror the image there");
  }
  if (http_status::is_transient(status)) {
    throw TransientError(status == http_status::too_many_requests ? answer + " (rate limited)"
                                                                  : answer);
  }
  if (status != http_status::ok) {
    throw NetworkError(answer);
  }
}

}  // namespace

HttpClient& Repository::open(const std::string& path) {
  const Url url = parse_url(image_.api_url() + "/" + path, nullptr, "the registry's address");
  Reply reply = get(url, authorization_);
  // Only the registry itself may say where its credentials go.
  if (reply.status == http_status::unauthorized && !reply.from_elsewhere) {
    answer_challenge();
    reply = get(url, authorization_);
  }
  expect_ok(reply.status, "the registry");
  return connection_.client;
}

Repository::Reply Repository::get(Url url, std::string authorization) {
  bool elsewhere = false;
  for (int redirects = 0; redirects <= most_redirects; ++redirects) {
    const int status = get_with_retries(url, authorization);
    if (!http_status::is_redirect(status)) {
      return {status, elsewhere};
    }
    Url next = parse_url(connection_.client.header("location"), &url, "a redirect");
    if (next.authority() != url.authority()) {
      elsewhere = true;
      authorization.clear();
    }
    url = std::move(next);
  }
  throw NetworkError("too many redirects");
}

int Repository::get_with_retries(const Url& url, const std::string& authorization) {
  const Destination destination = check_destination(url, connection_.settings.allowed_hosts);
  const HttpRequest request{
      .url = url.text,
      .headers = {std::string(accept),
                  authorization.empty() ? "" : "Authorization: " + authorization},
      .deadline = connection_.deadline,
      .patience = patience,
      .tls = ClientTls{.ca = connection_.settings.ca, .with_system_roots = true},
      .only_by_proxy = destination.only_by_proxy,
      .pinned_addresses = destination.pinned_addresses};
  Clock::duration pause = first_pause;
  for (int attempt = 1;; ++attempt, pause *= 2) {
    const int status = connection_.client.send(request);
    const auto wait =
        std::max<Clock::duration>(pause, connection_.client.retry_after().value_or(0s));
    if (!http_status::is_transient(status) || attempt == most_attempts ||
        Clock::now() + wait >= connection_.deadline || !sleep_for(connection_.stop, wait)) {
      return status;
    }
  }
}

void Repository::answer_challenge() {
  std::optional<Challenge> bearer;
  for (const std::string_view header : connection_.client.headers("www-authenticate")) {
    for (Challenge& challenge : parse_challenges(header)) {
      if (challenge.scheme == "bearer") {
        bearer = std::move(challenge);
      }
    }
  }
  connection_.client.read_all(max_token_bytes);  // So that the connection can be used again.
  if (bearer) {
    authorization_ =
        "Bearer " + fetch_token(bearer->parameters["realm"], bearer->parameters["service"]);
  } else if (credential_) {
    authorization_ = "Basic " + credential_->basic;
  } else {
    expect_ok(http_status::unauthorized, "the registry");
  }
}

std::string Repository::fetch_token(const std::string& realm, const std::string& service) {
  const Url url =
      parse_url(fmt::format("{}{}service={}&scope={}", realm,
                            realm.find('?') == std::string::npos ? '?' : '&', url_encode(service),
                            url_encode("repository:" + image_.repository + ":pull")),
                nullptr, "the token realm");
  expect_ok(get(url, credential_ ? "Basic " + credential_->basic : "").status, "the token service");
  const JsonDocument answer(connection_.client.read_all(max_token_bytes));
  for (const std::string_view key : {"token", "access_token"}) {
    if (const std::string_view token = answer.root()[key].text(); !token.empty()) {
      return std::string(token);
    }
  }
  throw NetworkError("the token service gave no token");
}

}  // namespace portcullis
