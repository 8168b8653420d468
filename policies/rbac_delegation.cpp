// An operator can write a role only if it holds every rule in it. Whoever submits the role, this
// asks whether its declared grantor could, and whether the grantor's own grantor could keep up.
#include "embedded/rbac_delegation.hpp"

#include <fmt/format.h>

#include <ranges>
#include <set>

#include "built_in.hpp"
#include "rbac/advice.hpp"
#include "rbac/chain.hpp"
#include "rbac/shortfall.hpp"

namespace portcullis::policies {
namespace {

class RbacDelegation final : public Policy {
 public:
  explicit RbacDelegation(const Settings& settings) : delegations_(settings) {}

  void evaluate(const Review& review, const Facts& facts, Findings& findings) const override {
    if (review.object.role != nullptr) {
      check_grantors(review, facts, findings);
    }
    if (review.old) {
      for (const std::string_view grantor : affected_grantors(facts.change)) {
        check_roles_below(review.target, facts.change, grantor, findings);
      }
    }
  }

  [[nodiscard]] std::vector<std::string> unused_settings(const Facts& facts) const override {
    std::vector<std::string> lines;
    for (const Link& link : delegations_.links()) {
      if (!link.built_in && link.roles(facts.rbac, std::nullopt).empty()) {
        lines.push_back(fmt::format("{}: the link matches no role", link.location));
      }
    }
    return lines;
  }

 private:
  /// A role with several writers is denied only if none of them can write it.
  void check_grantors(const Review& review, const Facts& facts, Findings& findings) const {
    const std::size_t first = findings.size();
    bool none_can = true;
    for (const std::string& grantor : delegations_.grantors_of(facts.rbac, review.target)) {
      const Chain chain = delegations_.trace(facts.rbac, grantor, *review.object.role);
      if (is_short(chain)) {
        findings.push_back(short_chain(review, facts, chain));
      }
      none_can = none_can && is_short(chain) && findings.back().severity == Severity::Deny;
    }
    if (!none_can) {
      for (Finding& finding : std::span(findings).subspan(first)) {
        finding.severity = Severity::Warn;
      }
    }
  }

  [[nodiscard]] Finding short_chain(const Review& review, const Facts& facts,
                                    const Chain& chain) const {
    const Step& grantor = chain.front();
    const bool blocked = !grantor.missing.empty();
    const std::string field =
        review.object.role->aggregates.empty() ? grantor.field : "aggregationRule";
    if (blocked && !grantor.bound) {
      return {
          .severity = Severity::Warn,
          .field = field,
          .message = fmt::format("its grantor {} has no role bound{} yet, and cannot write this "
                                 "role until it has one",
                                 printable(grantor.user), in_scope(review.target.ns)),
          .violation = Violation{{"unbound/" + grantor.user}}};
    }
    const bool certain = blocked && grantor.awaited_role.empty();
    Finding finding =
        finding_about(chain, certain && !review.dry_run ? Severity::Deny : Severity::Warn, "");
    finding.field = field;
    finding.message = blocked ? "its grantor could not write this role:"
                              : "its grantor can write this role, but not be given its own again:";
    std::string_view separator = " ";
    for (const Step& step : std::views::reverse(chain)) {
      if (!step.missing.empty()) {
        finding.message += fmt::format("{}{} lacks {}", std::exchange(separator, ", and "),
                                       printable(step.user), describe(step.missing));
        finding.violation = Violation{{step.user}, step.missing};
      }
    }
    if (blocked && !certain) {
      finding.message +=
          fmt::format(", unless {}, which does not exist yet, brings that", grantor.awaited_role);
    }
    if (review.object.role->aggregates.empty()) {
      narrow_advice(review.target, facts, chain, finding.fixes.front());
    } else {
      finding.fixes = {
          {"List the rules instead of aggregating them, or have an administrator write this role: "
           "whoever may aggregate can grant anything"}};
    }
    return finding;
  }

