#include "webhook/route.hpp"

#include <fmt/format.h>

namespace portcullis {

using namespace std::chrono_literals;

std::optional<Route> Route::of(std::string_view target) {
  Route route{.path = take_until(target, '?')};
  route.token = route.path;
  const bool is_absolute = take_until(route.token, '/').empty();
  const std::string_view endpoint = take_until(route.token, '/');
  if (!is_absolute || (endpoint != "validate" && endpoint != "preflight")) {
    return std::nullopt;
  }
  route.stage = endpoint == "validate" ? Stage::Validate : Stage::Preflight;
  Clock::duration timeout = 10s;
  while (!target.empty()) {
    std::string_view value = take_until(target, '&');
    const std::string_view name = take_until(value, '=');
    if (name == "timeout") {
      timeout = std::min<Clock::duration>(parse_duration(value).value_or(timeout), 30s);
    }
    route.relayed = route.relayed || name == "relayed";
  }
  route.time_to_answer = timeout - std::min<Clock::duration>(timeout / 4, 1s);
  return route;
}

std::string Route::relayed_target(std::string_view path, Clock::duration time) {
  return fmt::format("{}?timeout={}ms&relayed", path, std::max<Clock::duration>(time, 0s) / 1ms);
}

}  // namespace portcullis
