#pragma once

#include <cstdint>
#include <mutex>
#include <optional>

#include "admission/sources.hpp"
#include "admission/verdict.hpp"

namespace portcullis {

/// `Preflight` gives only the refusals that the API server is about to make itself.
enum class Stage : std::uint8_t { Validate, Preflight };

/// The work that one policy may do on one review, in WorkBudget steps.
inline constexpr std::uint64_t work_budget = 100'000'000;

/// Runs the policies on reviews. The webhook, `check` and `audit` all come through here.
struct Evaluator {
  const Engine& engine;
  const Snapshot& snapshot;
  ImageSource& images;
  /// Null if the snapshot cannot go stale, as with files.
  Confirmer* confirmer = nullptr;
  /// For a bundle laid over the cluster: the RBAC beneath it. That was read moments ago, so only
  /// access reviews are then confirmed.
  const Rbac* beneath_bundle = nullptr;
  Stage stage = Stage::Validate;
  /// If set, costly reviews take turns on it, so that together they use one CPU and one budget's
  /// memory.
  std::timed_mutex* costly_turn = nullptr;

  /// Never waits or works for long, so it suits a serving thread. Empty if it would have to.
  [[nodiscard]] std::optional<Verdict> at_once(const Review& review) const;
  [[nodiscard]] Verdict by(Deadline deadline, const Review& review) const;

  /// Which preconditions hold.
  [[nodiscard]] EnumSet<Need> met_needs(bool has_requester) const;
  /// Lines naming links, contracts and the like that match nothing.
  [[nodiscard]] std::vector<std::string> unused_settings() const;
};

}  // namespace portcullis
