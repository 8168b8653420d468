#pragma once

#include <cstdint>
#include <string>

#include "base/time.hpp"

namespace portcullis {

/// Which replica puts writes in order, as this one sees it.
struct Leadership {
  enum class Holder : std::uint8_t { Self, Other, Nobody };

  Holder holder = Holder::Self;
  /// When that became so. Whoever decided before then may have admitted writes unseen.
  Clock::time_point since = Clock::time_point::min();
  /// When this replica's own hold runs out.
  Deadline valid_until = Deadline::max();

  /// For another holder: where it listens, a digest of its public key, and since when calls to it
  /// have failed.
  std::string address{};
  std::string key_digest{};
  Clock::time_point unreachable_since = Clock::time_point::max();
};

}  // namespace portcullis
