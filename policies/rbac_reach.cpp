// Kubernetes checks one step: nobody grants what they do not hold. This judges the whole route, at
// whichever write completes it. Other people's RBAC appears only in the privileged detail.
#include <fmt/format.h>

#include "built_in.hpp"
#include "portcullis/danger.hpp"
#include "portcullis/people.hpp"
#include "rbac/new_routes.hpp"
#include "rbac/own_identities.hpp"
#include "rbac/route_text.hpp"
#include "rbac/shortfall.hpp"

namespace portcullis::policies {
namespace {

/// The position of `subject`, or of its group, in the written binding.
std::optional<std::size_t> position_of(const Subject& subject, const Review& review) {
  const Binding* const binding = review.object.binding;
  const Subject* const named = binding == nullptr ? nullptr : subject_for(subject, *binding);
  return named == nullptr ? std::nullopt
                          : std::optional<std::size_t>(named - binding->subjects.data());
}

/// The written object's part in a route.
struct Part {
  Part(const Route& route, const Review& review) {
    for (const RouteStep& step : route) {
      for (const Witness& witness : step.witnesses) {
        if (witness.binding != nullptr && witness.binding->ref() == review.target) {
          subject = subject ? subject : position_of(step.actor, review);
        } else if (witness.source == review.object.role && witness.power && !rule) {
          rule = first_rule_with(*witness.power, *witness.source);
        }
      }
    }
  }

  [[nodiscard]] std::string field() const {
    if (subject) {
      return indexed("subjects", *subject);
    }
    return rule ? indexed("rules", *rule) : "";
  }

  std::optional<std::size_t> subject;
  std::optional<std::size_t> rule;
};

/// Only those whom the written binding names are named to its writer.
std::string name_of(const Subject& subject, const Review& review) {
  const auto position = position_of(subject, review);
  return position && review.object.binding->subjects[*position] == subject ? describe(subject)
                                                                           : "someone";
}

Fix fix_for(const NewRoute& opened, const Part& part, const Review& review) {
  if (!part.subject) {
    return {
        is_role(review.target.kind)
            ? "Put these permissions in a role of their own, and bind that only where it is safe"
            : "Bind a role with fewer permissions"};
  }
  const Subject& bound = review.object.binding->subjects[*part.subject];
  if (!includes(bound, opened.subject)) {
    return {
        fmt::format("Bind a narrower role, or move {} to a namespace that only administrators "
                    "can use",
                    describe(bound))};
  }
  return {length(opened.route) == 0 || opened.ns.empty()
              ? "Bind a narrower role, or bind this one only in the namespaces that need it"
              : "Bind a role that cannot act as service accounts, such as view, or use a namespace "
                "that has no powerful account"};
}

// Shares of the review's work budget. Together they leave some of it over, so that a search that
// runs out is reported by this policy, which knows why.
constexpr std::uint64_t first_share = 250'000;
constexpr std::uint64_t share_to_warn = 25'000'000;
constexpr std::uint64_t share_to_deny = 70'000'000;

Finding about_unfinished_search(Severity severity) {
  if (severity == Severity::Warn) {
    return {.severity = severity,
            .message = "too many bindings are involved to follow every route from this write",
            .fixes = {{"Run portcullis diff or who-can to see where it leads"}}};
  }
  return {
      .severity = severity,
      .message =
          "too many bindings are involved to tell whether this lets someone become "
          "cluster-admin",
      .fixes = {{"Give nothing that can act as a service account, or give it to fewer subjects"},
                {"An administrator can see where it leads with portcullis diff, and then remove "
                 "bindings that are not needed or exempt this write"}}};
}

/// Runs a search whose finding has `severity`, which is also what running out of steps comes to.
/// It first gets a small share, which keeps an ordinary review off the threads for costly ones.
template <typename Search>
std::optional<Finding> within_budget(Severity severity, const Search& search) {
  for (const std::uint64_t share :
       {first_share, severity == Severity::Deny ? share_to_deny : share_to_warn}) {
    WorkBudget::spend(share);
    try {
      const WorkBudget budget(share);
      return search();
    } catch (const WorkBudgetExceeded&) {
      continue;
    }
  }
  return about_unfinished_search(severity);
}

class RbacReach final : public Policy {
 public:
  explicit RbacReach(const Settings& settings)
      : declared_(settings["administrators"]), administrators_(settings["administrators"]) {}

