// Dangerous permissions must not reach everyone, nor the stock roles that everyone hands out. The
// write that has that effect is judged, whether it is a binding, a wider role or a label.
#include "embedded/rbac_exposure.hpp"

#include <fmt/format.h>

#include <array>

#include "built_in.hpp"
#include "portcullis/danger.hpp"
#include "portcullis/discovery.hpp"
#include "rbac/powers.hpp"
#include "rbac/rule_words.hpp"
#include "rbac/shortfall.hpp"
#include "rbac/stock_grants.hpp"

namespace portcullis::policies {
namespace {

constexpr std::string_view reads = "get list watch";
constexpr std::string_view writes = "create update patch delete deletecollection";

RuleList joined(std::initializer_list<Rules> lists) {
  RuleList all;
  for (const Rules rules : lists) {
    all.add(rules);
  }
  return all;
}

/// What must not be handed out, by who would receive it.
struct Unsafe {
  RuleList escalation =
      rules_from({{rbac_group, "roles clusterroles", "escalate bind"},
                  {"", "users groups serviceaccounts", "impersonate"},
                  {"authentication.k8s.io", "uids userextras/scopes", "impersonate"},
                  {"authentication.k8s.io", "users groups serviceaccounts nodes",
                   constrained_impersonation_verbs}});
  RuleList privileged_pods =
      rules_from({{"security.openshift.io", "securitycontextconstraints", "use"},
                  {"", "securitycontextconstraints", "use"}});
  RuleList for_editors =
      joined({rules_from({{rbac_group, "*", writes}}), escalation, privileged_pods});
  /// A WebSocket opens with a GET, so that is enough to get into a pod or a node.
  RuleList for_viewers = joined(
      {rules_from({{"*", "*", writes},
                   {"", "secrets", reads},
                   {"", "pods/exec pods/attach pods/portforward pods/proxy nodes/proxy", "get"}}),
       escalation, privileged_pods});
  RuleList for_crowds =
      joined({for_viewers, rules_from({{"", "services/proxy", "get"}}), std::array{internals}});
  RuleList for_anonymous_cluster_wide = joined({for_crowds, rules_from({{"*", "*", reads}})});
  /// Whoever writes these can send a Service's traffic into another namespace (CVE-2021-25740).
  RuleList endpoint_writes =
      rules_from({{"", "endpoints", "create update patch"},
                  {"discovery.k8s.io", "endpointslices", "create update patch"}});

