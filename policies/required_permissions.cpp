// A contract states what a role, or a subject over all its bindings, must be able to do. It finds
// the permission that nobody remembered to add, which no check on the rules that are there can.
#include <fmt/format.h>

#include <array>
#include <set>

#include "built_in.hpp"
#include "portcullis/discovery.hpp"
#include "rbac/advice.hpp"
#include "rbac/chain.hpp"
#include "rbac/shortfall.hpp"

namespace portcullis::policies {
namespace {

/// A service account is in its usual groups as well as those listed.
std::shared_ptr<const NamedUser> subject_of(const std::string& name,
                                            std::vector<std::string> groups) {
  const NamedUser plain(name);
  groups.insert(groups.end(), plain.user().groups.begin(), plain.user().groups.end());
  return std::make_shared<const NamedUser>(name, std::move(groups));
}

struct Contract {
  explicit Contract(const Settings& settings)
      : name(printable(settings.require("name").text())), location(settings.location()) {
    const Settings role = settings["role"];
    const Settings user = settings["subject"];
    const Settings user_groups = settings["groups"];
    const Settings user_ns = settings["namespace"];
    if (static_cast<bool>(role) == static_cast<bool>(user)) {
      settings.fail(R"(needs either "role" or "subject")");
    }
    if (role && (user_groups || user_ns)) {
      settings.fail(R"("groups" and "namespace" go with "subject")");
    }
    if (role) {
      static constexpr std::array<std::string_view, 2> kinds{"Role", "ClusterRole"};
      role_kind = static_cast<Kind>(role.require("kind").choice(kinds, 0));
      role_name = role.require("name").text();
      ns = role_kind == Kind::Role ? role["namespace"].text("*") : "";
    } else {
      subject = user.text();
      groups = user_groups.texts();
      ns = user_ns.text();
      if (ns.empty() && with_namespace(subject, "") != subject) {
        user.fail(R"({namespace} needs a "namespace", such as "*")");
      }
      only_subject = spans_namespaces() ? nullptr : subject_of(with_namespace(subject, ns), groups);
    }
    for (const Settings& need : settings.require("needs").items()) {
      const bool every_resource = need["everyResource"].boolean(false);
      const RuleList rule = need.rule(!every_resource);
      if (every_resource && contains(rule.begin()->api_groups, "*")) {
        need["apiGroups"].fail("everyResource needs each group by name");
      }
      (every_resource ? per_group : listed).add(rule);
    }
  }

  [[nodiscard]] bool is_on_subject() const { return role_kind == Kind::Other; }
  [[nodiscard]] bool spans_namespaces() const { return ns.find('*') != std::string::npos; }

  [[nodiscard]] bool is_on(const ObjectRef& role) const {
    return role.kind == role_kind && glob_match(role_name, role.name) && glob_match(ns, role.ns);
  }

  [[nodiscard]] std::vector<const Role*> roles(const Rbac& rbac) const {
    std::vector<const Role*> found;
    for (const auto scope : ns.empty() ? std::vector{std::string_view()} : rbac.namespaces()) {
      std::ranges::copy_if(rbac.roles_in(scope), std::back_inserter(found),
                           [&](const Role* role) { return is_on(role->ref()); });
    }
    std::ranges::sort(found, {}, &Role::ref);
    return found;
  }

  /// The `everyResource` needs, spelt out for what `discovery` serves.
  [[nodiscard]] RuleList discovered(const Discovery& discovery) const {
    RuleList needs;
    for (Rule need : per_group) {
      for (const std::string_view& group_name : Names(need.api_groups)) {
        const ApiGroup* const group = discovery.group(group_name);
        if (group == nullptr) {
          continue;
        }
        std::vector<std::string_view> resources;
        for (const auto& [resource_name, resource] : group->resources) {
          if (resource.namespaced || ns.empty()) {
            resources.push_back(resource_name);
          }
        }
        std::ranges::sort(resources);
        need.api_groups = {&group_name, 1};
        need.resources = resources;
        needs.add(need);
      }
    }
    return needs;
  }

  std::string name;
  std::string location;
  Kind role_kind = Kind::Other;
  std::string role_name;
  /// `{namespace}` stands for the one where it needs the permissions.
  std::string subject;
  std::vector<std::string> groups;
  /// Made once, if the contract is for one scope.
  std::shared_ptr<const NamedUser> only_subject;
  /// A glob for a Role's namespace, or for where a subject needs the permissions.
  std::string ns;
  RuleList listed;
  RuleList per_group;
};

/// What a contract is measured against: one role or, if that is null, one subject in one scope.
struct Holder {
  Holder(const Contract& of, const Role* one_role)
      : contract(&of), role(one_role), ns(role->meta.ns) {}
  Holder(const Contract& of, std::string_view scope)
      : contract(&of),
        subject(of.only_subject ? of.only_subject
                                : subject_of(with_namespace(of.subject, scope), of.groups)),
        ns(scope) {}

  const Contract* contract;
  const Role* role = nullptr;
  std::shared_ptr<const NamedUser> subject;
  std::string_view ns;

