#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/http_status.hpp"
#include "base/time.hpp"

namespace portcullis {

struct Request {
  std::string_view method;
  /// The path and the query.
  std::string_view target;
  const std::string& body;
  /// When its headers arrived.
  Clock::time_point received;
};

struct Response {
  int status = http_status::ok;
  std::string body{};
  std::string_view content_type = "application/json";
  /// The Allow header of a 405.
  std::string_view allow{};
};

/// A Kubernetes Status, which the API server and people both can read.
Response error_response(int status, std::string_view message);

/// What the server turns away before the Service sees it.
enum class Incident : std::uint8_t { BadHttp, TooLarge, Overloaded, Handshake, Timeout };

/// What a Server serves. Every method is called from many threads.
class Service {
 public:
  virtual ~Service() = default;

  /// A refusal that needs no body, so that none is read.
  virtual std::optional<Response> screen(std::string_view method, std::string_view target) = 0;
  /// Runs on a serving thread. Empty if the answer needs a wait or much work.
  virtual std::optional<Response> answer_at_once(const Request& request) = 0;
  /// Runs on a thread of its own, for a large body or after `answer_at_once` gave nothing.
  virtual Response answer(const Request& request) = 0;
  virtual void note(Incident /*incident*/) {}
};

}  // namespace portcullis
