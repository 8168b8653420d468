#include "admission/evaluation.hpp"

#include <fmt/format.h>

#include <array>

#include "admission/novelty.hpp"

namespace portcullis {
namespace {

/// Answers from what is known already, and notes the first image that is not.
class KnownImages final : public Images {
 public:
  explicit KnownImages(const Premises& premises) : premises_(premises) {}

  [[nodiscard]] std::shared_ptr<const ImageFacts> find(const ImageQuery& query) const override {
    if (const auto known = premises_.learnt.images.find(query);
        known != premises_.learnt.images.end()) {
      return known->second;
    }
    if (auto facts = premises_.images.cached(query)) {
      return facts;
    }
    missed = missed.value_or(query);
    return std::make_shared<const ImageFacts>(ImageFacts{
        .failure = "the registry did not answer in time (timed out); the look-up goes on",
        .transient = true});
  }

  mutable std::optional<ImageQuery> missed;

 private:
  const Premises& premises_;
};

/// Answers `authorizes` from the access reviews that have been allowed, and notes each question.
class WithAccessReviews final : public RbacView {
 public:
  WithAccessReviews(const Rbac& rbac, const Learnt& learnt, std::set<std::string>& asked)
      : RbacView(rbac), learnt_(&learnt), asked_(&asked) {}

  [[nodiscard]] bool authorizes(const User& user, const Access& access) const override {
    return learnt_->allowed_access_reviews.contains(
        *asked_->insert(access_review(user, access)).first);
  }

 private:
  const Learnt* learnt_;
  std::set<std::string>* asked_;
};

Action action_for(const Finding& finding, Mode mode) {
  if (mode == Mode::Audit) {
    return Action::Audit;
  }
  return mode == Mode::Enforce && finding.severity == Severity::Deny ? Action::Deny : Action::Warn;
}

class Pass {
 public:
  Pass(const Review& review, const Premises& premises)
      : review_(review),
        premises_(premises),
        platform_(premises.engine.platforms(), *premises.snapshot.discovery,
                  premises.snapshot.live),
        images_(premises),
        after_(premises.after, premises.learnt, access_reviews_),
        installed_(premises.installed, premises.learnt, access_reviews_) {}

  Evaluation run() {
    if (is_control_plane(review_, platform_)) {
      return {};
    }
    const Snapshot& snapshot = premises_.snapshot;
    const Change change(premises_.before, premises_.after, review_);
    const Facts facts{.change = change,
                      .rbac = premises_.confirmable ? after_ : premises_.after,
                      .installed_rbac = premises_.confirmable ? installed_ : premises_.installed,
                      .discovery = *snapshot.discovery,
                      .platform = platform_,
                      .images = images_,
                      .live = snapshot.live,
                      .inventory = snapshot.inventory.get()};
    const EnumSet<Need> met = needs_met(snapshot, platform_, review_.user != nullptr);
    for (const ActivePolicy& policy : premises_.engine.policies()) {
      const PolicyDefinition& definition = policy.definition;
      if (policy.reads(review_) && met.has_all(definition.needs) &&
          (premises_.stage == Stage::Validate || definition.predicts_api_server) &&
          !result_.needs_more_work) {
        decide(policy, findings_of(policy, facts));
      }
    }
    return std::move(result_);
  }

 private:
  /// The one place where a policy's exceptions become values.
  Findings findings_of(const ActivePolicy& policy, const Facts& facts) {
    try {
      const WorkBudget budget(premises_.steps);
      Findings findings;
      policy.policy->evaluate(review_, facts, findings);
      if (premises_.stage == Stage::Preflight) {
        std::erase_if(findings, [](const Finding& each) { return each.api_server_status == 0; });
      }
      for (Finding& finding : findings) {
        if (premises_.leaves_escalation && finding.api_server_status != 0) {
          finding = {.severity = Severity::Warn,
                     .message =
                         "whether the requester may grant this could not be confirmed, and "
                         "is left to the API server"};
        }
      }
      excuse_old_violations(*policy.policy, review_, facts, findings);
      return findings;
    } catch (const WorkBudgetExceeded&) {
      if (premises_.steps < work_budget) {
        result_.needs_more_work = true;
        return {};
      }
      // The same write would cost as much again, so a retry is not invited.
      return failure(policy, false,
                     fmt::format("these rules take more than the work budget of {} million steps "
                                 "to compare; split the role, or use wildcards",
                                 work_budget / 1'000'000));
    } catch (const std::exception& error) {
      return failure(policy, true, error.what());
    } catch (...) {
      return failure(policy, true, "unknown error");
    }
  }

