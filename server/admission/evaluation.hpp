#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "admission/sources.hpp"
#include "admission/verdict.hpp"

namespace portcullis {

/// `Preflight` gives only the refusals that the API server is about to make itself.
enum class Stage : std::uint8_t { Validate, Preflight };

/// The work that one policy may do on one review, in WorkBudget steps.
inline constexpr std::uint64_t work_budget = 100'000'000;

/// What one review has been told so far.
struct Learnt {
  std::map<ImageQuery, std::shared_ptr<const ImageFacts>> images{};
  std::set<std::string> allowed_access_reviews{};
};

/// All that the policies are run on.
struct Premises {
  const Engine& engine;
  const Snapshot& snapshot;
  ImageSource& images;
  const Learnt& learnt;
  /// RBAC without the write and any that come with it; with those; and as the requester holds it.
  const Rbac& before;
  const Rbac& after;
  const Rbac& installed;
  Stage stage = Stage::Validate;
  /// There is an API server that could confirm a denial.
  bool confirmable = false;
  /// An escalation could not be confirmed, and is left to the API server's own check.
  bool leaves_escalation = false;
  /// With less than the whole budget, running out is no failure but a call for more.
  std::uint64_t steps = work_budget;
};

/// One pass of the policies over one review, and what is still open about it.
struct Evaluation {
  Verdict verdict{};
  /// It was cut short, and needs the whole work budget.
  bool needs_more_work = false;
  /// An image that a policy asked for, and that was reported to it as not having come in time.
  std::optional<ImageQuery> awaited_image{};
  /// What the findings that `needs_confirming` rest on.
  Questions questions{};
};

/// Runs the policies, and applies novelty, modes and exemptions. It does no I/O, and never throws.
Evaluation evaluate(const Review& review, const Premises& premises);

/// A denial, or a claim that the API server will refuse: neither may come from a stale cache.
bool needs_confirming(const Decision& decision);

/// A delete, a revocation, or a change of only finalizers or owners: what must always be possible.
bool gives_nothing(const Review& review);

/// The control plane and the platform's reconcilers are never judged.
bool is_control_plane(const Review& review, const ClusterPlatform& platform);

/// Which preconditions hold.
EnumSet<Need> needs_met(const Snapshot& snapshot, const ClusterPlatform& platform,
                        bool has_requester);

}  // namespace portcullis
