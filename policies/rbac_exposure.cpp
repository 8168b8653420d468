// Dangerous permissions must not reach everyone, nor the stock roles that everyone hands out. The
// write that has that effect is judged, whether it is a binding, a wider role or a label.
#include <fmt/format.h>

#include <array>

#include "built_in.hpp"
#include "portcullis/danger.hpp"
#include "portcullis/discovery.hpp"
#include "rbac/shortfall.hpp"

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

constexpr ObjectRef cluster_role(std::string_view name) { return {Kind::ClusterRole, "", name}; }

class RbacExposure final : public Policy {
 public:
  void evaluate(const Review& review, const Facts& facts, Findings& findings) const override {
    check_crowds(review, facts.change, findings);
    if (review.object.binding != nullptr) {
      check_cluster_admin(*review.object.binding, facts.change, findings);
      return;
    }
    if (review.target.ns.empty()) {
      check_stock_aggregates(facts.change, findings);
    }
    if (std::ranges::find(findings, Severity::Deny, &Finding::severity) == findings.end() ||
        review.old) {
      check_powers(*review.object.role, facts.change, findings);
    }
  }

 private:
  void check_crowds(const Review& review, const Change& change, Findings& findings) const {
    constexpr std::size_t most_subjects = 8;
    const Binding* const written = review.object.binding;
    for (Grant& grant : change.grants(
             {.rules = unsafe_for_readers,
              .except = &everyone_has_,
              .selects = [](const Binding&, const Subject& subject) { return is_crowd(subject); },
              .most = written == nullptr ? 1 : most_subjects})) {
      const std::string gift = fmt::format("this gives {} ({}) {}", crowd(*grant.subject),
                                           grant.subject->name, describe_plainly(grant.rules));
      if (written == nullptr) {
        findings.push_back(
            finding_about(grant, Severity::Deny,
                          fmt::format("through {}, {}", describe(grant.binding->ref()), gift),
                          {{"Put these permissions in a role of their own, and bind that to those "
                            "who need it"}}));
        continue;
      }
      grant.field =
          indexed("subjects", static_cast<std::size_t>(grant.subject - written->subjects.data()));
      findings.push_back(
          finding_about(grant, Severity::Deny, gift + in_scope(grant.ns),
                        {{"Bind the role to the users or service accounts that need it"}}));
    }
  }

  static void check_cluster_admin(const Binding& binding, const Change& change,
                                  Findings& findings) {
    if (binding.role != cluster_role("cluster-admin")) {
      return;
    }
    const auto admins = change.gained({.selects = [](const Binding&, const Subject& subject) {
      return !is_crowd(subject) && subject != Subject{true, "system:masters"};
    }});
    if (!admins.empty()) {
      findings.push_back(finding_about(
          admins.front(), Severity::Warn,
          fmt::format("this makes {}{} cluster-admin{}", printable(admins.front().subject->name),
                      admins.size() == 1 ? "" : " and " + count_of(admins.size() - 1, "other"),
                      in_scope(binding.meta.ns)),
          {{"Bind a role with only the permissions that are needed"}}));
    }
  }

  void check_stock_aggregates(const Change& change, Findings& findings) const {
    const auto report = [&](Severity severity, const Grant& grant, std::string_view stock) {
      findings.push_back(finding_about(
          grant, severity,
          fmt::format("by aggregation, everyone with the {} role gains {}", stock,
                      describe_plainly(grant.rules)),
          {{fmt::format("Move these permissions to a role that is not aggregated into {}",
                        stock)}}));
    };
    const auto viewers = change.contribution(
        cluster_role("view"), "", {.rules = unsafe_for_readers, .except = &everyone_has_});
    if (!viewers) {
      if (const auto editors = change.contribution(
              cluster_role("edit"), "", {.rules = unsafe_for_editors, .except = &editors_have_})) {
        report(Severity::Deny, *editors, "edit");
      }
      return;
    }
    std::array<RuleList, 2> by_severity;
    // Merging may have put a resource and its subresource in one rule.
    for (const Rule& rule : viewers->rules) {
      for (const std::string_view& resource : rule.resources) {
        Rule part = rule;
        part.resources = {&resource, 1};
        by_severity.at(is_add_on_subresource_write(part) ? 0 : 1).add(part);
      }
    }
    for (const Severity severity : {Severity::Deny, Severity::Warn}) {
      const RuleList& rules = by_severity.at(static_cast<std::size_t>(severity));
      if (const auto part = change.contribution(cluster_role("view"), "", {.rules = rules})) {
        report(severity, *part, "view");
      }
    }
  }

  static void check_powers(const Role& role, const Change& change, Findings& findings) {
    const Rules stock = stock_powers(role.ref());
    const auto is_full = [](const Rule& rule) {
      return contains(rule.api_groups, "*") && contains(rule.resources, "*") &&
             contains(rule.verbs, "*") && rule.resource_names.empty();
    };
    if (const auto full = std::ranges::find_if(role.rules, is_full); full != role.rules.end()) {
      if (std::ranges::none_of(stock, is_full)) {
        findings.push_back(
            {.severity = Severity::Warn,
             .field = indexed("rules", static_cast<std::size_t>(full - role.rules.begin())),
             .message = "this grants every verb on every resource, including secrets and RBAC",
             .fixes = {{"List the groups, resources and verbs that are needed"}},
             .violation = Violation{{"everything"}}});
      }
      return;
    }
    const Permissions except = stock.empty() ? Permissions() : Permissions(stock);
    const auto powers =
        change.contribution(role.ref(), role.meta.ns, {.rules = escalation, .except = &except});
    // What an aggregate collects is reported at the role that it comes from.
    if (powers && powers->field != "aggregationRule") {
      findings.push_back(finding_about(
          *powers, Severity::Warn,
          fmt::format(
              "this grants {}, with which a holder can gain permissions that it was never given",
              describe(powers->rules)),
          {{"List only the verbs that are needed, and limit escalate, bind and impersonate with "
            "resourceNames"}}));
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