  /// Nobody is told to get what would do nothing, or would make them an administrator.
  void narrow_advice(const ObjectRef& role, const Facts& facts, const Chain& chain,
                     Fix& fix) const {
    RuleList missing;
    for (const Step& step : chain) {
      missing.add(step.missing);
    }
    const Triage sorted = triage(missing, role.ns, facts);
    if (!sorted.to_drop.empty() || !sorted.administrative.empty()) {
      const Chain rest = delegations_.trace(facts.rbac, chain.front().user, role, sorted.to_grant);
      fix = advise(sorted, role, is_short(rest) ? repair(rest) : Fix());
    }
  }

  /// The grantors who lose a grant. The usual update, which only adds, has none.
  [[nodiscard]] std::set<std::string_view> affected_grantors(const Change& change) const {
    const auto is_grantor = [this](const Binding& /*binding*/, const Subject& subject) {
      return !subject.is_group && delegations_.could_be_grantor(subject.name);
    };
    // A warning names a few; it must not cost as much as all of them.
    constexpr std::size_t most_grantors = 20;
    std::set<std::string_view> grantors;
    for (const Grant& grant : change.lost({.selects = is_grantor, .most = most_grantors})) {
      grantors.insert(grant.subject->name);
    }
    return grantors;
  }

  /// Only ever a warning: an upgrade narrows a grantor first, and the roles below it afterwards.
  void check_roles_below(const ObjectRef& target, const Change& change, std::string_view grantor,
                         Findings& findings) const {
    const NamedUser user{std::string(grantor)};
    const Rbac& before = change.before();
    const Rbac& after = change.after();
    const auto held = [&](const Rbac& world, std::string_view ns) {
      return settled_permissions(holdings(world, user.user(), ns), world);
    };
    // The grantor is looked for as it was, since the write may be what uninstalls it.
    std::set<ObjectRef> below;
    for (const Link& link : delegations_.links()) {
      for (const Role* role : link.roles(before, grantor)) {
        below.insert(role->ref());
      }
    }
    below.erase(target);
    std::vector<ObjectRef> broken;
    RuleList lost;
    for (const ObjectRef& ref : below) {
      const Role* const role = after.role(ref);
      const Permissions left = held(after, ref.ns);
      if (role == nullptr || allows(left, {"escalate", ref}) || left.covers(role->rules)) {
        continue;
      }
      const Permissions had = held(before, ref.ns);
      const RuleList was_missing =
          allows(had, {"escalate", ref}) ? RuleList() : had.missing(role->rules);
      if (const RuleList gone = Permissions(was_missing).missing(left.missing(role->rules));
          !gone.empty()) {
        broken.push_back(ref);
        lost.add(gone);
      }
    }
    if (!broken.empty()) {
      findings.push_back(breakage(grantor, broken, compact(lost)));
    }
  }

  static Finding breakage(std::string_view grantor, const std::vector<ObjectRef>& broken,
                          const RuleList& lost) {
    const std::string others =
        broken.size() == 1 ? "" : " and " + count_of(broken.size() - 1, "other role");
    return {.severity = Severity::Warn,
            .message =
                fmt::format("{} will no longer be able to write {}{}, as it loses {}",
                            printable(grantor), describe(broken.front()), others, describe(lost)),
            .fixes = {
                {"Keep these permissions until the roles below have dropped them", to_yaml(lost)}}};
  }

  Delegations delegations_;
};

}  // namespace

PolicyDefinition rbac_delegation() {
  return {.name = "rbac-delegation",
          .summary =
              "Denies a role that its declared grantor could not write, naming every short "
              "link up the chain. Warns when a grantor's rights are narrowed.",
          .kinds = rbac_kinds,
          .operations = {Operation::Create, Operation::Update, Operation::Delete},
          .defaults = embedded::rbac_delegation,
          .make = make_policy<RbacDelegation>};
}

}  // namespace portcullis::policies
