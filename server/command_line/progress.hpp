#pragma once

#include <string_view>

#include "base/time.hpp"

namespace portcullis::cli {

/// One line on a terminal, which appears once a job has taken a second and is gone after it.
class Progress {
 public:
  Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  /// Whether it is time to `show` a new line. Never, if standard error is not a terminal.
  [[nodiscard]] bool is_due() const { return Clock::now() >= due_; }
  void show(std::string_view line);

 private:
  Deadline due_;
  bool shown_ = false;
};

}  // namespace portcullis::cli
