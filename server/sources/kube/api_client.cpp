#include "sources/kube/api_client.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/http_status.hpp"
#include "base/json_document.hpp"
#include "portcullis/text.hpp"
#include "sources/http/proxy.hpp"
#include "sources/http/url.hpp"
#include "sources/kube/pager.hpp"

namespace portcullis {
namespace {

using namespace std::chrono_literals;

/// The API server gives up on a request after this long, so a page that takes longer is lost.
constexpr Clock::duration longest_page = 1min;

HttpRequest common_request(const ApiAccess& access) {
  const auto url = Url::parse(access.server);
  if (!url) {
    throw InputError(
        fmt::format("the API server's address \"{}\" is not a URL", printable(access.server)));
  }
  HttpRequest request{.url = url->text, .headers = access.impersonation_headers, .tls = access.tls};
  if (!access.tls_server_name.empty()) {
    const std::size_t path =
        url->text.find('/', url->scheme.size() + std::string_view("://").size());
    request.connect_to = "::" + url->authority();
    request.url = fmt::format("{}://{}:{}{}", url->scheme, access.tls_server_name, url->port,
                              url->text.substr(path));
    // The name is for TLS alone; a gateway in front of the server may route by this header.
    request.headers.push_back("Host: " + (url->port == "443" ? url->host : url->authority()));
  }
  if (request.url.ends_with('/')) {
    request.url.pop_back();
  }
  const std::string proxy = access.proxy.empty() ? proxy_from_environment(*url) : access.proxy;
  request.only_by_proxy = !proxy.empty() && proxy != HttpRequest::no_proxy;
  request.proxy = request.only_by_proxy ? for_curl(proxy) : HttpRequest::no_proxy;
  return request;
}

}  // namespace

ApiServer::ApiServer(ApiAccess access)
    : common_(common_request(access)), credentials_(std::move(access.credentials)) {}

HttpRequest ApiServer::request(const std::string& path, Deadline deadline,
                               const std::stop_token& stop) {
  Credentials credentials = credentials_.get(deadline, stop);
  HttpRequest request = common_;
  request.url += path;
  request.deadline = deadline;
  request.tls.certificate = std::move(credentials.certificate);
  request.tls.key = std::move(credentials.key);
  if (!credentials.authorization.empty()) {
    request.headers.push_back("Authorization: " + credentials.authorization);
  }
  return request;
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

int ApiClient::start(const ApiCall& call) { return start(call, Clock::now() + call.timeout); }

int ApiClient::start(const ApiCall& call, Deadline deadline) {
  HttpRequest request = server_.request(call.path, deadline, stop_);
  request.method = call.method;
  request.body = call.body;
  request.headers.push_back("Accept: " + call.accept);
  if (!call.body.empty()) {
    request.headers.push_back("Content-Type: " + call.content_type);
  }
  if (!call.etag.empty()) {
    request.headers.push_back("If-None-Match: " + call.etag);
  }
  const int status = http_.send(request);
  if (status == http_status::unauthorized) {
    server_.credentials().rejected();
  }
  return status;
}

ApiReply ApiClient::call(const ApiCall& call) {
  return this->call(call, Clock::now() + call.timeout);
}

ApiReply ApiClient::call(const ApiCall& call, Deadline deadline) {
  for (bool first = true;; first = false) {
    const int status = start(call, deadline);
    ApiReply reply{status, http_.read_all(max_api_reply_bytes)};
    if (status == http_status::unauthorized && first) {
      server_.credentials().await_renewal(deadline, stop_);
      continue;
    }
    const auto wait = std::max(http_.retry_after().value_or(0s), 1s);
    if (status != http_status::too_many_requests || Clock::now() + wait >= deadline ||
        !sleep_for(stop_, wait)) {
      return reply;
    }
  }
}

ApiReply ApiClient::next_page(ApiCall page, Pager& pager, Deadline deadline) {
  for (const std::string collection = page.path;;) {
    page.path = collection + "?" + pager.query();
    try {
      return call(page, std::min(deadline, Clock::now() + longest_page));
    } catch (const ResponseTooLarge&) {
      if (!pager.shrink()) {
        throw;
      }
    }
  }
}

bool ApiClient::list(const ApiCall& collection, const std::function<void(Json)>& visit) {
  const Deadline deadline = Clock::now() + collection.timeout;
  Pager pager;
  do {
    const ApiReply reply = next_page(collection, pager, deadline);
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
