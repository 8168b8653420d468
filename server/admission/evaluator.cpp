#include "admission/evaluator.hpp"

#include <fmt/format.h>

#include <array>

#include "admission/inquiry.hpp"
#include "admission/novelty.hpp"

namespace portcullis {
namespace {

/// About a millisecond: what a review may take before it has to make way for others.
constexpr std::uint64_t quick_budget = 1'000'000;

bool is_control_plane(std::string_view user, const ClusterPlatform& platform) {
  static constexpr std::array<std::string_view, 3> users{
      "system:apiserver",
      "system:serviceaccount:kube-system:clusterrole-aggregation-controller",
      // The aggregation controller again, without --use-service-account-credentials.
      "system:kube-controller-manager",
  };
  return contains(users, user) || platform.is_reconciler(user);
}

EnumSet<Need> needs_met(const Snapshot& snapshot, const ClusterPlatform& platform, bool requester) {
  EnumSet<Need> met;
  if (requester) {
    met.add(Need::Requester);
  }
  if (snapshot.has_rbac) {
    met.add(Need::ClusterRbac);
  }
  if (platform.known()) {
    met.add(Need::Platform);
  }
  return met;
}

bool has_denial(const Findings& findings) {
  return std::ranges::find(findings, Severity::Deny, &Finding::severity) != findings.end();
}

/// Fetches only once it is given a deadline; until then it notes that it was asked to.
class ImageLookups final : public Images {
 public:
  explicit ImageLookups(ImageSource& source) : source_(&source) {}

  [[nodiscard]] std::shared_ptr<const ImageFacts> find(const ImageQuery& query) const override {
    if (auto facts = deadline ? source_->fetch(query, *deadline) : source_->cached(query)) {
      return facts;
    }
    missed = true;
    return std::make_shared<const ImageFacts>(ImageFacts{.failure = "it was not looked up"});
  }

  std::optional<Deadline> deadline;
  mutable bool missed = false;

 private:
  ImageSource* source_;
};

/// One review on its way through the policies. Without a deadline it gives up rather than wait.
class Hearing {
 public:
  Hearing(const Evaluator& judge, const Review& review, std::optional<Deadline> deadline)
      : judge_(judge),
        review_(review),
        deadline_(deadline),
        images_(judge.images),
        platform_(judge.engine.platforms(), *judge.snapshot.discovery, judge.snapshot.live) {}

  std::optional<Verdict> run() {
    if (review_.user != nullptr && is_control_plane(review_.user->name, platform_)) {
      return Verdict();
    }
    if (!find_bound_role()) {
      return std::nullopt;
    }
    const EnumSet<Need> met = needs_met(judge_.snapshot, platform_, review_.user != nullptr);
    for (const ActivePolicy& policy : judge_.engine.policies()) {
      const PolicyDefinition& definition = policy.definition;
      if (policy.mode != Mode::Off && definition.kinds.has(review_.target.kind) &&
          definition.operations.has(review_.operation) && met.has_all(definition.needs) &&
          (judge_.stage == Stage::Validate || definition.predicts_api_server) && !hear(policy)) {
        return std::nullopt;
      }
    }
    return std::move(verdict_);
  }

 private:
  [[nodiscard]] const Snapshot& snapshot() const {
    return confirmed_ ? confirmed_->snapshot : judge_.snapshot;
  }

  [[nodiscard]] bool may_be_stale() const {
    return judge_.confirmer != nullptr && rbac_kinds.has(review_.target.kind);
  }

  /// A role created just before its binding may not be in the cache, and must not slip past.
  bool find_bound_role() {
    const Binding* const binding = review_.object.binding;
    if (binding == nullptr || !may_be_stale() || snapshot().rbac.role(binding->role) != nullptr) {
      return true;
    }
    if (deadline_) {
      Questions role;
      Inquiry(snapshot().rbac, {}, role).rely_on(binding->role);
      // The binding must not wait long for a read that will most likely find nothing.
      ask(role, std::min(*deadline_, Clock::now() + std::chrono::milliseconds(500)));
    }
    return deadline_.has_value();
  }

