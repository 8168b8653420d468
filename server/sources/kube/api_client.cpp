#include "sources/kube/api_client.hpp"

#include <fmt/format.h>

#include "base/crypto.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/http_status.hpp"
#include "base/json_document.hpp"
#include "base/log.hpp"
#include "portcullis/text.hpp"
#include "sources/http/url.hpp"
#include "sources/kube/exec_plugin.hpp"
#include "sources/kube/pager.hpp"

namespace portcullis {

using namespace std::chrono_literals;

ApiServer::ApiServer(ApiAccess access) : access_(std::move(access)), base_url_(access_.server) {
  const auto url = Url::parse(base_url_);
  if (!url) {
    throw InputError(
        fmt::format("the API server's address \"{}\" is not a URL", printable(base_url_)));
  }
  if (base_url_.ends_with('/')) {
    base_url_.pop_back();
  }
  if (!access_.tls_server_name.empty()) {
    const std::size_t path =
        base_url_.find('/', url->scheme.size() + std::string_view("://").size());
    connect_to_ = "::" + url->authority();
    base_url_ = fmt::format("{}://{}:{}{}", url->scheme, access_.tls_server_name, url->port,
                            base_url_.substr(std::min(path, base_url_.size())));
  }
}

void ApiServer::refresh() {
  // A projected token is replaced long before it expires, so a look each minute is in time.
  Clock::duration lifetime = 1min;
  const auto reread = [](const std::string& file, std::string& value) {
    if (!file.empty()) {
      value = trim(read_text(file).text);
    }
  };
  reread(access_.token_file, access_.token);
  reread(access_.certificate_file, access_.tls.certificate);
  reread(access_.key_file, access_.tls.key);
  if (access_.exec) {
    const JsonDocument credential(run_plugin(*access_.exec));
    const Json status = credential.root()["status"];
    access_.token = status["token"].text();
    if (status["clientKeyData"]) {
      access_.tls.certificate = status["clientCertificateData"].text();
      access_.tls.key = status["clientKeyData"].text();
    }
    const auto expiry = parse_time(std::string(status["expirationTimestamp"].text()));
    lifetime =
        std::clamp<std::chrono::seconds>(expiry ? (*expiry - wall_now()) * 9 / 10 : 1h, 1s, 1h);
  }
  refreshed_ = Clock::now();
  refresh_due_ = refreshed_ + lifetime;
}

HttpRequest ApiServer::request(const std::string& path) {
  const std::scoped_lock lock(mutex_);
  if (Clock::now() >= refresh_due_) {
    try {
      refresh();
    } catch (const InputError& error) {
      if (refreshed_ == Deadline()) {
        throw NetworkError(fmt::format("no credentials: {}", error.what()));
      }
      // They are refreshed early, so the last ones may well still work.
      log::write(log::Level::Warn, "credentials failed", {{"error", error.what()}});
      refreshed_ = Clock::now();
      refresh_due_ = refreshed_ + 10s;
    }
  }
  HttpRequest request{.url = base_url_ + path,
                      .headers = access_.impersonation_headers,
                      .tls = access_.tls,
                      .proxy = access_.proxy,
                      .connect_to = connect_to_};
  // As in kubectl, a token never travels in the clear.
  if (!access_.token.empty() && base_url_.starts_with("https:")) {
    request.headers.push_back("Authorization: Bearer " + access_.token);
  }
  return request;
}

void ApiServer::refresh_soon() {
  const std::scoped_lock lock(mutex_);
  refresh_due_ = std::min(refresh_due_, refreshed_ + 1s);
}

std::string ApiReply::problem() const {
  constexpr std::size_t longest = 512;
  try {
    return fmt::format("HTTP {}: {}", status,
                       printable(JsonDocument(body).root()["message"].text(), longest));
  } catch (const InputError&) {
    return fmt::format("HTTP {}", status);
  }
}

std::string api_path(const ObjectRef& object) {
  const KindInfo& kind = info(object.kind);
  return fmt::format("/apis/{}/{}{}{}/{}{}{}", kind.group, kind.version,
                     object.ns.empty() ? "" : "/namespaces/", path_segment(object.ns),
                     kind.resource, object.name.empty() ? "" : "/", path_segment(object.name));
}

int ApiClient::start(const ApiCall& call) {
  HttpRequest request = server_.request(call.path);
  request.method = call.method;
  request.body = call.body;
  request.deadline = Clock::now() + call.timeout;
  request.headers.push_back("Accept: " + call.accept);
  if (!call.body.empty()) {
    request.headers.push_back("Content-Type: " + call.content_type);
  }
  if (!call.etag.empty()) {
    request.headers.push_back("If-None-Match: " + call.etag);
  }
  const int status = http_.send(request);
  if (status == http_status::unauthorized) {
    server_.refresh_soon();
  }
  return status;
}

ApiReply ApiClient::call(const ApiCall& call) {
  const Deadline deadline = Clock::now() + call.timeout;
  for (bool first = true;; first = false) {
    const int status = start(call);
    ApiReply reply{status, http_.read_all(max_api_reply_bytes)};
    if (status == http_status::unauthorized && first) {
      continue;
    }
    const auto wait = std::max(http_.retry_after().value_or(0s), 1s);
    if (status != http_status::too_many_requests || Clock::now() + wait >= deadline ||
        !sleep_for(stop_, wait)) {
      return reply;
    }
  }
}

ApiReply ApiClient::next_page(ApiCall page, Pager& pager) {
  for (const std::string collection = page.path;;) {
    page.path = collection + "?" + pager.query();
    try {
      return call(page);
    } catch (const ResponseTooLarge&) {
      if (!pager.shrink()) {
        throw;
      }
    }
  }
}

bool ApiClient::list(const ApiCall& collection, const std::function<void(Json)>& visit) {
  Pager pager;
  do {
    const ApiReply reply = next_page(collection, pager);
    if (reply.status == http_status::not_found) {
      return false;
    }
    if (reply.status != http_status::ok) {
      throw NetworkError(fmt::format("listing {}: {}", collection.path, reply.problem()));
    }
    const JsonDocument page(reply.body);
    std::ranges::for_each(page.root()["items"].items(), visit);
    pager.advance(page.root().at("metadata.continue").text());
  } while (!pager.between_lists());
  return true;
}

}  // namespace portcullis
