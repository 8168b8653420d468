#include "admission/admission.hpp"

#include "rbac/pending_views.hpp"
#include "rbac/versions.hpp"

namespace portcullis {
namespace {

using namespace std::chrono_literals;
using Holder = Leadership::Holder;

constexpr Clock::duration first_pause = 2ms;
constexpr Clock::duration longest_pause = 100ms;
/// For a review that nothing would refuse, or that conflicts with a write which may never come.
constexpr Clock::duration short_patience = 1s;
constexpr Clock::duration conflict_patience = 2s;
/// The time that replicas get to settle who holds the Lease, before one decides alone.
constexpr Clock::duration election_grace = 1s;
constexpr Clock::duration relay_interval = 250ms;

constexpr std::size_t most_uncached_reads = 4;

constexpr std::string_view not_confirmed = "the API server did not confirm it in time";

bool is_enforced(const Review& review, const Engine& engine) {
  return std::ranges::any_of(engine.policies(), [&](const ActivePolicy& policy) {
    return policy.mode == Mode::Enforce && policy.reads(review);
  });
}

bool holds(const Rbac& rbac, const User& user, const Rule& rule) {
  return contains(user.groups, "system:masters") ||
         stored_permissions(holdings(rbac, user, "")).covers(rule);
}

bool may_list_bindings(const Rbac& rbac, const User& user) {
  static constexpr std::string_view list = "list";
  return holds(rbac, user,
               {.api_groups = {&rbac_group, 1},
                .resources = {&info(Kind::ClusterRoleBinding).resource, 1},
                .verbs = {&list, 1}});
}

/// If Portcullis has lost its own rights, someone must be able to give them back. An administrator,
/// who could remove it altogether, is then judged by the cache as it last was.
bool may_restore_rights(const Snapshot& snapshot, const Review& review) {
  return snapshot.freshness.forbidden &&
         holds(snapshot.rbac, *review.user, full_authority().front());
}

std::set<ObjectName> uncached_among(std::set<ObjectName> names, const Snapshot& snapshot) {
  std::erase_if(names,
                [&](const ObjectName& name) { return !snapshot.uncached.contains(name.ref()); });
  return names;
}

/// The denials that only Portcullis would make. The API server orders its own check by itself.
Verdict own_denials(Verdict verdict) {
  std::erase_if(verdict.decisions, [](const Decision& decision) {
    return decision.action != Action::Deny || decision.finding.api_server_status != 0;
  });
  return verdict;
}

}  // namespace

/// One try at judging, against the cluster and the pending writes as they are at one moment.
class Admission::Attempt {
 public:
  explicit Attempt(const Admission& admission) : admission_(admission) {
    if (admission.pending_ != nullptr) {
      turn.emplace(*admission.pending_, admission.review_, admission.is_ordered_);
    }
    cached = admission.environment_.snapshot();
    if (admission.is_ordered_ && admission.review_.old) {
      // An update that the cache has passed already will never be stored, or seen again.
      const StoredObject current = cached->rbac.find(admission.review_.target);
      const Metadata& old = meta_of(admission.review_.old);
      is_overtaken_ = current && current.meta().incarnation == old.incarnation &&
                      !old.resource_version.empty() && is_later(current.meta(), old);
    }
    if (!admission.corrections_.empty() || admission.discovery_) {
      Snapshot& corrected = corrected_.emplace(*cached);
      admission.corrections_.apply_to(corrected);
      corrected.discovery = admission.discovery_ ? admission.discovery_ : corrected.discovery;
    }
    // What an uncached object grants is as uncertain as a pending write.
    if (turn && !snapshot().uncached.empty()) {
      with_uncached_ = turn->earlier();
      with_uncached_.insert(with_uncached_.begin(), snapshot().uncached);
    }
  }

  void admit(Clock::time_point now) {
    if (turn && !is_overtaken_) {
      turn->admit(now);
    }
  }

  [[nodiscard]] const Snapshot& snapshot() const { return corrected_ ? *corrected_ : *cached; }

  [[nodiscard]] PendingVersions pending() const {
    return turn && with_uncached_.empty() ? turn->earlier() : with_uncached_;
  }

  /// Evaluates as if no pending write were stored, which is nearly always all that it takes.
  void evaluate_stored() {
    const Rbac& rbac = snapshot().rbac;
    if (pending().empty()) {
      stored = evaluate_with(rbac, rbac);
      return;
    }
    const RbacAtMost most(rbac, pending());
    stored = evaluate_with(rbac, most);
    if (!most.met().empty() && !stored.needs_more_work) {
      for (const ObjectRef& object : most.met()) {
        met.emplace(object);
      }
      at_most = std::exchange(stored, evaluate_with(rbac, rbac));
    }
  }