  enum class Answer : std::uint8_t { NothingToAsk, Answered, TimedOut };

  Answer ask(Questions questions, Deadline deadline) {
    if (judge_.beneath_bundle != nullptr) {
      questions.reads.clear();
      questions.discovery = false;
    }
    Questions asked = asked_;
    keep_unasked(questions, asked);
    if (questions.empty()) {
      return Answer::NothingToAsk;
    }
    if (!confirmed_) {
      confirmed_.emplace(Confirmed{.snapshot = judge_.snapshot});
    }
    questions.asker = review_.user == nullptr ? "" : review_.user->name;
    if (!judge_.confirmer->confirm(questions, *confirmed_, deadline)) {
      return Answer::TimedOut;
    }
    asked_ = std::move(asked);
    platform_ = ClusterPlatform(judge_.engine.platforms(), *snapshot().discovery, snapshot().live);
    return Answer::Answered;
  }

  /// Runs one policy until its findings stand. False if that needs a wait and there is no deadline.
  bool hear(const ActivePolicy& policy) {
    for (;;) {
      Questions questions;
      std::optional<Findings> findings = evaluate_within_budget(policy, questions);
      if (!findings) {
        return false;
      }
      const bool missed_image = std::exchange(images_.missed, false);
      if (findings->empty() && !missed_image) {
        return true;
      }
      const Exemption* const exemption = find_exemption(policy, *findings);
      const bool denies =
          exemption == nullptr && policy.mode == Mode::Enforce && has_denial(*findings);
      const bool must_fetch = missed_image && exemption == nullptr;
      const bool must_confirm = denies && may_be_stale();
      if ((must_fetch || must_confirm) && !deadline_) {
        return false;
      }
      if (must_fetch) {
        images_.deadline = deadline_;
        continue;
      }
      const Answer answer = must_confirm ? ask(questions, *deadline_) : Answer::NothingToAsk;
      if (answer == Answer::TimedOut) {
        doubt(*findings);
      }
      if (answer != Answer::Answered) {
        rule(policy, *std::move(findings), exemption);
        return true;
      }
    }
  }

  std::optional<Findings> evaluate_within_budget(const ActivePolicy& policy, Questions& questions) {
    try {
      try {
        return evaluate(policy, quick_budget, questions);
      } catch (const WorkBudgetExceeded&) {
        if (!deadline_) {
          return std::nullopt;
        }
      }
      const auto turn = take_costly_turn();
      return evaluate(policy, work_budget, questions);
    } catch (const WorkBudgetExceeded&) {
      return failure(
          fmt::format("these rules take more than the work budget of {} million steps "
                      "to compare; split the role, or use wildcards",
                      work_budget / 1'000'000));
    } catch (const std::exception& error) {
      return failure(error.what());
    } catch (...) {
      return failure("unknown error");
    }
  }

  [[nodiscard]] std::unique_lock<std::timed_mutex> take_costly_turn() const {
    if (judge_.costly_turn == nullptr || !deadline_) {
      return {};
    }
    std::unique_lock turn(*judge_.costly_turn,
                          std::chrono::system_clock::now() + (*deadline_ - Clock::now()));
    if (!turn) {
      throw std::runtime_error("too many very large objects are under review; try again");
    }
    return turn;
  }

  Findings evaluate(const ActivePolicy& policy, std::uint64_t steps, Questions& questions) {
    static const std::set<std::string> none_allowed;
    const auto& allowed = confirmed_ ? confirmed_->allowed_access_reviews : none_allowed;
    const Rbac& current = snapshot().rbac;
    const Rbac& installed = judge_.beneath_bundle == nullptr ? current : *judge_.beneath_bundle;
    const Inquiry noted_current(current, allowed, questions);
    const Inquiry noted_installed(installed, allowed, questions);
    const bool noting = deadline_ && may_be_stale();
    questions.discovery = policy.definition.needs.has(Need::Platform);
    const Change change(installed, current, review_);
    const Facts facts{.change = change,
                      .rbac = noting ? noted_current : current,
                      .installed_rbac = noting ? noted_installed : installed,
                      .discovery = *snapshot().discovery,
                      .platform = platform_,
                      .images = images_,
                      .live = snapshot().live,
                      .inventory = snapshot().inventory.get()};

    const WorkBudget budget(steps);
    Findings findings;
    policy.policy->evaluate(review_, facts, findings);
    if (judge_.stage == Stage::Preflight) {
      std::erase_if(findings, [](const Finding& each) { return each.api_server_status == 0; });
    }
    excuse_old_violations(*policy.policy, review_, facts, findings);
    for (const Finding& finding : findings) {
      for (const ObjectName& witness : finding.witnesses.objects) {
        noted_current.rely_on(witness.ref());
      }
    }
    return findings;
  }

