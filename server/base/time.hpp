#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

namespace portcullis {

using Clock = std::chrono::steady_clock;
using Deadline = Clock::time_point;
using WallTime = std::chrono::sys_seconds;

inline WallTime wall_now() {
  return std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
}

inline double to_seconds(Clock::duration duration) {
  return std::chrono::duration<double>(duration).count();
}

/// Reads "2030-01-01" (midnight UTC) or an RFC 3339 time, such as "2030-01-01T12:00:00+02:00".
std::optional<WallTime> parse_time(const std::string& text);
/// "2030-01-01T12:00:00Z".
std::string format_time(WallTime time);

/// Reads a duration as Go writes it, such as "10s", "500ms" or "1m30s".
std::optional<Clock::duration> parse_duration(std::string_view text);

/// Returns false, early, if a stop is requested.
bool sleep_for(const std::stop_token& stop, Clock::duration duration);

}  // namespace portcullis
