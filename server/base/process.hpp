#pragma once

#include <csignal>
#include <cstddef>

#include "base/time.hpp"

// What a long-running command asks of the operating system.
namespace portcullis {

/// Turns SIGTERM and SIGINT into values. Create it before any thread, so that all inherit its mask.
class Signals {
 public:
  Signals();

  /// The signal that arrived, or 0 if none did in time.
  [[nodiscard]] int wait_for(Clock::duration timeout) const;

 private:
  sigset_t set_{};
};

/// The CPUs that affinity and the container's quota allow.
unsigned usable_cpus();

/// Raises the limit on open files as far as allowed, and returns it.
std::size_t raise_descriptor_limit();

/// Has large buffers come straight from the kernel, so that they go back to it after a burst.
void tune_allocator();
void release_free_memory();

}  // namespace portcullis
