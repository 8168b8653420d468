#include "sources/kube/election.hpp"

#include <algorithm>
#include <utility>

namespace portcullis {

using namespace std::chrono_literals;
using Holder = Leadership::Holder;

Election::Election(std::string address, Clock::time_point now) : address_(std::move(address)) {
  become(Holder::Nobody, now);
}

void Election::become(Holder holder, Clock::time_point now) {
  leadership_ = {.holder = holder, .since = now};
}

Election::Move Election::on_read(const LeaseRecord& record, Clock::time_point now, bool can_judge) {
  constexpr auto patience = 3s;
  if (now - std::exchange(last_read_, now) > patience || can_judge) {
    last_able_ = now;
  }
  if (leadership_.holder == Holder::Self && now - last_able_ > patience) {
    become(Holder::Nobody, now);
  }
  if (std::exchange(seen_version_, record.resource_version) != record.resource_version) {
    seen_since_ = now;
  }
  if (!record.holder.empty() && record.holder != address_) {
    if (leadership_.address != record.holder) {
      become(Holder::Other, now);
    }
    leadership_.address = record.holder;
    leadership_.key_digest = record.key_digest;
  } else if (!record.resource_version.empty() &&
             (leadership_.holder == Holder::Other ||
              (leadership_.holder == Holder::Self && record.holder.empty()))) {
    become(Holder::Nobody, now);
  }
  // A holder does not know at once that its Lease was deleted, so that too must run out.
  const bool is_held = leadership_.holder == Holder::Other && now < seen_since_ + duration;
  if (!is_held && !resigned_ && (can_judge || leadership_.holder == Holder::Self)) {
    return Move::Claim;
  }
  return record.holder == address_ ? Move::Release : Move::Follow;
}

void Election::on_claimed(Clock::time_point started, Clock::time_point now) {
  if (resigned_) {
    return;
  }
  if (leadership_.holder != Holder::Self || now > leadership_.valid_until) {
    become(Holder::Self, now);
  }
  leadership_.valid_until = started + validity;
}

bool Election::resign(Clock::time_point now) {
  resigned_ = true;
  const bool held = leadership_.holder == Holder::Self;
  if (held) {
    become(Holder::Nobody, now);
  }
  return held;
}

bool Election::on_relay(const std::string& address, bool answered, Clock::time_point now) {
  const bool was_reachable = leadership_.unreachable_since == Clock::time_point::max();
  if (address != leadership_.address || answered == was_reachable) {
    return false;
  }
  leadership_.unreachable_since = answered ? Clock::time_point::max() : now;
  return true;
}

Clock::duration Election::pause(Clock::time_point now) const {
  constexpr auto hurried = 200ms;
  switch (leadership_.holder) {
    case Holder::Self:
      return std::max<Clock::duration>(leadership_.valid_until - validity + 2s - now, hurried);
    case Holder::Other:
      return leadership_.unreachable_since == Clock::time_point::max() ? 500ms : hurried;
    case Holder::Nobody:
      break;
  }
  return hurried;
}

}  // namespace portcullis
