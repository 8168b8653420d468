#include "webhook/status_pages.hpp"

#include "portcullis/text.hpp"

namespace portcullis {

std::optional<Response> StatusPages::screen(std::string_view method, std::string_view target) {
  return page(method, target);
}

Response StatusPages::page(std::string_view method, std::string_view target) const {
  constexpr std::string_view text = "text/plain; charset=utf-8";
  if (method != "GET" && method != "HEAD") {
    return {http_status::method_not_allowed, "the method must be GET\n", text, "GET, HEAD"};
  }
  const std::string_view path = take_until(target, '?');
  if (path == "/metrics") {
    return {http_status::ok, sources_.metrics(), "text/plain; version=0.0.4; charset=utf-8"};
  }
  if (path == "/policies") {
    return {http_status::ok, sources_.policies()};
  }
  if (path == "/readyz") {
    if (const std::string_view reason = sources_.unready_reason(); !reason.empty()) {
      return {http_status::unavailable, std::string(reason) + "\n", text};
    }
  } else if (path != "/healthz") {
    return {http_status::not_found, "no such page; try /metrics, /healthz, /readyz or /policies\n",
            text};
  }
  return {http_status::ok, "ok\n", text};
}

}  // namespace portcullis