  Findings failure(const ActivePolicy& policy, bool transient, std::string_view cause) {
    result_.verdict.unjudged = {
        Cause::Failed, fmt::format("{} failed: {}", policy.definition.name, printable(cause))};
    if (premises_.stage == Stage::Preflight) {
      return {};
    }
    return {{.severity = gives_nothing(review_) ? Severity::Warn : Severity::Deny,
             .message = fmt::format("the policy failed: {}", printable(cause)),
             .transient = transient}};
  }

  const Exemption* find_exemption(const ActivePolicy& policy, Finding& finding) const {
    std::optional<WallTime> expired;
    for (const Exemption& exemption : policy.exemptions) {
      if (exemption.selects(review_) && exemption.covers(finding)) {
        if (!exemption.has_expired()) {
          return &exemption;
        }
        expired = exemption.expires;
      }
    }
    if (expired) {
      finding.message += fmt::format(" (its exemption expired at {})", format_time(*expired));
    }
    return nullptr;
  }

  void decide(const ActivePolicy& policy, Findings findings) {
    bool all_exempt = !findings.empty();
    for (Finding& finding : findings) {
      const Exemption* const exemption = find_exemption(policy, finding);
      const Action action =
          exemption == nullptr ? action_for(finding, policy.mode) : Action::Exempt;
      all_exempt = all_exempt && exemption != nullptr;
      const Decision& decision = result_.verdict.decisions.emplace_back(
          Decision{&policy, action, std::move(finding), exemption});
      if (premises_.confirmable && needs_confirming(decision)) {
        add_questions(decision);
      }
    }
    if (images_.missed && !all_exempt) {
      result_.awaited_image = images_.missed;
    }
    images_.missed.reset();
    access_reviews_.clear();
  }

  void add_questions(const Decision& decision) {
    Questions& questions = result_.questions;
    const Witnesses& witnesses = decision.finding.witnesses;
    questions.access_reviews.merge(access_reviews_);
    questions.discovery =
        questions.discovery || decision.policy->definition.needs.has(Need::Platform);
    for (const ObjectName& object : witnesses.objects) {
      if (object.ref() != review_.target) {
        questions.reads.insert(object);
      }
    }
    if (witnesses.absence && !witnesses.absence->rules.empty()) {
      add_questions(*witnesses.absence);
    }
  }

  /// One access review shows that a permission is absent. Only if the API server disagrees, because
  /// the cache is behind or another authorizer allows it, are the user's bindings read.
  void add_questions(const Witnesses::Absence& absence) {
    const NamedUser named(absence.user);
    const bool is_requester = review_.user != nullptr && review_.user->name == absence.user;
    const User user = is_requester ? *review_.user : named.user();
    std::string question = access_review(user, absence.ns, *absence.rules.begin());
    Questions& questions = result_.questions;
    if (!premises_.learnt.allowed_access_reviews.contains(question)) {
      questions.access_reviews.insert(std::move(question));
      return;
    }
    questions.reads.emplace(ObjectRef{.kind = Kind::ClusterRoleBinding});
    if (!absence.ns.empty()) {
      questions.reads.emplace(ObjectRef{.kind = Kind::RoleBinding, .ns = absence.ns});
    }
    for (const Binding* binding : premises_.after.bindings_of(user, absence.ns)) {
      questions.reads.emplace(binding->role);
    }
  }

  const Review& review_;
  const Premises& premises_;
  ClusterPlatform platform_;
  KnownImages images_;
  /// Those that the present policy has asked for.
  std::set<std::string> access_reviews_;
  WithAccessReviews after_;
  WithAccessReviews installed_;
  Evaluation result_;
};

}  // namespace

Evaluation evaluate(const Review& review, const Premises& premises) {
  return Pass(review, premises).run();
}

bool needs_confirming(const Decision& decision) {
  return !decision.finding.transient &&
         (decision.action == Action::Deny ||
          (decision.action != Action::Exempt && decision.finding.api_server_status != 0));
}

bool gives_nothing(const Review& review) {
  try {
    const WorkBudget budget(work_budget / 10);
    return changes_only_lifecycle(review) || only_takes_away(review);
  } catch (const WorkBudgetExceeded&) {
    return false;
  }
}

bool is_control_plane(const Review& review, const ClusterPlatform& platform) {
  static constexpr std::array<std::string_view, 3> users{
      "system:apiserver",
      "system:serviceaccount:kube-system:clusterrole-aggregation-controller",
      // The aggregation controller again, without --use-service-account-credentials.
      "system:kube-controller-manager",
  };
  return review.user != nullptr &&
         (contains(users, review.user->name) || platform.is_reconciler(review.user->name));
}

EnumSet<Need> needs_met(const Snapshot& snapshot, const ClusterPlatform& platform,
                        bool has_requester) {
  EnumSet<Need> met;
  if (has_requester) {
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

}  // namespace portcullis