  [[nodiscard]] Evaluation evaluate_at_least() const {
    const RbacAtLeast least(snapshot().rbac, pending());
    return evaluate_with(least, least);
  }

  /// A binding's role may have been stored unseen just before it, and must not slip past.
  [[nodiscard]] bool rests_on_unknown_role() const {
    const Binding* const binding = admission_.review_.object.binding;
    const auto has_it = [&](const RbacStore& store) { return store.contains(binding->role); };
    if (binding == nullptr || has_it(snapshot().rbac) || std::ranges::any_of(pending(), has_it)) {
      return false;
    }
    const Role worst{.meta = {binding->role.ns, binding->role.name}, .rules = full_authority()};
    const RbacWith assumed(snapshot().rbac, binding->role, {.role = &worst});
    Evaluation evaluation = evaluate_with(snapshot().rbac, assumed);
    return evaluation.needs_more_work || !own_denials(std::move(evaluation.verdict)).allowed();
  }

  std::optional<PendingWrites::Turn> turn;
  std::shared_ptr<const Snapshot> cached;
  Evaluation stored;
  /// The objects with pending writes that the policies came across, and the evaluation with those.
  std::set<ObjectName> met;
  std::optional<Evaluation> at_most;

 private:
  [[nodiscard]] Evaluation evaluate_with(const Rbac& before, const Rbac& after) const {
    return evaluate(admission_.review_, {.engine = admission_.engine_,
                                         .snapshot = snapshot(),
                                         .images = admission_.environment_.images(),
                                         .learnt = admission_.learnt_,
                                         .before = before,
                                         .after = after,
                                         .installed = after,
                                         .stage = admission_.options_.stage,
                                         .confirmable = admission_.pending_ != nullptr,
                                         .leaves_escalation = admission_.leaves_escalation_,
                                         .steps = admission_.steps_});
  }

