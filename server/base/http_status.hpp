#pragma once

namespace portcullis::http_status {

inline constexpr int processing = 102;
inline constexpr int ok = 200;
inline constexpr int created = 201;
inline constexpr int not_modified = 304;
inline constexpr int bad_request = 400;
inline constexpr int unauthorized = 401;
inline constexpr int forbidden = 403;
inline constexpr int not_found = 404;
inline constexpr int method_not_allowed = 405;
inline constexpr int conflict = 409;
inline constexpr int gone = 410;
inline constexpr int payload_too_large = 413;
inline constexpr int misdirected = 421;
inline constexpr int unprocessable = 422;
inline constexpr int too_many_requests = 429;
inline constexpr int headers_too_large = 431;
inline constexpr int internal_error = 500;
inline constexpr int unavailable = 503;

constexpr bool is_redirect(int status) { return status / 100 == 3; }
constexpr bool is_transient(int status) {
  return status == too_many_requests || status >= internal_error;
}

}  // namespace portcullis::http_status