  /// Bindings for everyone are no sign that the subject has been installed.
  [[nodiscard]] bool is_named_by(const Binding& binding) const {
    User user = subject->user();
    std::vector<std::string_view> groups(user.groups.begin(), user.groups.end());
    std::erase_if(groups, [&](std::string_view group) {
      return is_crowd({true, group}) ||
             (contract->spans_namespaces() && group.starts_with("system:serviceaccounts:"));
    });
    user.groups = groups;
    return applies_to(binding, user);
  }

  [[nodiscard]] bool is_installed(const Rbac& rbac) const {
    return std::ranges::any_of(rbac.bindings_of(subject->user(), ns),
                               [&](const Binding* binding) { return is_named_by(*binding); });
  }

  /// Whether the subject's permissions rest on the written binding, or on one of `roles`.
  [[nodiscard]] bool is_touched(const Review& review, const Facts& facts,
                                std::span<const Role* const> roles) const {
    const User user = subject->user();
    // A new object cannot take anything away, so only the subject's own are worth a word.
    const auto counts = [&](const Binding* binding) {
      return binding != nullptr && (binding->meta.ns.empty() || binding->meta.ns == ns) &&
             (review.old ? applies_to(*binding, user) : is_named_by(*binding));
    };
    const auto gives_role = [&](const Binding* binding) {
      return std::ranges::find(roles, binding->role, &Role::ref) != roles.end() && counts(binding);
    };
    return (counts(review.object.binding) || counts(review.old.binding) ||
            (!roles.empty() &&
             std::ranges::any_of(facts.rbac.bindings_of(user, ns), gives_role))) &&
           (!review.old || !contract->spans_namespaces() || is_installed(facts.change.before()));
  }

  [[nodiscard]] Permissions permissions(const Rbac& rbac) const {
    if (role == nullptr) {
      return settled_permissions(holdings(rbac, subject->user(), ns), rbac);
    }
    const Holding itself{nullptr, rbac.role(role->ref())};
    return settled_permissions({&itself, 1}, rbac);
  }

  [[nodiscard]] std::string title() const {
    return role == nullptr ? printable(subject->user().name) : describe(role->ref());
  }

  [[nodiscard]] Finding lacks(Severity severity, const RuleList& missing, std::string_view why,
                              const Facts& facts) const {
    std::string destination = title();
    if (role == nullptr) {
      destination = "a role bound to " + destination + in_scope(ns);
    } else if (!role->aggregates.empty()) {
      destination = "a role that is aggregated into " + destination;
    }
    Finding finding{.severity = severity,
                    .message = fmt::format("contract {}: {} lacks {}{}", contract->name, title(),
                                           describe(missing), why)};
    const bool takes_rules = role != nullptr && role->aggregates.empty();
    const Triage sorted = triage(missing, ns, facts);
    finding.fixes = {advise(
        sorted, "contract " + contract->name,
        add_rules_to(destination, sorted.to_grant, takes_rules ? role->ref() : ObjectRef()))};
    if (role == nullptr) {
      finding.witnesses.absence =
          Witnesses::Absence{std::string(subject->user().name), std::string(ns), missing};
    }
    return finding;
  }
};

class RequiredPermissions final : public Policy {
 public:
  explicit RequiredPermissions(const Settings& settings) {
    for (const Settings& contract : settings["contracts"].items()) {
      contracts_.emplace_back(contract);
    }
  }

  void evaluate(const Review& review, const Facts& facts, Findings& findings) const override {
    if (contracts_.empty()) {
      return;
    }
    const std::vector<const Role*> roles = facts.change.affected_roles();
    for (const Contract& contract : contracts_) {
      if (review.target.kind == Kind::CustomResourceDefinition) {
        check_definition(contract, review, facts, findings);
      } else if (contract.is_on_subject()) {
        check_subjects(contract, review, facts, roles, findings);
      } else {
        for (const Role* role : roles) {
          if (contract.is_on(role->ref())) {
            check_write({contract, role}, review, facts, findings);
          }
        }
      }
    }
  }

  [[nodiscard]] std::vector<std::string> unused_settings(const Facts& facts) const override {
    std::vector<std::string> lines;
    for (const Contract& contract : contracts_) {
      if (existing_holders(contract, facts.rbac).empty()) {
        lines.push_back(fmt::format("{}: contract {} matches no {}", contract.location,
                                    contract.name, contract.is_on_subject() ? "binding" : "role"));
      }
    }
    return lines;
  }

 private:
  /// A shared role can break one contract in thousands of namespaces, and a few make the point.
  static constexpr std::size_t most_findings_for_a_contract = 3;

  static std::set<std::string_view> all_scopes(const Contract& contract, const Rbac& rbac) {
    if (!contract.spans_namespaces()) {
      return {contract.ns};
    }
    const std::vector<std::string_view> all = rbac.namespaces();
    return {all.begin(), all.end()};
  }