  const Admission& admission_;
  std::optional<Snapshot> corrected_;
  PendingWrites::Versions with_uncached_;
  bool is_overtaken_ = false;
};

Admission::Admission(const Review& review, const Engine& engine, const Environment& environment,
                     const Options& options)
    : review_(review),
      engine_(engine),
      environment_(environment),
      options_(options),
      deadline_(options.deadline),
      pending_(rbac_kinds.has(review.target.kind) ? environment.pending_writes() : nullptr),
      is_enforced_(is_enforced(review, engine)),
      is_ordered_(pending_ != nullptr && is_enforced_ && options.stage == Stage::Validate &&
                  review.object && !review.dry_run),
      pause_(first_pause) {
  if (pending_ != nullptr && !is_enforced_) {
    deadline_ = std::min(deadline_, options.received + short_patience);
  }
}

Admission::Step Admission::resume(Clock::time_point now) {
  unanswered_.reset();
  if (awaited_image_) {
    // The policy has been told so already, and its findings say what follows.
    verdict_.unjudged = {Cause::TimedOut, "the registry did not answer in time"};
    return respond();
  }
  verdict_ = {};
  if (auto step = await_turn(now)) {
    return *std::move(step);
  }
  return judge(now);
}

/// Finds who decides, and if that is this replica, waits until its cache can be trusted.
std::optional<Admission::Step> Admission::await_turn(Clock::time_point now) {
  if (environment_.pending_writes() == nullptr) {
    return std::nullopt;
  }
  const auto snapshot = environment_.snapshot();
  if (!snapshot->freshness.synced) {
    constexpr std::string_view reason = "the cluster's RBAC has not been read yet";
    return passes_unjudged() ? give_up(Cause::NotReady, std::string(reason))
                             : wait(now, Cause::NotReady, reason);
  }
  if (!is_ordered_) {
    return std::nullopt;
  }
  const auto leadership = environment_.leadership();
  decided_alone_ = leadership->holder != Holder::Self || now > leadership->valid_until;
  if (!decided_alone_) {
    return await_cache(now, *snapshot, leadership->since);
  }
  Clock::time_point alone_from =
      (leadership->holder == Holder::Self ? leadership->valid_until : leadership->since) +
      election_grace;
  if (leadership->holder == Holder::Other) {
    if (options_.relayed) {
      return Decline{};
    }
    if (std::exchange(relayed_to_, leadership->address) != leadership->address || !failed_relay_ ||
        (!failed_relay_->hung && now >= failed_relay_->at + relay_interval)) {
      return Relay{leadership};
    }
    alone_from = std::min(leadership->unreachable_since, failed_relay_->at);
  }
  // After an outage of the API server, the Lease comes back a moment later than the watches.
  return await_cache(now, *snapshot,
                     std::max(alone_from, snapshot->freshness.regained + election_grace));
}

std::optional<Admission::Step> Admission::await_cache(Clock::time_point now,
                                                      const Snapshot& snapshot,
                                                      Clock::time_point as_of) {
  const Freshness& freshness = snapshot.freshness;
  if ((!freshness.interrupted && freshness.as_of >= as_of) || passes_unjudged() ||
      may_restore_rights(snapshot, review_)) {
    return std::nullopt;
  }
  return wait(
      now, Cause::NotReady, "Portcullis is catching up with the cluster's RBAC",
      now >= as_of || freshness.interrupted ? std::optional(std::min(as_of, now)) : std::nullopt);
}

Admission::Step Admission::judge(Clock::time_point now) {
  Attempt attempt(*this);
  if (attempt.turn && attempt.turn->found_no_room() && !passes_unjudged()) {
    return wait(now, Cause::Overloaded, "too many of this requester's writes are pending", now);
  }
  attempt.evaluate_stored();
  std::optional<Evaluation> at_least;
  if (attempt.at_most && is_ordered_ && attempt.stored.verdict.allowed()) {
    at_least = attempt.evaluate_at_least();
  }
  if (attempt.stored.needs_more_work || (at_least && at_least->needs_more_work)) {
    steps_ = work_budget;
    return Offload{};
  }
  verdict_ = std::move(attempt.stored.verdict);
  if (attempt.stored.awaited_image) {
    awaited_image_ = attempt.stored.awaited_image;
    return FetchImage{*awaited_image_};
  }
  if (pending_ == nullptr) {
    return respond();
  }

  if (auto step = confirm(now, attempt)) {
    return *std::move(step);
  }
  if (at_least && attempt.at_most) {
    for (Evaluation* const bound : {&*attempt.at_most, &*at_least}) {
      if (Verdict conflict = own_denials(std::move(bound->verdict)); !conflict.allowed()) {
        // A finding about what is absent has no witnesses, so any pending write may be its cause.
        Questions reads{.reads =
                            bound->questions.reads.empty() ? attempt.met : bound->questions.reads};
        return resolve_conflict(now, std::move(conflict), std::move(reads), *attempt.cached);
      }
    }
  }
  if (verdict_.allowed()) {
    attempt.admit(now);
  }
  if (leaves_escalation_ && !verdict_.unjudged) {
    verdict_.unjudged = {Cause::Unconfirmed, std::string(not_confirmed)};
  }
  return respond();
}

/// Empty once all that the verdict so far rests on has been confirmed.
std::optional<Admission::Step> Admission::confirm(Clock::time_point now, Attempt& attempt) {
  Questions questions = std::move(attempt.stored.questions);
  const auto open = std::ranges::count_if(verdict_.decisions, needs_confirming);
  if (open != 0 && !is_ordered_ && !options_.relayed && relayed_to_.empty()) {
    // Only the holder knows of every pending write that could lift the denial.
    if (auto leadership = environment_.leadership(); leadership->holder == Holder::Other) {
      relayed_to_ = leadership->address;
      return Relay{std::move(leadership)};
    }
  }
  if (attempt.at_most &&
      std::ranges::count_if(attempt.at_most->verdict.decisions, needs_confirming) < open) {
    questions.reads.insert(attempt.met.begin(), attempt.met.end());
  }
  // With more of them, the write must be sound whatever they grant.
  if (auto uncached = uncached_among(attempt.met, attempt.snapshot());
      uncached_reads_ + uncached.size() <= most_uncached_reads) {
    questions.reads.merge(uncached);
  }
  if (attempt.rests_on_unknown_role() && !passes_unjudged()) {
    questions.reads.emplace(review_.object.binding->role);
  }
  return ask(now, std::move(questions), *attempt.cached);
}

/// Empty if there is nothing left to ask.
std::optional<Admission::Step> Admission::ask(Clock::time_point now, Questions questions,
                                              const Snapshot& snapshot) {
  Questions asked = asked_;
  questions.keep_unasked(asked);
  if (questions.empty() || may_restore_rights(snapshot, review_)) {
    return std::nullopt;
  }
  const std::size_t uncached = uncached_reads_ + uncached_among(questions.reads, snapshot).size();
  if (now >= deadline_ || uncached > most_uncached_reads) {
    // What is left may need no answer, once the escalation check is left to the API server.
    if (!std::exchange(leaves_escalation_, true)) {
      return Sleep{now};
    }
    return uncached > most_uncached_reads
               ? give_up(Cause::Overloaded,
                         "it rests on too many objects that are too large to cache")
               : give_up(Cause::Unconfirmed, std::string(not_confirmed));
  }
  uncached_reads_ = uncached;
  unanswered_.emplace(Unanswered{std::move(asked), snapshot});
  return Ask{std::move(questions)};
}

/// The write is sound by itself, but not with some that are pending. It waits to learn whether
/// those were stored: from the watch, or sooner by reading them.
Admission::Step Admission::resolve_conflict(Clock::time_point now, Verdict conflict,
                                            Questions reads, const Snapshot& snapshot) {
  const Clock::duration waited = now - conflict_since_.value_or(now);
  conflict_since_ = now - waited;
  if (waited >= conflict_patience || now >= deadline_) {
    verdict_ = std::move(conflict);
    return give_up(Cause::Conflict, "it conflicts with a write that may not have been stored yet");
  }
  // The other write is stored within moments, or else most likely never.
  if (pause_ > 4 * first_pause) {
    if (auto step = ask(now, std::move(reads), snapshot)) {
      verdict_ = std::move(conflict);
      return *std::move(step);
    }
  }
  // Catching up replaces a silent watch, and lets a write that was never stored expire.
  return wait(now, Cause::Conflict, "",
              waited > conflict_patience / 4 ? conflict_since_ : std::nullopt);
}

Admission::Step Admission::wait(Clock::time_point now, Cause cause, std::string_view reason,
                                std::optional<Clock::time_point> catch_up_to) {
  if (now >= deadline_) {
    return give_up(cause, std::string(reason));
  }
  const Clock::duration pause = std::exchange(pause_, std::min(2 * pause_, longest_pause));
  return Sleep{std::min(now + pause, deadline_), catch_up_to};
}

void Admission::on_answers(Answers answers) {
  if (auto unanswered = std::exchange(unanswered_, std::nullopt)) {
    asked_ = std::move(unanswered->asked);
    for (const Answers::Read& read : answers.reads) {
      corrections_.add(read, unanswered->cache);
    }
  }
  learnt_.allowed_access_reviews.merge(answers.allowed_access_reviews);
  discovery_ = answers.discovery ? answers.discovery : discovery_;
}

void Admission::on_image(std::shared_ptr<const ImageFacts> facts) {
  if (const auto query = std::exchange(awaited_image_, std::nullopt)) {
    learnt_.images.emplace(*query, std::move(facts));
  }
}

void Admission::on_relay_failed(Clock::time_point now, bool hung) { failed_relay_ = {now, hung}; }

bool Admission::passes_unjudged() const {
  if (passes_unjudged_) {
    return *passes_unjudged_;
  }
  const auto snapshot = environment_.snapshot();
  return passes_unjudged_.emplace(
      !is_enforced_ || options_.stage == Stage::Preflight ||
      review_.target.kind == Kind::CustomResourceDefinition || gives_nothing(review_) ||
      is_control_plane(review_, {engine_.platforms(), *snapshot->discovery, snapshot->live}));
}

Admission::Step Admission::give_up(Cause cause, std::string reason) {
  const bool refuses = !passes_unjudged();
  std::erase_if(verdict_.decisions, [](const Decision& decision) {
    return needs_confirming(decision) && decision.finding.api_server_status != 0;
  });
  for (Decision& decision : verdict_.decisions) {
    if (needs_confirming(decision)) {
      decision.finding.transient = true;
      decision.action = refuses ? Action::Deny : Action::Warn;
    }
  }
  verdict_.unjudged = {cause, std::move(reason), refuses};
  return respond();
}

Admission::Step Admission::respond() {
  const auto has_detail = [](const Decision& each) {
    return !each.finding.privileged_detail.empty();
  };
  if (std::ranges::any_of(verdict_.decisions, has_detail)) {
    verdict_.requester_may_see_detail =
        may_list_bindings(environment_.snapshot()->rbac, *review_.user);
  }
  return Respond{};
}

}  // namespace portcullis
