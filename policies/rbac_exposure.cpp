// Dangerous permissions must not reach everyone, nor the stock roles that everyone hands out. The
// write that has that effect is judged, whether it is a binding, a wider role or a label.
#include <fmt/format.h>

#include <array>

#include "built_in.hpp"
#include "portcullis/discovery.hpp"
#include "rbac/grants.hpp"

namespace portcullis::policies {
namespace {

template <typename... Text>
constexpr auto names(Text... text) {
  return std::array<std::string_view, sizeof...(Text)>{text...};
}

constexpr auto any = names("*");
constexpr auto core = names("");
constexpr auto rbac = names(rbac_group);
constexpr auto authentication = names("authentication.k8s.io");
constexpr auto authorization = names("authorization.k8s.io");

constexpr auto reads = names("get", "list", "watch");
constexpr auto writes = names("create", "update", "patch", "delete", "deletecollection");
constexpr auto get = names("get");
constexpr auto create = names("create");
constexpr auto escalate = names("escalate");
constexpr auto escalate_or_bind = names("escalate", "bind");
constexpr auto impersonate = names("impersonate");

constexpr auto secrets = names("secrets");
/// A WebSocket opens with a GET, so that is enough to run commands through these.
constexpr auto shells = names("pods/exec", "pods/attach", "nodes/proxy");
constexpr auto roles = names("roles", "clusterroles");
constexpr auto identities = names("users", "groups", "serviceaccounts");
constexpr auto identity_details = names("uids", "userextras/scopes");
constexpr auto service_accounts = names("serviceaccounts");
constexpr auto own_identity = names("selfsubjectreviews");
constexpr auto own_access = names("selfsubjectaccessreviews", "selfsubjectrulesreviews");

constexpr Rule on(Names groups, Names resources, Names verbs) {
  return {.api_groups = groups, .resources = resources, .verbs = verbs};
}

constexpr Rule everything = on(any, any, any);
constexpr std::array escalation{on(rbac, roles, escalate_or_bind),
                                on(core, identities, impersonate),
                                on(authentication, identity_details, impersonate)};
constexpr std::array unsafe_for_readers{on(any, any, writes),  on(core, secrets, reads),
                                        on(core, shells, get), escalation[0],
                                        escalation[1],         escalation[2]};
constexpr std::array unsafe_for_editors{on(rbac, any, writes), escalation[0], escalation[1],
                                        escalation[2]};

// What Kubernetes itself grants.
constexpr std::array stock_for_everyone{on(authorization, own_access, create),
                                        on(authentication, own_identity, create)};
constexpr std::array stock_for_editors{on(core, service_accounts, impersonate)};
constexpr std::array stock_for_aggregation{on(rbac, roles, escalate)};

/// The powers for which a stock role draws no warning.
Rules stock_powers(const ObjectRef& role) {
  if (role.kind != Kind::ClusterRole) {
    return {};
  }
  if (role.name == "cluster-admin") {
    return {&everything, 1};
  }
  if (role.name == "system:controller:clusterrole-aggregation-controller") {
    return stock_for_aggregation;
  }
  return contains(names("system:aggregate-to-edit", "edit", "admin"), role.name)
             ? Rules(stock_for_editors)
             : Rules();
}

/// Who a subject really is, if it is a crowd; otherwise empty.
std::string_view crowd(const Subject& subject) {
  if (subject.name == (subject.is_group ? "system:unauthenticated" : "system:anonymous")) {
    return "anonymous users";
  }
  if (subject.is_group && subject.name == "system:authenticated") {
    return "everyone authenticated";
  }
  return subject.is_group && subject.name == "system:serviceaccounts" ? "all service accounts" : "";
}

/// Service accounts are authenticated too, so a move from the larger crowd to them adds nothing.
std::vector<std::string> crowd_keys(const Subject& subject) {
  std::vector<std::string> keys{fmt::format("crowd/{}", crowd(subject))};
  if (subject.name == "system:authenticated") {
    keys.push_back(fmt::format("crowd/{}", crowd({true, "system:serviceaccounts"})));
  }
  return keys;
}

bool is_for_a_crowd(const Binding& binding) {
  return std::ranges::any_of(binding.subjects, [](const auto& s) { return !crowd(s).empty(); });
}

bool is_add_on_subresource_write(const Rule& rule) {
  const auto is_add_on = [](std::string_view group) {
    return group != "*" && Discovery::built_in().group(group) == nullptr;
  };
  const auto is_subresource = [](std::string_view resource) {
    return resource.find('/') != std::string_view::npos;
  };
  return std::ranges::all_of(rule.api_groups, is_add_on) &&
         std::ranges::all_of(rule.resources, is_subresource);
}

Finding exposure(Severity severity, Portion found, std::string message, std::string advice,
                 std::vector<std::string> keys) {
  return {.severity = severity,
          .field = std::move(found.field),
          .message = std::move(message),
          .fixes = {{std::move(advice)}},
          .violation = Violation{std::move(keys), std::move(found.rules)}};
}

class RbacExposure final : public Policy {
 public:
  void evaluate(const Review& review, const Facts& facts, Findings& findings) const override {
    if (review.object.binding != nullptr) {
      check_binding(*review.object.binding, facts.rbac, findings);
      return;
    }
    const Role& role = *review.object.role;
    const auto reached = roles_reached_by(role, facts.rbac);
    check_crowds(reached, facts.rbac, findings);
    if (role.meta.ns.empty()) {
      check_stock_aggregates(reached, facts.rbac, findings);
    }
    if (std::ranges::find(findings, Severity::Deny, &Finding::severity) == findings.end() ||
        review.old) {
      check_powers(role, facts.rbac, findings);
    }
  }

