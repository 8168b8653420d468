#include "base/time.hpp"

#include <date/date.h>
#include <fmt/chrono.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <sstream>

namespace portcullis {

std::optional<WallTime> parse_time(const std::string& text) {
  for (const char* format : {"%4Y-%m-%dT%H:%M:%SZ", "%4Y-%m-%dT%H:%M:%S%Ez", "%4Y-%m-%d"}) {
    std::istringstream stream(text);
    // Ticks this long hold every year, and a fraction of any length is read in full.
    date::sys_time<std::chrono::duration<long double, std::nano>> time;
    if (date::from_stream(stream, format, time) && stream.peek() == EOF) {
      return std::chrono::floor<std::chrono::seconds>(time);
    }
  }
  return std::nullopt;
}

std::string format_time(WallTime time) {
  return fmt::format("{:%Y-%m-%dT%H:%M:%SZ}", fmt::gmtime(time.time_since_epoch().count()));
}

std::optional<Clock::duration> parse_duration(std::string_view text) {
  using Unit = std::pair<std::string_view, double>;
  static constexpr std::array<Unit, 4> units{{{"ms", 0.001}, {"s", 1}, {"m", 60}, {"h", 3600}}};
  constexpr double longest_seconds = 100.0 * 365 * 24 * 3600;

  if (text.empty()) {
    return std::nullopt;
  }
  double seconds = 0;
  while (!text.empty()) {
    double amount = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), amount);
    text = {end, text.end()};
    const auto* unit =
        std::ranges::find_if(units, [&](const Unit& u) { return text.starts_with(u.first); });
    if (error != std::errc() || unit == units.end() || amount < 0) {
      return std::nullopt;
    }
    seconds += amount * unit->second;
    text.remove_prefix(unit->first.size());
  }
  if (seconds <= longest_seconds) {
    return std::chrono::round<Clock::duration>(std::chrono::duration<double>(seconds));
  }
  return std::nullopt;
}

bool sleep_for(const std::stop_token& stop, Clock::duration duration) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, duration, [] { return false; });
  return !stop.stop_requested();
}

}  // namespace portcullis
