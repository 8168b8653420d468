#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "admission/leadership.hpp"

namespace portcullis {

/// The fields of a Lease that replicas go by.
struct LeaseRecord {
  /// Empty if there is no such Lease.
  std::string resource_version{};
  /// Where the holder listens; empty if the Lease has been released.
  std::string holder{};
  std::string key_digest{};
  std::int64_t transitions = 0;
};

/// Who holds a Lease, with no I/O. It goes by this process's own clock alone: a hold has lapsed
/// once the record has been seen not to change for the whole duration.
class Election {
 public:
  static constexpr std::chrono::seconds duration{8};
  /// The holder stops deciding well before anyone else may start.
  static constexpr std::chrono::seconds validity{6};

  Election(std::string address, Clock::time_point now);

  enum class Move : std::uint8_t { Follow, Claim, Release };

  /// Takes the record as it was just read, and says what to write over it. A replica that cannot
  /// judge does not claim, and soon releases, since every other would relay to it in vain.
  Move on_read(const LeaseRecord& record, Clock::time_point now, bool can_judge = true);
  /// A claim, begun at `started`, was stored.
  void on_claimed(Clock::time_point started, Clock::time_point now);
  /// It stops deciding, and never claims again. Returns whether it has a Lease to release.
  bool resign(Clock::time_point now);
  /// How a call to the holder at `address` went. Returns whether that is news.
  bool on_relay(const std::string& address, bool answered, Clock::time_point now);

  [[nodiscard]] const Leadership& leadership() const { return leadership_; }
  /// How long to leave before the next read.
  [[nodiscard]] Clock::duration pause(Clock::time_point now) const;

 private:
  void become(Leadership::Holder holder, Clock::time_point now);

  std::string address_;
  Leadership leadership_;
  std::string seen_version_;
  Clock::time_point seen_since_;
  Clock::time_point last_read_;
  /// The last read at which it could judge, or that followed an outage.
  Clock::time_point last_able_;
  bool resigned_ = false;
};

}  // namespace portcullis
