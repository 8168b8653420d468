#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <utility>

// One JSON object a line, on standard error.
namespace portcullis::log {

enum class Level : std::uint8_t { Info, Warn, Error };

using Field = std::pair<std::string_view, std::string_view>;

/// Lines are written only while one of these lives. A background thread writes them, so that a
/// reader who has stopped reading costs lines, and never a review or the shutdown.
class Session {
 public:
  Session();
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();
};

void write(Level level, std::string_view event, std::initializer_list<Field> fields = {});

std::size_t dropped_lines();

}  // namespace portcullis::log
