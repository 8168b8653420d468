#include "base/log.hpp"

#include <sched.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <future>
#include <thread>

#include "base/time.hpp"
#include "portcullis/text.hpp"

namespace portcullis::log {
namespace {

constexpr std::size_t most_queued_bytes = std::size_t{2} * 1024 * 1024;
constexpr std::size_t longest_field = 2048;
/// Under load, waking the writer for each line would cost more than making the line.
constexpr std::chrono::milliseconds pause_after_writing{2};
constexpr std::chrono::seconds patience_at_exit{2};

/// Lines that arrive while others are being written go out together, in one system call.
class Queue {
 public:
  void add(std::string_view line) {
    const std::scoped_lock lock(mutex_);
    if (lines_.size() > most_queued_bytes) {
      ++dropped_;
      return;
    }
    if (lines_.empty()) {
      changed_.notify_one();
    }
    lines_ += line;
  }

  /// Returns once a stop is requested and every line is written.
  void write_until(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (changed_.wait(lock, stop, [this] { return !lines_.empty(); })) {
      const std::string batch = std::exchange(lines_, {});
      lock.unlock();
      write_out(batch);
      std::this_thread::sleep_for(pause_after_writing);
      lock.lock();
    }
  }

  [[nodiscard]] std::size_t dropped() const { return dropped_; }

 private:
  /// Not through stdio, whose lock the process would wait for as it exits.
  void write_out(std::string_view batch) {
    while (!batch.empty()) {
      const ssize_t written = ::write(STDERR_FILENO, batch.data(), batch.size());
      if (written > 0) {
        batch.remove_prefix(static_cast<std::size_t>(written));
      } else if (errno != EINTR) {
        dropped_ += static_cast<std::size_t>(std::ranges::count(batch, '\n'));
        return;
      }
    }
  }

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::string lines_;
  std::atomic<std::size_t> dropped_ = 0;
};

class Writer {
 public:
  Writer() {
    std::packaged_task task([queue = queue_](const std::stop_token& stop) {
      // A batch thread does not preempt the one that wakes it, which would cost more than a review.
      const sched_param no_priority{};
      sched_setscheduler(0, SCHED_BATCH, &no_priority);
      queue->write_until(stop);
    });
    finished_ = task.get_future();
    thread_ = std::jthread(std::move(task));
  }
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;
  ~Writer() {
    thread_.request_stop();
    if (finished_.wait_for(patience_at_exit) == std::future_status::timeout) {
      thread_.detach();
    }
  }

  [[nodiscard]] Queue& queue() { return *queue_; }

 private:
  /// Shared with the thread, which is left behind if the reader has stopped reading.
  std::shared_ptr<Queue> queue_ = std::make_shared<Queue>();
  std::future<void> finished_;
  std::jthread thread_;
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
  writer->queue().add(line += "}\n");
}

std::size_t dropped_lines() { return writer ? writer->queue().dropped() : 0; }

}  // namespace portcullis::log
