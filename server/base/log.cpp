#include "base/log.hpp"

#include <sched.h>
#include <spdlog/async.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <array>

#include "base/json_writer.hpp"
#include "base/time.hpp"
#include "portcullis/text.hpp"

namespace portcullis::log {
namespace {

constexpr std::size_t queued_lines = 1024;
constexpr std::size_t longest_field = 2048;

std::shared_ptr<spdlog::details::thread_pool> writer;
std::shared_ptr<spdlog::logger> logger;

}  // namespace

Session::Session() {
  writer = std::make_shared<spdlog::details::thread_pool>(queued_lines, 1, [] {
    // A batch thread does not preempt the one that wakes it, which would cost more than the review.
    const sched_param no_priority{};
    sched_setscheduler(0, SCHED_BATCH, &no_priority);
  });
  logger =
      std::make_shared<spdlog::async_logger>("", std::make_shared<spdlog::sinks::stderr_sink_st>(),
                                             writer, spdlog::async_overflow_policy::overrun_oldest);
  logger->set_pattern("%v");
}

Session::~Session() {
  writer.reset();  // First, as it writes what is still queued through the logger.
  logger.reset();
}

void write(Level level, std::string_view event, std::initializer_list<Field> fields) {
  static constexpr std::array<std::string_view, 3> level_names{"info", "warn", "error"};
  if (!logger) {
    return;
  }
  JsonValue line;
  line["time"] = format_time(wall_now());
  line["level"] = level_names.at(static_cast<std::size_t>(level));
  line["event"] = event;
  for (const auto& [key, value] : fields) {
    line[key] = printable(value, longest_field);
  }
  logger->info(std::string_view(serialize(line)));
}

std::size_t dropped_lines() { return writer ? writer->overrun_counter() : 0; }

}  // namespace portcullis::log