 private:
  void check_binding(const Binding& binding, const Rbac& cluster, Findings& findings) const {
    const Role* const role = is_for_a_crowd(binding) ? cluster.role(binding.role) : nullptr;
    const bool is_admin = binding.role == ObjectRef{Kind::ClusterRole, "", "cluster-admin"};
    const Portion found = role == nullptr ? Portion()
                                          : granted(*role, cluster, binding.meta.ns,
                                                    unsafe_for_readers, everyone_has_);
    std::vector<Subject> admins;
    for (std::size_t i = 0; i < binding.subjects.size(); ++i) {
      const Subject& subject = binding.subjects[i];
      if (found && !crowd(subject).empty()) {
        findings.push_back(exposure(
            Severity::Deny, {found.rules, indexed("subjects", i)},
            fmt::format("this gives {} ({}) {}{}", crowd(subject), subject.name,
                        describe(found.rules), in_scope(binding.meta.ns)),
            "Bind the role to the users or service accounts that need it", crowd_keys(subject)));
      } else if (is_admin && subject != Subject{true, "system:masters"}) {
        admins.push_back(subject);
      }
    }
    if (!admins.empty()) {
      findings.push_back(exposure(
          Severity::Warn, {.field = "roleRef"},
          fmt::format("this makes {}{} cluster-admin{}", printable(admins.front().name),
                      admins.size() == 1 ? "" : " and " + count_of(admins.size() - 1, "other"),
                      in_scope(binding.meta.ns)),
          "Bind a role with only the permissions that are needed", subject_keys("admin", admins)));
    }
  }

  void check_crowds(std::span<const Role* const> reached, const Rbac& cluster,
                    Findings& findings) const {
    for (const Role* each : reached) {
      const auto bindings = bindings_where(cluster, *each, is_for_a_crowd);
      if (bindings.empty()) {
        continue;
      }
      const Binding& binding = *bindings.front();
      Portion found =
          granted(*reached.front(), cluster, binding.meta.ns, unsafe_for_readers, everyone_has_);
      if (!found) {
        continue;
      }
      const Subject& subject = *std::ranges::find_if(
          binding.subjects, [](const Subject& s) { return !crowd(s).empty(); });
      cluster.rely_on(binding.ref());
      rely_on_aggregation(cluster, reached);
      std::string message =
          fmt::format("through {}, this gives {} ({}) {}", describe(binding.ref()), crowd(subject),
                      subject.name, describe(found.rules));
      findings.push_back(exposure(Severity::Deny, std::move(found), std::move(message),
                                  "Put these permissions in a role of their own, and bind that to "
                                  "those who need it",
                                  {fmt::format("crowd/{}", each->meta.name)}));
    }
  }

