#pragma once

#include <memory>
#include <optional>
#include <variant>

#include "admission/corrections.hpp"
#include "admission/evaluation.hpp"
#include "admission/leadership.hpp"
#include "admission/pending_writes.hpp"

namespace portcullis {

/// One review on its way to a verdict. It does no I/O and reads no clock: `resume` says what to do
/// next, and its driver does that and calls it again. To cancel it, destroy it.
class Admission {
 public:
  /// What it looks at, afresh each time that it is resumed. None of these waits.
  class Environment {
   public:
    virtual ~Environment() = default;

    [[nodiscard]] virtual std::shared_ptr<const Snapshot> snapshot() const = 0;
    /// Null if the snapshot cannot go stale, as with files.
    [[nodiscard]] virtual PendingWrites* pending_writes() const = 0;
    [[nodiscard]] virtual std::shared_ptr<const Leadership> leadership() const = 0;
    [[nodiscard]] virtual ImageSource& images() const = 0;
  };

  struct Options {
    Stage stage = Stage::Validate;
    Clock::time_point received{};
    Deadline deadline{};
    /// Another replica has passed it on, so it is not passed on again.
    bool relayed = false;
  };

  /// The verdict is ready.
  struct Respond {};
  /// This replica was passed the review, but knows that another holds the Lease.
  struct Decline {};
  /// Pass the review to the holder. Its answer ends the review; otherwise call `on_relay_failed`.
  struct Relay {
    std::shared_ptr<const Leadership> to;
  };
  /// Put these to the API server, and call `on_answers` if they come by the deadline.
  struct Ask {
    Questions questions;
  };
  /// Look the image up, and call `on_image` if it comes by the deadline.
  struct FetchImage {
    ImageQuery query;
  };
  /// Resume at this time. If `catch_up_to` is set, have the cache shown to be current as of then.
  struct Sleep {
    Deadline until;
    std::optional<Clock::time_point> catch_up_to{};
  };
  /// From now on, resume it only on a thread that may work for long.
  struct Offload {};
  using Step = std::variant<Respond, Decline, Relay, Ask, FetchImage, Sleep, Offload>;

  /// The review, the engine and the environment must outlive it.
  Admission(const Review& review, const Engine& engine, const Environment& environment,
            const Options& options);

  Step resume(Clock::time_point now);

  void on_answers(Answers answers);
  void on_image(std::shared_ptr<const ImageFacts> facts);
  /// `hung` if the holder took the call and said nothing, so that another would waste the time
  /// left.
  void on_relay_failed(Clock::time_point now, bool hung);
  /// Ends it without judging, as when there is no room for it to wait.
  Step give_up(Cause cause, std::string reason);

  [[nodiscard]] Deadline deadline() const { return deadline_; }
  /// After Respond.
  [[nodiscard]] const Verdict& verdict() const { return verdict_; }
  /// The holder could not be reached, so the write was judged outside the one order.
  [[nodiscard]] bool decided_alone() const { return decided_alone_; }

 private:
  class Attempt;

  std::optional<Step> await_turn(Clock::time_point now);
  std::optional<Step> await_cache(Clock::time_point now, const Snapshot& snapshot,
                                  Clock::time_point as_of);
  Step judge(Clock::time_point now);
  std::optional<Step> confirm(Clock::time_point now, Attempt& attempt);
  std::optional<Step> ask(Clock::time_point now, Questions questions, const Snapshot& snapshot);
  Step resolve_conflict(Clock::time_point now, Verdict conflict, Questions reads,
                        const Snapshot& snapshot);
  Step wait(Clock::time_point now, Cause cause, std::string_view reason,
            std::optional<Clock::time_point> catch_up_to = {});
  Step respond();
  /// Whether it is admitted, rather than refused, if it cannot be judged.
  [[nodiscard]] bool passes_unjudged() const;

  const Review& review_;
  const Engine& engine_;
  const Environment& environment_;
  Options options_;
  Deadline deadline_;
  /// Null unless the review is of RBAC in a live cluster.
  PendingWrites* pending_;
  bool is_enforced_;
  /// If admitted it may be stored, so it must be judged in order with the others.
  bool is_ordered_;

  mutable std::optional<bool> passes_unjudged_;

  /// At first about a millisecond: what a policy may take before the review has to make way.
  std::uint64_t steps_ = 1'000'000;
  Clock::duration pause_;
  Learnt learnt_;
  Questions asked_;
  Corrections corrections_;
  std::shared_ptr<const Discovery> discovery_;
  struct Unanswered {
    /// What will have been asked, and the cache as it was when this was.
    Questions asked;
    Snapshot cache;
  };
  std::optional<Unanswered> unanswered_;
  std::size_t uncached_reads_ = 0;
  bool leaves_escalation_ = false;
  /// Set from a FetchImage until its answer.
  std::optional<ImageQuery> awaited_image_;
  std::optional<Clock::time_point> conflict_since_;

  struct FailedRelay {
    Clock::time_point at;
    bool hung;
  };
  std::string relayed_to_;
  std::optional<FailedRelay> failed_relay_;
  bool decided_alone_ = false;

  /// So far, until Respond.
  Verdict verdict_;
};

}  // namespace portcullis