  void evaluate(const Review& review, const Facts& facts, Findings& findings) const override {
    const auto is_unlisted = [this, &facts](const Subject& subject) {
      return !administrators_.has_all_of(subject) && !is_own_identity(subject, facts.platform);
    };
    constexpr std::size_t most_subjects = 5;
    NewRoutes routes(review, facts.change);
    const Rbac& rbac = facts.change.after();
    const auto new_admins = [&]() -> std::optional<Finding> {
      const auto opened = routes.to_admin(is_unlisted, !declared_, most_subjects);
      return opened.empty() ? std::nullopt
                            : std::optional(about_admins(opened, routes, review, rbac));
    };
    const auto new_spill = [&]() -> std::optional<Finding> {
      const auto spill = routes.spill(is_unlisted);
      return spill ? std::optional(about_spill(*spill, review, rbac)) : std::nullopt;
    };
    auto finding = within_budget(declared_ ? Severity::Deny : Severity::Warn, new_admins);
    if (!finding) {
      finding = within_budget(Severity::Warn, new_spill);
    }
    if (finding) {
      findings.push_back(*std::move(finding));
    }
  }

 private:
  [[nodiscard]] Finding about_admins(const std::vector<NewRoute>& opened, NewRoutes& routes,
                                     const Review& review, const Rbac& rbac) const {
    const NewRoute& first = opened.front();
    const Part part(first.route, review);
    const std::string who = name_of(first.subject, review) +
                            (declared_ ? ", who is not among the administrators," : "");
    Finding finding{.severity = declared_ ? Severity::Deny : Severity::Warn,
                    .field = part.field(),
                    .message = length(first.route) == 0
                                   ? fmt::format("this makes {} cluster-admin", who)
                                   : fmt::format("this lets {} become cluster-admin", who),
                    .fixes = {fix_for(first, part, review)},
                    .privileged_detail = describe(first.route, "", rbac)};
    if (declared_) {
      finding.fixes.push_back({"If it is meant, list them in policies.rbac-reach.administrators"});
    }
    std::string& detail = finding.privileged_detail;
    if (const auto cut = routes.cut(first)) {
      detail += fmt::format("Removing {} from {} would close this route.\n",
                            describe(*cut->subject), describe(cut->binding->ref()));
    }
    for (const NewRoute& other : std::span(opened).subspan(1)) {
      detail += fmt::format("{} gains a route too.\n", describe(other.subject));
    }
    detail.pop_back();
    // Only a denial is confirmed.
    for (const ObjectRef& object :
         declared_ ? objects_on(first.route, rbac) : std::vector<ObjectRef>()) {
      finding.witnesses.objects.emplace_back(object);
    }
    return finding;
  }

  static Finding about_spill(const Spill& spill, const Review& review, const Rbac& rbac) {
    const auto& [binding, account] = spill.account;
    Part part(spill.way_in.route, review);
    if (binding->ref() == review.target) {
      part.subject = position_of(*account, review);
    }
    return {
        .severity = Severity::Warn,
        .field = part.field(),
        .message = fmt::format("this lets {} gain permissions beyond {} by acting as a service "
                               "account there",
                               name_of(spill.way_in.subject, review),
                               is_binding(review.target.kind) || review.target.ns == spill.way_in.ns
                                   ? "namespace " + printable(spill.way_in.ns)
                                   : "a namespace"),
        .fixes = {fix_for(spill.way_in, part, review)},
        .privileged_detail = fmt::format(
            "{}{}. {} holds {}{}{}\n   because {} gives {}", describe(spill.way_in.route, "", rbac),
            spill.way_in.route.size() + 1, describe(*account), describe_plainly(spill.gain.rules),
            spill.gain.is_example ? ", among other things," : "", in_scope(binding->meta.ns),
            describe(binding->ref()), describe(binding->role))};
  }

  bool declared_;
  People administrators_;
};

}  // namespace

PolicyDefinition rbac_reach() {
  return {.name = "rbac-reach",
          .summary =
              "Warns when a grant in a namespace leads, through its service accounts, to "
              "cluster-admin or beyond that namespace. Once administrators are declared, denies "
              "any write by which someone else can become cluster-admin.",
          .kinds = rbac_kinds,
          .make = make_policy<RbacReach>};
}

}  // namespace portcullis::policies
