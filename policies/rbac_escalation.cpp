// Nobody may grant what they do not hold. This decides it exactly as the API server does, and adds
// what that leaves out: the smallest missing set, where to add it, and every grantor above.
#include <fmt/format.h>

#include "built_in.hpp"
#include "portcullis/danger.hpp"
#include "rbac/advice.hpp"
#include "rbac/chain.hpp"
#include "rbac/shortfall.hpp"

namespace portcullis::policies {
namespace {

constexpr int forbidden = 403;
constexpr int not_found = 404;

/// The write as the API server's check sees it.
struct Granted {
  Rules rules;
  /// Empty where each rule has a field of its own.
  std::string_view field;
  /// The permission that waives the check.
  Access waiver;
};

bool is_stock(const Role& role) { return find_label(role.labels, bootstrapping_label).has_value(); }

class RbacEscalation final : public Policy {
 public:
  explicit RbacEscalation(const Settings& settings)
      : delegations_(settings), strict_(settings["strict"].boolean(false)) {}

  void evaluate(const Review& review, const Facts& facts, Findings& findings) const override {
    const User& user = *review.user;
    if (contains(user.groups, "system:masters")) {
      return;
    }
    const Permissions held =
        stored_permissions(holdings(facts.installed_rbac, user, review.target.ns));
    if (!review.authorized) {
      check_may_write(review, held, findings);
    }
    const Binding* const binding = review.object.binding;
    const Role* const role =
        binding == nullptr ? review.object.role : facts.rbac.role(binding->role);
    const Granted grant = binding == nullptr ? role_grant(review) : binding_grant(*binding, role);
    if ((role != nullptr && held.covers(grant.rules)) || changes_only_lifecycle(review)) {
      return;
    }
    const bool waived = is_waived(review, facts, held, grant.waiver);
    if (role == nullptr) {
      if (!waived) {
        findings.push_back(missing_role(*binding, facts.live));
      }
    } else if (waived) {
      findings.push_back(excess(user, held, grant));
    } else {
      findings.push_back(refusal(review, facts, grant));
    }
  }

 private:
  static Granted role_grant(const Review& review) {
    const Role& role = *review.object.role;
    const Access escalate{"escalate", review.target};
    if (!role.aggregates.empty() || (review.old && !review.old.role->aggregates.empty())) {
      return {full_authority(), "aggregationRule", escalate};
    }
    return {role.rules, "", escalate};
  }

  static Granted binding_grant(const Binding& binding, const Role* role) {
    return {role == nullptr ? Rules() : role->rules,
            "roleRef",
            {"bind", {binding.role.kind, binding.meta.ns, binding.role.name}}};
  }

  static bool is_waived(const Review& review, const Facts& facts, const Permissions& held,
                        const Access& waiver) {
    // A POST is authorized without the name and a creating PUT with it, yet both arrive as CREATE.
    std::vector<Access> forms{waiver};
    if (review.operation == Operation::Create && is_role(review.target.kind)) {
      forms.push_back({waiver.verb, {waiver.object.kind, waiver.object.ns, ""}});
    }
    return std::ranges::any_of(forms, [&](const Access& form) { return allows(held, form); }) ||
           facts.installed_rbac.authorizes(*review.user, waiver);
  }

  static void check_may_write(const Review& review, const Permissions& held, Findings& findings) {
    const std::string_view verb = review.old ? "patch" : "create";
    if (!allows(held, {verb, review.target})) {
      findings.push_back({.severity = Severity::Warn,
                          .message = fmt::format(
                              "RBAC does not let {} {} {}{}", printable(review.user->name), verb,
                              info(review.target.kind).resource, in_scope(review.target.ns))});
    }
  }

  static Finding missing_role(const Binding& binding, bool certain) {
    return {.severity = certain ? Severity::Deny : Severity::Warn,
            .field = "roleRef",
            .message = fmt::format("{} not found; binding a role before it exists takes the bind "
                                   "permission on it",
                                   describe(binding.role)),
            .fixes = {{"Create the role first"}},
            .api_server_status = certain ? not_found : 0,
            .witnesses = Witnesses{.objects = {ObjectName(binding.role)}}};
  }

