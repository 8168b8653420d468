#include "command_line/progress.hpp"

#include <unistd.h>

#include <cstdio>
#include <string>

namespace portcullis::cli {

using namespace std::chrono_literals;

Progress::Progress() : due_(isatty(STDERR_FILENO) == 1 ? Clock::now() + 1s : Deadline::max()) {}

Progress::~Progress() {
  if (shown_) {
    show("");
  }
}

void Progress::show(std::string_view line) {
  static_cast<void>(std::fputs(std::string("\r").append(line).append("\x1b[K").c_str(), stderr));
  shown_ = true;
  due_ = Clock::now() + 100ms;
}

}  // namespace portcullis::cli