  /// The stock label is enough: the stock roles need not be among the facts.
  static bool ends_up_in(std::string_view stock, std::span<const Role* const> reached,
                         const Rbac& cluster) {
    const std::string label = aggregation_label(stock);
    const auto found = std::ranges::find_if(reached, [&](const Role* role) {
      return role->meta.name == stock || find_label(role->labels, label) == "true";
    });
    if (found != reached.end() && found != reached.begin()) {
      rely_on_aggregation(cluster, reached);
    }
    return found != reached.end();
  }

  void check_stock_aggregates(std::span<const Role* const> reached, const Rbac& cluster,
                              Findings& findings) const {
    const auto report = [&](Severity severity, Portion found, std::string_view stock) {
      if (found) {
        std::string message = fmt::format("by aggregation, everyone with the {} role gains {}",
                                          stock, describe(found.rules));
        findings.push_back(exposure(
            severity, std::move(found), std::move(message),
            fmt::format("Move these permissions to a role that is not aggregated into {}", stock),
            // Kubernetes aggregates view into edit, so a move from one to the other adds nothing.
            {std::string(stock), "edit"}));
      }
    };
    const Role& role = *reached.front();
    if (ends_up_in("view", reached, cluster)) {
      const Portion found = granted(role, cluster, "", unsafe_for_readers, everyone_has_);
      std::array<Portion, 2> by_severity{{{.field = found.field}, {.field = found.field}}};
      // Merging may have put a resource and its subresource in one rule.
      for (const Rule& rule : found.rules) {
        for (const std::string_view& resource : rule.resources) {
          Rule part = rule;
          part.resources = {&resource, 1};
          by_severity.at(is_add_on_subresource_write(part) ? 0 : 1).rules.add(part);
        }
      }
      for (const Severity severity : {Severity::Deny, Severity::Warn}) {
        Portion& part = by_severity.at(static_cast<std::size_t>(severity));
        part.rules = compact(part.rules);
        report(severity, std::move(part), "view");
      }
    } else if (ends_up_in("edit", reached, cluster)) {
      report(Severity::Deny, granted(role, cluster, "", unsafe_for_editors, editors_have_), "edit");
    }
  }

  static void check_powers(const Role& role, const Rbac& cluster, Findings& findings) {
    const Rules stock = stock_powers(role.ref());
    const auto is_full = [](const Rule& rule) {
      return contains(rule.api_groups, "*") && contains(rule.resources, "*") &&
             contains(rule.verbs, "*") && rule.resource_names.empty();
    };
    if (const auto full = std::ranges::find_if(role.rules, is_full); full != role.rules.end()) {
      if (std::ranges::none_of(stock, is_full)) {
        findings.push_back(
            exposure(Severity::Warn,
                     {RuleList({&everything, 1}),
                      indexed("rules", static_cast<std::size_t>(full - role.rules.begin()))},
                     "this grants every verb on every resource, including secrets and RBAC",
                     "List the groups, resources and verbs that are needed", {"power"}));
      }
      return;
    }
    const Role own_rules{.rules = role.rules};
    if (Portion found = granted(own_rules, cluster, role.meta.ns, escalation,
                                stock.empty() ? Permissions() : Permissions(stock))) {
      std::string message = fmt::format(
          "this grants {}, with which a holder can gain permissions "
          "that it was never given",
          describe(found.rules));
      findings.push_back(exposure(Severity::Warn, std::move(found), std::move(message),
                                  "List only the verbs that are needed, and limit escalate, bind "
                                  "and impersonate with resourceNames",
                                  {"power"}));
    }
  }

  Permissions everyone_has_{stock_for_everyone};
  Permissions editors_have_{stock_for_editors};
};

}  // namespace

PolicyDefinition rbac_exposure() {
  return {.name = "rbac-exposure",
          .summary =
              "Denies writes, secrets and escalation verbs for everyone, and unsafe "
              "aggregation into view or edit. Warns about escalation verbs, full wildcards "
              "and bindings to cluster-admin.",
          .kinds = rbac_kinds,
          .make = make_policy<RbacExposure>};
}

}  // namespace portcullis::policies