  static std::vector<Holder> existing_holders(const Contract& contract, const Rbac& rbac) {
    std::vector<Holder> holders;
    if (!contract.is_on_subject()) {
      for (const Role* role : contract.roles(rbac)) {
        holders.emplace_back(contract, role);
      }
      return holders;
    }
    for (const std::string_view ns : all_scopes(contract, rbac)) {
      if (Holder holder(contract, ns); glob_match(contract.ns, ns) && holder.is_installed(rbac)) {
        holders.push_back(std::move(holder));
      }
    }
    return holders;
  }

  /// The namespaces in which a cluster-scoped write takes away something that the contract lists.
  static std::set<std::string_view> scopes_that_lose(const Contract& contract, const Facts& facts) {
    const std::string subjects = with_namespace(contract.subject, "*");
    const auto could_be_subject = [&](const Binding& /*binding*/, const Subject& subject) {
      return subject.is_group || glob_match(subjects, subject.name);
    };
    RuleList needs = contract.discovered(facts.discovery);
    needs.add(contract.listed);
    std::set<std::string_view> scopes;
    for (const Grant& grant : facts.change.lost({.rules = needs, .selects = could_be_subject})) {
      const std::string_view home =
          subjects == contract.subject ? "" : service_account_namespace(grant.subject->name);
      if (grant.ns.empty() && home.empty()) {
        scopes.merge(all_scopes(contract, facts.rbac));
        break;
      }
      scopes.insert(grant.ns.empty() ? home : grant.ns);
    }
    return scopes;
  }

  static void check_subjects(const Contract& contract, const Review& review, const Facts& facts,
                             std::span<const Role* const> roles, Findings& findings) {
    const std::size_t most_findings = findings.size() + most_findings_for_a_contract;
    const auto check_in = [&](std::string_view ns) {
      if (findings.size() < most_findings && glob_match(contract.ns, ns)) {
        if (const Holder holder(contract, ns); holder.is_touched(review, facts, roles)) {
          check_write(holder, review, facts, findings);
        }
      }
    };
    if (!review.target.ns.empty()) {
      check_in(review.target.ns);
    } else if (!contract.spans_namespaces()) {
      check_in(contract.ns);
    } else if (review.old) {
      std::ranges::for_each(scopes_that_lose(contract, facts), check_in);
    }
  }

  static void check_write(const Holder& holder, const Review& review, const Facts& facts,
                          Findings& findings) {
    const Contract& contract = *holder.contract;
    const Rbac& before = facts.change.before();
    const Permissions held = holder.permissions(facts.change.after());
    // Until it is updated, a role that stands alone is complete. Anything else arrives in pieces.
    const bool whole = holder.role != nullptr && holder.role->ref() == review.target &&
                       holder.role->aggregates.empty();

    const auto check = [&](Rules needs, Severity severity, std::string_view why) {
      const RuleList missing = held.missing(needs);
      if (missing.empty()) {
        return;
      }
      if (!review.old) {
        findings.push_back(holder.lacks(whole ? severity : Severity::Warn, missing, why, facts));
      } else if (const RuleList was_missing = holder.permissions(before).missing(needs);
                 !Permissions(was_missing).covers(missing)) {
        findings.push_back(holder.lacks(review.object ? severity : Severity::Warn, missing,
                                        review.object ? why : " once this is deleted", facts));
      } else if (whole && review.object) {
        findings.push_back(holder.lacks(Severity::Warn, missing, why, facts));
      } else {
        return;
      }
      findings.back().field = review.object.role != nullptr ? "rules" : "";
    };
    check(contract.listed, Severity::Deny, "");
    // A rollback leaves its CRD behind, and must not be refused for that.
    check(contract.discovered(facts.discovery), Severity::Warn, ", which the cluster serves");
  }

  static void check_definition(const Contract& contract, const Review& review, const Facts& facts,
                               Findings& findings) {
    if (review.operation != Operation::Create) {
      return;
    }
    const Rbac& rbac = facts.rbac;
    const std::size_t most_findings = findings.size() + most_findings_for_a_contract;
    Discovery added;
    added.add_definition(review.object.json);
    const RuleList needs = contract.discovered(added);
    for (const Holder& holder :
         needs.empty() ? std::vector<Holder>() : existing_holders(contract, rbac)) {
      if (const RuleList missing = holder.permissions(rbac).missing(needs);
          !missing.empty() && findings.size() < most_findings) {
        findings.push_back(holder.lacks(Severity::Warn, missing, ", which this CRD adds", facts));
      }
    }
  }

  std::vector<Contract> contracts_;
};

}  // namespace

PolicyDefinition required_permissions() {
  EnumSet<Kind> kinds = rbac_kinds;
  kinds.add(Kind::CustomResourceDefinition);
  return {.name = "required-permissions",
          .summary =
              "Denies a write that leaves a contract's listed needs short. Warns about needs "
              "that follow discovery, and about deleting what a contract rests on.",
          .kinds = kinds,
          .operations = {Operation::Create, Operation::Update, Operation::Delete},
          .make = make_policy<RequiredPermissions>};
}

}  // namespace portcullis::policies
