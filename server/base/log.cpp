#include "base/log.hpp"

#include <sched.h>

#include <array>
#include <atomic>
#include <cstdio>

#include "base/time.hpp"
#include "base/worker_pool.hpp"
#include "portcullis/text.hpp"

namespace portcullis::log {
namespace {

constexpr std::size_t most_queued_bytes = std::size_t{2} * 1024 * 1024;
constexpr std::size_t longest_field = 2048;
/// Under load, waking the writer for each line would cost more than making the line.
constexpr std::chrono::milliseconds pause_after_writing{2};

/// Lines that arrive while others are being written go out together, in one system call.
class Writer {
 public:
  Writer() {
    // A batch thread does not preempt the one that wakes it, which would cost more than the review.
    thread_->submit("", [] {
      const sched_param no_priority{};
      sched_setscheduler(0, SCHED_BATCH, &no_priority);
    });
  }
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;
  ~Writer() {
    thread_.reset();
    flush();
  }

  void add(std::string_view line) {
    const std::scoped_lock lock(mutex_);
    if (queued_.size() > most_queued_bytes) {
      ++dropped_;
      return;
    }
    if (queued_.empty()) {
      thread_->submit("", [this] {
        flush();
        std::this_thread::sleep_for(pause_after_writing);
      });
    }
    queued_ += line;
  }

  [[nodiscard]] std::size_t dropped() const { return dropped_; }

 private:
  void flush() {
    std::unique_lock lock(mutex_);
    const std::string lines = std::exchange(queued_, {});
    lock.unlock();
    static_cast<void>(std::fwrite(lines.data(), 1, lines.size(), stderr));
  }

  std::mutex mutex_;
  std::string queued_;
  std::atomic<std::size_t> dropped_ = 0;
  std::unique_ptr<WorkerPool> thread_ = std::make_unique<WorkerPool>(1);
};

std::unique_ptr<Writer> writer;

}  // namespace

Session::Session() { writer = std::make_unique<Writer>(); }

Session::~Session() { writer.reset(); }

void write(Level level, std::string_view event, std::initializer_list<Field> fields) {
  static constexpr std::array<std::string_view, 3> level_names{"info", "warn", "error"};
  if (!writer) {
    return;
  }
  std::string line;
  line.reserve(longest_field / 2);
  const auto add = [&](std::string_view key, std::string_view value) {
    append_quoted(line += line.empty() ? '{' : ',', key);
    append_quoted(line += ':', value);
  };
  add("time", format_time(wall_now()));
  add("level", level_names.at(static_cast<std::size_t>(level)));
  add("event", event);
  for (const auto& [key, value] : fields) {
    add(key, printable(value, longest_field));
  }
  writer->add(line += "}\n");
}

std::size_t dropped_lines() { return writer ? writer->dropped() : 0; }

}  // namespace portcullis::log