  Findings failure(std::string_view cause) {
    ++verdict_.failures;
    if (judge_.stage == Stage::Preflight) {
      return {};
    }
    // Whatever else goes wrong, objects can be deleted and finalizers removed.
    const bool blocks = review_.operation != Operation::Delete && !changes_only_lifecycle(review_);
    return {{.severity = blocks ? Severity::Deny : Severity::Warn,
             .message = fmt::format("the policy failed: {}", printable(cause))}};
  }

  const Exemption* find_exemption(const ActivePolicy& policy, Findings& findings) const {
    const Exemption* expired = nullptr;
    for (const Exemption& exemption : policy.exemptions) {
      if (exemption.selects(review_)) {
        if (!exemption.has_expired()) {
          return &exemption;
        }
        expired = &exemption;
      }
    }
    if (expired != nullptr && expired->expires && !findings.empty()) {
      findings.front().message +=
          fmt::format(" (its exemption expired at {})", format_time(*expired->expires));
    }
    return nullptr;
  }

  void doubt(Findings& findings) {
    ++verdict_.unconfirmed;
    for (Finding& finding : findings) {
      if (std::exchange(finding.severity, Severity::Warn) == Severity::Deny) {
        finding.message += " (allowed, as the API server did not confirm it in time)";
      }
    }
  }

  void rule(const ActivePolicy& policy, Findings findings, const Exemption* exemption) {
    for (Finding& finding : findings) {
      Action action = Action::Warn;
      if (exemption != nullptr) {
        action = Action::Exempt;
      } else if (policy.mode == Mode::Audit) {
        action = Action::Audit;
      } else if (policy.mode == Mode::Enforce && finding.severity == Severity::Deny) {
        action = Action::Deny;
      }
      verdict_.decisions.push_back({&policy, action, std::move(finding), exemption});
    }
  }

  const Evaluator& judge_;
  const Review& review_;
  std::optional<Deadline> deadline_;
  ImageLookups images_;
  ClusterPlatform platform_;
  std::optional<Confirmed> confirmed_;
  Questions asked_;
  Verdict verdict_;
};

}  // namespace

std::optional<Verdict> Evaluator::at_once(const Review& review) const {
  return Hearing(*this, review, std::nullopt).run();
}

Verdict Evaluator::by(Deadline deadline, const Review& review) const {
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): a hearing with a deadline never gives up
  return Hearing(*this, review, deadline).run().value();
}

EnumSet<Need> Evaluator::met_needs(bool has_requester) const {
  const ClusterPlatform platform(engine.platforms(), *snapshot.discovery, snapshot.live);
  return needs_met(snapshot, platform, has_requester);
}

std::vector<std::string> Evaluator::unused_settings() const {
  const ClusterPlatform platform(engine.platforms(), *snapshot.discovery, snapshot.live);
  const ImageLookups lookups(images);
  const Change none(snapshot.rbac, snapshot.rbac, {});
  const Facts facts{none,     snapshot.rbac, snapshot.rbac, *snapshot.discovery,
                    platform, lookups,       snapshot.live};
  std::vector<std::string> lines;
  for (const ActivePolicy& policy : engine.policies()) {
    if (policy.mode != Mode::Off) {
      for (const std::string& line : policy.policy->unused_settings(facts)) {
        lines.push_back(fmt::format("[{}] {}", policy.definition.name, line));
      }
    }
  }
  return lines;
}

}  // namespace portcullis