 private:
  /// The API server's memory profiles, log level and host logs.
  static constexpr auto internal_urls =
      std::to_array<std::string_view>({"/debug/*", "/logs", "/logs/*"});
  static constexpr auto any_verb = std::to_array<std::string_view>({"*"});
  static constexpr Rule internals{.non_resource_urls = internal_urls, .verbs = any_verb};
};

/// The crowds that have the same stock grants and the same things to be kept from them.
enum class Audience : std::uint8_t { AnonymousClusterWide, Anonymous, LoggedIn, Authenticated };

Audience audience_of(const Binding& binding, const Subject& crowd) {
  if (is_anonymous(crowd)) {
    return binding.meta.ns.empty() ? Audience::AnonymousClusterWide : Audience::Anonymous;
  }
  return crowd == openshift_logins_group ? Audience::LoggedIn : Audience::Authenticated;
}

bool may_escalate(const Rule& rule) {
  return std::ranges::any_of(rule.verbs, [](std::string_view verb) {
    return verb == "*" || verb == "escalate" || verb == "bind" || verb.starts_with("impersonate");
  });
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
  explicit RbacExposure(const Settings& settings) : stock_(settings["stock"]) {}

  void evaluate(const Review& review, const Facts& facts, Findings& findings) const override {
    check_crowds(review, facts, findings);
    if (review.object.binding != nullptr) {
      check_cluster_admin(*review.object.binding, facts, findings);
      return;
    }
    if (review.target.ns.empty()) {
      check_stock_aggregates(facts, findings);
    }
    if (std::ranges::find(findings, Severity::Deny, &Finding::severity) == findings.end() ||
        review.old) {
      check_powers(*review.object.role, facts, findings);
    }
  }

 private:
  /// New ones first.
  [[nodiscard]] std::vector<Grant> unsafe_grants_to_crowds(const Facts& facts,
                                                           std::size_t most) const {
    // Nearly every write ends here, after one question.
    if (facts.change
            .grants({.selects = [](const Binding&, const Subject& s) { return is_crowd(s); },
                     .most = 1})
            .empty()) {
      return {};
    }
    static constexpr auto audiences = std::to_array<std::pair<Audience, Subject>>(
        {{Audience::AnonymousClusterWide, anonymous_user},
         {Audience::Anonymous, anonymous_user},
         {Audience::Authenticated, authenticated_group},
         {Audience::LoggedIn, openshift_logins_group}});
    std::vector<Grant> found;
    for (const auto& [audience, example] : audiences) {
      const RuleList stock = stock_.of_crowd(example, facts.platform);
      const Permissions except(stock);
      std::ranges::move(
          facts.change.grants({.rules = audience == Audience::AnonymousClusterWide
                                            ? unsafe_.for_anonymous_cluster_wide
                                            : unsafe_.for_crowds,
                               .except = &except,
                               .selects =
                                   [&](const Binding& binding, const Subject& subject) {
                                     return is_crowd(subject) &&
                                            audience_of(binding, subject) == audience;
                                   },
                               .most = most}),
          std::back_inserter(found));
    }
    std::ranges::stable_partition(found, &Grant::is_new);
    found.resize(std::min(found.size(), most));
    return found;
  }

  void check_crowds(const Review& review, const Facts& facts, Findings& findings) const {
    constexpr std::size_t most_subjects = 8;
    const Binding* const written = review.object.binding;
    for (Grant& grant : unsafe_grants_to_crowds(facts, written == nullptr ? 1 : most_subjects)) {
      const std::string gift = fmt::format("this gives {} ({}) {}", crowd(*grant.subject),
                                           grant.subject->name, describe_plainly(grant.rules));
      if (written == nullptr) {
        // The role's writer may have no right to read the binding.
        Finding& finding =
            findings.emplace_back(finding_about(grant, Severity::Deny, "through a binding, " + gift,
                                                {{"Put these permissions in a role of their own, "
                                                  "and bind that to those who need it"}}));
        finding.privileged_detail =
            fmt::format("The binding is {}.", describe(grant.binding->ref()));
        continue;
      }
      grant.field =
          indexed("subjects", static_cast<std::size_t>(grant.subject - written->subjects.data()));
      findings.push_back(
          finding_about(grant, Severity::Deny, gift + in_scope(grant.ns),
                        {{"Bind the role to the users or service accounts that need it"}}));
    }
  }

  void check_cluster_admin(const Binding& binding, const Facts& facts, Findings& findings) const {
    // Whoever can create every resource can create this one, and few roles allow that.
    if ((powers_of(binding.role, facts.change.after()).on_every_name &
         set_of(Power::CreateClusterRoleBindings)) == 0) {
      return;
    }
    auto admins = cluster_admin_grants(
        facts.change, {.selects = [&](const Binding&, const Subject& subject) {
          return !is_crowd(subject) && !stock_.is_administrator(subject, facts.platform);
        }});
    std::erase_if(admins, [](const Grant& grant) { return !grant.is_new; });
    if (admins.empty()) {
      return;
    }
    findings.push_back(finding_about(
        admins.front(), Severity::Warn,
        fmt::format("this makes {}{} cluster-admin{}{}", printable(admins.front().subject->name),
                    admins.size() == 1 ? "" : " and " + count_of(admins.size() - 1, "other"),
                    binding.meta.ns.empty() ? "" : in_scope(binding.meta.ns),
                    binding.role == cluster_role("cluster-admin")
                        ? ""
                        : fmt::format(", since {} can read and write every resource",
                                      describe(binding.role))),
        {{"Bind a role with only the permissions that are needed"}}));
  }

  static Finding about_aggregation(const Grant& grant, Severity severity, std::string_view stock,
                                   std::string_view consequence = "") {
    return finding_about(
        grant, severity,
        fmt::format("by aggregation, everyone with the {} role gains {}{}", stock,
                    describe_plainly(grant.rules), consequence),
        {{fmt::format("Move these permissions to a role that is not aggregated into {}", stock)}});
  }

  void check_stock_aggregates(const Facts& facts, Findings& findings) const {
    const auto affected = facts.change.affected_roles();
    const auto reaches = [&](std::string_view stock) {
      return std::ranges::find(affected, cluster_role(stock), &Role::ref) != affected.end();
    };
    if (reaches("view") && check_view(facts, findings)) {
      return;
    }
    if (reaches("edit")) {
      const RuleList stock = joined({stock_.of_role("edit", facts.platform),
                                     stock_.of_crowd(authenticated_group, facts.platform)});
      const Permissions except(stock);
      if (const auto unsafe = facts.change.contribution(
              cluster_role("edit"), "", {.rules = unsafe_.for_editors, .except = &except})) {
        findings.push_back(about_aggregation(*unsafe, Severity::Deny, "edit"));
      }
    }
    for (const std::string_view stock : {"edit", "admin"}) {
      const auto unsafe = reaches(stock)
                              ? facts.change.contribution(cluster_role(stock), "",
                                                          {.rules = unsafe_.endpoint_writes})
                              : std::nullopt;
      // What an aggregate collects is reported at the role that it comes from.
      if (unsafe && unsafe->field != "aggregationRule") {
        findings.push_back(about_aggregation(
            *unsafe, Severity::Warn, stock,
            ", and so can send a Service's traffic into other namespaces (CVE-2021-25740)"));
        return;
      }
    }
  }

  /// Returns whether it denies, which leaves nothing to add about editors.
  bool check_view(const Facts& facts, Findings& findings) const {
    const RuleList stock = stock_.of_crowd(authenticated_group, facts.platform);
    const Permissions except(stock);
    const auto unsafe = facts.change.contribution(
        cluster_role("view"), "", {.rules = unsafe_.for_viewers, .except = &except});
    if (!unsafe) {
      return false;
    }
    std::array<RuleList, 2> by_severity;
    // Merging may have put a resource and its subresource in one rule.
    for (const Rule& rule : unsafe->rules) {
      for (const std::string_view& resource : rule.resources) {
        Rule part = rule;
        part.resources = {&resource, 1};
        by_severity.at(is_add_on_subresource_write(part) ? 0 : 1).add(part);
      }
    }
    for (const Severity severity : {Severity::Deny, Severity::Warn}) {
      const RuleList& rules = by_severity.at(static_cast<std::size_t>(severity));
      if (const auto part = facts.change.contribution(cluster_role("view"), "", {.rules = rules})) {
        findings.push_back(about_aggregation(*part, severity, "view"));
      }
    }
    return !by_severity.back().empty();
  }

  void check_powers(const Role& role, const Facts& facts, Findings& findings) const {
    const bool is_admin = amounts_to_cluster_admin(role.rules);
    if (!is_admin && std::ranges::none_of(role.rules, may_escalate)) {
      return;
    }
    const RuleList stock =
        role.meta.ns.empty() ? stock_.of_role(role.meta.name, facts.platform) : RuleList();
    if (is_admin) {
      if (!amounts_to_cluster_admin(stock)) {
        findings.push_back(about_full_wildcard(role.rules));
      }
      return;
    }
    const Permissions except = stock.empty() ? Permissions() : Permissions(stock);
    const auto powers = facts.change.contribution(role.ref(), role.meta.ns,
                                                  {.rules = unsafe_.escalation, .except = &except});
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

  static Finding about_full_wildcard(Rules rules) {
    const auto wild = std::ranges::find_if(rules, [](const Rule& rule) {
      return contains(rule.api_groups, "*") && contains(rule.resources, "*") &&
             rule.resource_names.empty() &&
             (contains(rule.verbs, "*") || contains(rule.verbs, "create"));
    });
    return {.severity = Severity::Warn,
            .field = indexed("rules", static_cast<std::size_t>(wild - rules.begin())),
            .message =
                fmt::format("this grants {} every resource, including secrets and RBAC",
                            contains(wild->verbs, "*") ? "every verb on" : "reading and writing"),
            .fixes = {{"List the groups, resources and verbs that are needed"}},
            .violation = Violation{{"everything"}}};
  }

  Unsafe unsafe_;
  StockGrants stock_;
};

}  // namespace

PolicyDefinition rbac_exposure() {
  return {.name = "rbac-exposure",
          .summary =
              "Denies writes, secrets and escalation verbs for everyone, and unsafe "
              "aggregation into view or edit. Warns about escalation verbs, full wildcards "
              "and bindings to cluster-admin.",
          .kinds = rbac_kinds,
          .defaults = embedded::rbac_exposure,
          .make = make_policy<RbacExposure>};
}

}  // namespace portcullis::policies
