// A contract states what a role, or a subject over all its bindings, must be able to do. It finds
// the permission that nobody remembered to add, which no check on the rules that are there can.
#include <fmt/format.h>

#include <array>

#include "built_in.hpp"
#include "portcullis/discovery.hpp"
#include "rbac/shortfall.hpp"

namespace portcullis::policies {
namespace {

/// A service account is in its usual groups as well as those listed.
std::unique_ptr<const NamedUser> subject_of(const std::string& name,
                                            std::vector<std::string> groups) {
  const NamedUser plain(name);
  groups.insert(groups.end(), plain.user().groups.begin(), plain.user().groups.end());
  return std::make_unique<const NamedUser>(name, std::move(groups));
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
      subject = subject_of(user.text(), user_groups.texts());
      ns = user_ns.text();
      if (ns.find('*') != std::string::npos) {
        user_ns.fail("must be one namespace; leave it out for cluster-wide");
      }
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
  std::unique_ptr<const NamedUser> subject;
  /// A glob for a Role's namespace, or where a subject needs the permissions.
  std::string ns;
  RuleList listed;
  RuleList per_group;
};

/// What a contract is measured against: one role, or its subject if that is null.
struct Holder {
  const Contract& contract;
  const Role* role;

  [[nodiscard]] Permissions permissions(const Rbac& rbac) const {
    if (role == nullptr) {
      return settled_permissions(holdings(rbac, contract.subject->user(), contract.ns), rbac);
    }
    const Holding itself{nullptr, rbac.role(role->ref())};
    return settled_permissions({&itself, 1}, rbac);
  }

  [[nodiscard]] std::string title() const {
    return role == nullptr ? printable(contract.subject->user().name) : describe(role->ref());
  }

  [[nodiscard]] Finding lacks(Severity severity, const RuleList& missing,
                              std::string_view why) const {
    std::string destination = title();
    if (role == nullptr) {
      destination = "a role bound to " + destination + in_scope(contract.ns);
    } else if (!role->aggregates.empty()) {
      destination = "a role that is aggregated into " + destination;
    }
    Finding finding{.severity = severity,
                    .message = fmt::format("contract {}: {} lacks {}{}", contract.name, title(),
                                           describe(missing), why)};
    const bool takes_rules = role != nullptr && role->aggregates.empty();
    finding.fixes = {add_rules_to(destination, missing, takes_rules ? role->ref() : ObjectRef())};
    if (role == nullptr) {
      finding.witnesses.absence =
          Witnesses::Absence{std::string(contract.subject->user().name), contract.ns, missing};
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
    for (const Contract& contract : contracts_) {
      if (review.target.kind == Kind::CustomResourceDefinition) {
        check_definition(contract, review, facts.rbac, findings);
        continue;
      }
      for (const Holder& holder : affected_holders(contract, review, facts)) {
        check_write(holder, review, facts, findings);
      }
    }
  }

  [[nodiscard]] std::vector<std::string> unused_settings(const Facts& facts) const override {
    std::vector<std::string> lines;
    for (const Contract& contract : contracts_) {
      if (existing_holders(contract, facts.rbac).empty()) {
        lines.push_back(fmt::format("{}: contract {} matches no {}", contract.location,
                                    contract.name, contract.subject ? "binding" : "role"));
      }
    }
    return lines;
  }

 private:
  /// Bindings for everyone are no sign that the subject has been installed.
  static bool is_for(const Contract& contract, const Binding& binding) {
    User user = contract.subject->user();
    std::vector<std::string_view> groups(user.groups.begin(), user.groups.end());
    std::erase_if(groups, [](std::string_view group) { return is_crowd({true, group}); });
    user.groups = groups;
    return applies_to(binding, user);
  }

  static std::vector<Holder> existing_holders(const Contract& contract, const Rbac& rbac) {
    std::vector<Holder> holders;
    if (!contract.subject) {
      for (const Role* role : contract.roles(rbac)) {
        holders.push_back({contract, role});
      }
    } else if (std::ranges::any_of(rbac.bindings_of(contract.subject->user(), contract.ns),
                                   [&](const Binding* each) { return is_for(contract, *each); })) {
      holders.push_back({contract, nullptr});
    }
    return holders;
  }

  static std::vector<Holder> affected_holders(const Contract& contract, const Review& review,
                                              const Facts& facts) {
    const Rbac& rbac = facts.rbac;
    const std::vector<const Role*> roles = facts.change.affected_roles();
    std::vector<Holder> holders;
    if (!contract.subject) {
      for (const Role* role : roles) {
        if (contract.is_on(role->ref())) {
          holders.push_back({contract, role});
        }
      }
      return holders;
    }
    const User user = contract.subject->user();
    // A new object cannot take anything away, so only the subject's own are worth a word.
    const auto counts = [&](const Binding* binding) {
      return binding != nullptr && (binding->meta.ns.empty() || binding->meta.ns == contract.ns) &&
             (review.old ? applies_to(*binding, user) : is_for(contract, *binding));
    };
    const auto gives_role = [&](const Binding* binding) {
      return counts(binding) && std::ranges::find(roles, binding->role, &Role::ref) != roles.end();
    };
    if (counts(review.object.binding) || counts(review.old.binding) ||
        (!roles.empty() && std::ranges::any_of(rbac.bindings_of(user, contract.ns), gives_role))) {
      holders.push_back({contract, nullptr});
    }
    return holders;
  }

  static void check_write(const Holder& holder, const Review& review, const Facts& facts,
                          Findings& findings) {
    const Contract& contract = holder.contract;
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
        findings.push_back(holder.lacks(whole ? severity : Severity::Warn, missing, why));
      } else if (const RuleList was_missing = holder.permissions(before).missing(needs);
                 !Permissions(was_missing).covers(missing)) {
        findings.push_back(holder.lacks(review.object ? severity : Severity::Warn, missing,
                                        review.object ? why : " once this is deleted"));
      } else if (whole && review.object) {
        findings.push_back(holder.lacks(Severity::Warn, missing, why));
      } else {
        return;
      }
      findings.back().field = review.object.role != nullptr ? "rules" : "";
    };
    check(contract.listed, Severity::Deny, "");
    // A rollback leaves its CRD behind, and must not be refused for that.
    check(contract.discovered(facts.discovery), Severity::Warn, ", which the cluster serves");
  }

  static void check_definition(const Contract& contract, const Review& review, const Rbac& rbac,
                               Findings& findings) {
    if (review.operation != Operation::Create) {
      return;
    }
    Discovery added;
    added.add_definition(review.object.json);
    const RuleList needs = contract.discovered(added);
    for (const Holder& holder :
         needs.empty() ? std::vector<Holder>() : existing_holders(contract, rbac)) {
      if (const RuleList missing = holder.permissions(rbac).missing(needs); !missing.empty()) {
        findings.push_back(holder.lacks(Severity::Warn, missing, ", which this CRD adds"));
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
