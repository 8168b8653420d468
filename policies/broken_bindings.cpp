// Kubernetes stores a binding whatever it points at. One that misses its role, its account or its
// scope grants nothing, and the usual response, a wider grant, hides the mistake.
#include <fmt/format.h>

#include "built_in.hpp"
#include "portcullis/inventory.hpp"
#include "rbac/missed_role.hpp"
#include "rbac/missed_scope.hpp"
#include "rbac/missed_subject.hpp"
#include "rbac/validation.hpp"

namespace portcullis::policies {
namespace {

bool is_for_accounts(const Binding& binding) {
  return !binding.subjects.empty() &&
         std::ranges::all_of(binding.subjects, [](const Subject& subject) {
           return !subject.is_group && Account(subject.name);
         });
}

/// A template's binding is not final until something fills in each ${NAME}.
bool has_parameters(const Binding* binding) {
  const auto is_open = [](std::string_view name) {
    return name.find("${") != std::string_view::npos;
  };
  return binding != nullptr && (is_open(binding->role.name) ||
                                std::ranges::any_of(binding->subjects, is_open, &Subject::name));
}

std::optional<NearMiss> missing_role(const Binding& binding, const Facts& facts) {
  if (auto meant = role_meant(binding, facts.rbac)) {
    return std::move(meant->miss);
  }
  if (!facts.live) {
    return std::nullopt;
  }
  return NearMiss{
      "roleRef",
      fmt::format(
          "{} does not exist, so this grants nothing until someone creates a role of that name",
          describe(binding.role)),
      Fix{"Delete the binding, or create the role"}};
}

/// A ClusterRole is often shared between RoleBindings and a ClusterRoleBinding, which each use a
/// part of it. Only one that is bound once shows what its author expected.
std::optional<NearMiss> wrong_scope(const Binding& binding, const Role& role, const Facts& facts) {
  if (binding.meta.ns.empty() || !role.meta.ns.empty() || !is_for_accounts(binding)) {
    return std::nullopt;
  }
  RuleList inert = beyond_namespaces(role.rules, facts.discovery);
  if (inert.empty() || role.assumed || !role.aggregates.empty()) {
    return std::nullopt;
  }
  if (!Permissions(inert).covers(role.rules) && (find_label(role.labels, bootstrapping_label) ||
                                                 facts.rbac.bindings_to(role.ref()).size() > 1)) {
    return std::nullopt;
  }
  inert = settled_permissions(holdings(facts.rbac, {.name = binding.subjects.front().name}, ""),
                              facts.rbac)
              .missing(inert);
  if (inert.empty()) {
    return std::nullopt;
  }
  return NearMiss{
      "kind",
      fmt::format("{} has {}, which a RoleBinding cannot grant", describe(role.ref()),
                  describe(inert)),
      Fix{"Drop those rules if they are not needed. If they are, grant them with a "
          "ClusterRoleBinding, which applies the whole of its role in every namespace"}};
}

void report(std::optional<NearMiss> miss, Findings& findings) {
  if (constexpr std::size_t most = 64; miss && findings.size() < most) {
    findings.push_back({.severity = Severity::Warn,
                        .field = std::move(miss->field),
                        .message = miss->problem,
                        .fixes = {std::move(miss->fix)},
                        .violation = Violation{{std::move(miss->problem)}}});
  }
}

/// Makes a fix fit the way that the binding is written and whether it is installed.
void adapt(Fix& fix, const Review& review) {
  if (fix.edits.empty()) {
    return;
  }
  Edit& edit = fix.edits.front();
  if (edit.field.starts_with("roleRef") &&
      (review.authorized || review.old || !review.object.json)) {
    fix.advice += ", in a new binding, since a roleRef cannot change";
    fix.certain = false;
    return;
  }
  // A RoleBinding's subject may leave its namespace out, and an account may be written as a User.
  const auto subjects = review.object.json["subjects"].items();
  for (std::size_t i = 0; i < subjects.size(); ++i) {
    const std::string subject = indexed("subjects", i) + ".";
    if (!edit.field.starts_with(subject)) {
      continue;
    }
    if (subjects[i]["kind"].text() != "ServiceAccount") {
      fix = {"Write the subject with kind: ServiceAccount, and that account's name and namespace"};
      return;
    }
    if (!subjects[i][edit.field.substr(subject.size())]) {
      edit.operation = Edit::Operation::Add;
    }
  }
}

class BrokenBindings final : public Policy {
 public:
  void evaluate(const Review& review, const Facts& facts, Findings& findings) const override {
    if (!review.authorized) {
      if (review.object.json && has_parameters(review.object.binding)) {
        return;
      }
      validate(review, facts.inventory, findings);
    }
    if (review.object.binding == nullptr || !findings.empty()) {
      return;
    }
    check_role(review, facts, findings);
    check_subjects(review, facts, findings);
    for (Finding& finding : findings) {
      adapt(finding.fixes.front(), review);
    }
  }

 private:
  static void check_role(const Review& review, const Facts& facts, Findings& findings) {
    const Binding& binding = *review.object.binding;
    if (auto miss = misnamed_stock_role(binding, facts.rbac)) {
      report(std::move(miss), findings);
    } else if (!review.authorized) {
      // At admission the role, or another binding to it, may be the very next write.
      const Role* const role = facts.rbac.role(binding.role);
      report(role == nullptr ? missing_role(binding, facts) : wrong_scope(binding, *role, facts),
             findings);
    }
  }

  static void check_subjects(const Review& review, const Facts& facts, Findings& findings) {
    const Binding& binding = *review.object.binding;
    const bool from_files = !review.authorized && facts.inventory != nullptr;
    for (std::size_t i = 0; i < binding.subjects.size(); ++i) {
      auto miss =
          from_files ? account_meant(binding, i, facts.rbac, *facts.inventory) : std::nullopt;
      miss = miss ? std::move(miss) : impossible_subject(binding, i);
      if (!miss && from_files) {
        miss = workload_meant(binding, i, facts.rbac, *facts.inventory);
      }
      report(std::move(miss), findings);
    }
  }
};

}  // namespace

PolicyDefinition broken_bindings() {
  return {.name = "broken-bindings",
          .summary =
              "Warns about a binding that misses its role, its account or its scope, and names "
              "the near miss. In files, denies what the API server would refuse as invalid.",
          .kinds = rbac_kinds,
          .make = make_policy<BrokenBindings>};
}

}  // namespace portcullis::policies