  [[nodiscard]] Finding excess(const User& user, const Permissions& held,
                               const Granted& grant) const {
    // The API server lets this through, so the cost of listing it must not be what stops it.
    constexpr std::size_t most_listed = 200;
    const Shortfall beyond =
        shortfall(held, grant.rules.first(std::min(grant.rules.size(), most_listed)));
    return {
        .severity = strict_ ? Severity::Deny : Severity::Warn,
        .field = grant.field.empty() ? beyond.field : std::string(grant.field),
        .message = fmt::format("{} can grant this only through {}, as it does not hold {}",
                               printable(user.name), grant.waiver.verb,
                               beyond ? describe_plainly(beyond.rules) : "all of it"),
        .fixes =
            {{"Grant only what the requester holds, or have someone who holds the rest write it"}},
        .witnesses = Witnesses{.absence = Witnesses::Absence{std::string(user.name),
                                                             std::string(grant.waiver.object.ns),
                                                             beyond.rules}}};
  }

  [[nodiscard]] Finding refusal(const Review& review, const Facts& facts,
                                const Granted& grant) const {
    const std::string user = printable(review.user->name);
    if (grant.field == "aggregationRule") {
      return {
          .field = "aggregationRule",
          .message = fmt::format("{} is attempting to grant RBAC permissions not currently held: "
                                 "escalate on clusterroles cluster-wide, without which it must "
                                 "have cluster-admin privileges to use the aggregationRule",
                                 user),
          .fixes = {{"List the role's rules instead, or have an administrator write it"}},
          .api_server_status = forbidden,
          .witnesses = Witnesses{.absence = Witnesses::Absence{std::string(review.user->name), "",
                                                               RuleList(full_authority())}}};
    }
    const Chain chain =
        delegations_.trace(facts.installed_rbac, *review.user, review.target.ns, grant.rules);
    Finding finding = finding_about(
        chain, Severity::Deny,
        fmt::format("{} is attempting to grant RBAC permissions not currently held: {}{}", user,
                    describe_plainly(chain.front().missing), in_scope(review.target.ns)));
    finding.api_server_status = forbidden;
    if (const Binding* const binding = review.object.binding) {
      finding.field = grant.field;
      finding.witnesses.objects.emplace_back(binding->role);
    }
    if (auto fix = narrower_fix(review, facts, chain.front().missing)) {
      finding.fixes = {*std::move(fix)};
    } else if (const Role* const own = chain.front().role;
               own != nullptr && own->ref() == review.target) {
      finding.fixes.push_back(
          {"That is the role being written, so someone who holds this has to add it"});
    }
    return finding;
  }

  /// Empty if granting all that is `missing` is the right advice.
  [[nodiscard]] std::optional<Fix> narrower_fix(const Review& review, const Facts& facts,
                                                Rules missing) const {
    const std::string_view ns = review.target.ns;
    const Binding* const binding = review.object.binding;
    const Triage sorted = triage(missing, ns, facts);
    // The requester's own role should not become a copy of one that it cannot edit.
    if (binding != nullptr &&
        (!sorted.administrative.empty() || is_stock(*facts.rbac.role(binding->role)))) {
      return Fix{
          fmt::format("Bind a narrower role, or have someone who holds {} write this binding",
                      describe(binding->role))};
    }
    if (sorted.to_drop.empty() && sorted.administrative.empty()) {
      return std::nullopt;
    }
    const Chain rest = delegations_.trace(facts.installed_rbac, *review.user, ns, sorted.to_grant);
    return advise(sorted, binding == nullptr ? review.target : binding->role,
                  is_short(rest) ? repair(rest) : Fix());
  }

  Delegations delegations_;
  bool strict_;
};

}  // namespace

PolicyDefinition rbac_escalation() {
  return {.name = "rbac-escalation",
          .summary =
              "Denies a role or binding that grants what the requester does not hold. Warns "
              "when a grant passes only through escalate or bind.",
          .kinds = rbac_kinds,
          .needs = {Need::Requester, Need::ClusterRbac},
          .predicts_api_server = true,
          .make = make_policy<RbacEscalation>};
}

}  // namespace portcullis::policies
