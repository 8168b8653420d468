#include "rbac/powers.hpp"

#include <array>
#include <bit>
#include <limits>

#include "rbac/aggregation.hpp"
#include "rbac/rule_fields.hpp"
#include "rbac/rule_index.hpp"
#include "rbac/rule_words.hpp"

namespace portcullis {
namespace {

using enum Power;

constexpr std::string_view certificates = "certificates.k8s.io";
constexpr std::string_view controllers = "deployments replicasets statefulsets daemonsets";

/// A power is given by any one verb on any one resource of any of its rows.
constexpr auto table = std::to_array<std::pair<Power, RuleWords>>({
    {CreateWorkloads, {"", "pods replicationcontrollers", "create"}},
    {CreateWorkloads, {"apps", controllers, "create"}},
    {CreateWorkloads, {"batch", "jobs cronjobs", "create"}},
    {CreateTokens, {"", "serviceaccounts/token", "create"}},
    {CreateSecrets, {"", "secrets", "create"}},
    {ReadSecrets, {"", "secrets", "get list watch"}},
    {ImpersonateAccounts, {"", "serviceaccounts", "impersonate"}},
    {ImpersonateUsers, {"", "users", "impersonate"}},
    {ImpersonateGroups, {"", "groups", "impersonate"}},
    {BindClusterRoles, {rbac_group, "clusterroles", "bind"}},
    {BindClusterRolesClusterWide, {rbac_group, "clusterroles", "bind"}},
    {BindRoles, {rbac_group, "roles", "bind"}},
    {CreateClusterRoleBindings, {rbac_group, "clusterrolebindings", "create"}},
    {CreateRoleBindings, {rbac_group, "rolebindings", "create"}},
    {CreateRoles, {rbac_group, "roles", "create"}},
    {EscalateClusterRoles, {rbac_group, "clusterroles", "escalate"}},
    {EscalateRoles, {rbac_group, "roles", "escalate"}},
    {UpdateClusterRoles, {rbac_group, "clusterroles", "update patch"}},
    {UpdateRoles, {rbac_group, "roles", "update patch"}},
    {Apply, {"", "pods replicationcontrollers secrets", "patch"}},
    {Apply, {"apps", controllers, "patch"}},
    {Apply, {"batch", "jobs cronjobs", "patch"}},
    {Apply, {rbac_group, "roles rolebindings clusterrolebindings", "patch"}},
    {UpdateWorkloads, {"", "replicationcontrollers", "update patch"}},
    {UpdateWorkloads, {"apps", controllers, "update patch"}},
    {UpdateWorkloads, {"batch", "jobs cronjobs", "update patch"}},
    {EnterPods, {"", "pods/exec pods/attach", "create get"}},
    {EnterPods, {"", "pods pods/ephemeralcontainers", "update patch"}},
    {ProxyToNodes, {"", "nodes/proxy", "get create"}},
    {RequestCertificates, {certificates, "certificatesigningrequests", "create"}},
    {ApproveCertificates, {certificates, "certificatesigningrequests/approval", "update patch"}},
    {ApproveForSigners, {certificates, "signers", "approve"}},
    {WriteWebhooks,
     {"admissionregistration.k8s.io",
      "mutatingwebhookconfigurations validatingwebhookconfigurations", "create update patch"}},
    {UpdateConfigMaps, {"", "configmaps", "update patch"}},
});
static_assert(table.size() <= RuleBlock::capacity);

constexpr PowerSet cluster_wide_only =
    set_of(ImpersonateUsers, ImpersonateGroups, BindClusterRolesClusterWide,
           CreateClusterRoleBindings, EscalateClusterRoles, UpdateClusterRoles, ProxyToNodes,
           RequestCertificates, ApproveCertificates, ApproveForSigners, WriteWebhooks);

RuleMask rows_of(Power power) {
  static constexpr auto rows = [] {
    std::array<RuleMask, std::numeric_limits<PowerSet>::digits> masks{};
    for (std::size_t row = 0; row < table.size(); ++row) {
      masks.at(static_cast<std::size_t>(table.at(row).first)) |= RuleMask{1} << row;
    }
    return masks;
  }();
  return rows.at(static_cast<std::size_t>(power));
}

/// The table as rules, indexed so that a few look-ups say which rows a role's rule touches.
class Rows {
 public:
  static const Rows& all() {
    static const Rows rows;
    return rows;
  }

  [[nodiscard]] Rules rules() const { return rules_; }

  [[nodiscard]] bool gives(const Rule& rule, Power power) const {
    // Most rules differ from any one power in their verbs, of which there are few to look up.
    const auto may_give = [&](std::string_view verb) {
      return verb == "*" || (block_.accepting_verb(verb) & rows_of(power)) != 0;
    };
    return std::ranges::any_of(rule.verbs, may_give) && (given_by(rule) & set_of(power)) != 0;
  }

  [[nodiscard]] PowerSet given_by(const Rule& rule) const {
    RuleMask rows = ~RuleMask{0} >> (RuleBlock::capacity - table.size());
    const auto narrow = [&](Names terms, const auto& listing) {
      RuleMask touched = 0;
      for (const std::string_view term : rows == 0 ? Names() : terms) {
        touched |= term == "*" ? rows : listing(term);
      }
      rows &= touched;
    };
    narrow(rule.api_groups, [this](auto group) { return block_.accepting_group(group); });
    narrow(rule.resources, [this](auto resource) { return listing_resource(resource); });
    narrow(rule.verbs, [this](auto verb) { return block_.accepting_verb(verb); });
    PowerSet powers = 0;
    for (; rows != 0; rows &= rows - 1) {
      powers |= set_of(table.at(static_cast<std::size_t>(std::countr_zero(rows))).first);
    }
    const bool is_everything = powers != 0 && contains(rule.api_groups, "*") &&
                               contains(rule.resources, "*") && contains(rule.verbs, "*");
    return is_everything ? powers | set_of(Everything) : powers;
  }

 private:
  static RuleList read_table() {
    RuleList rules;
    for (const auto& [power, words] : table) {
      words.add_to(rules);
    }
    return rules;
  }

  [[nodiscard]] RuleMask listing_resource(std::string_view resource) const {
    if (!resource.starts_with("*/")) {
      return block_.accepting_resource(resource);
    }
    RuleMask rows = 0;
    for (std::size_t row = 0; row < table.size(); ++row) {
      for (const std::string_view listed : rules()[row].resources) {
        rows |= subresource_suffix(listed) == resource.substr(1) ? RuleMask{1} << row : 0;
      }
    }
    return rows;
  }

  RuleList rules_ = read_table();
  RuleBlock block_{rules_};
};

/// A request to create, list or watch names no object, and RBAC matches that to the name "".
PowerSet given_by_empty_name(Rule rule) {
  if (!contains(rule.resource_names, "")) {
    return 0;
  }
  std::vector<std::string_view> verbs{"create", "list", "watch"};
  std::erase_if(verbs, [&](std::string_view verb) {
    return !contains(rule.verbs, verb) && !contains(rule.verbs, "*");
  });
  rule.verbs = verbs;
  constexpr PowerSet on_subresources = set_of(CreateTokens, EnterPods, ProxyToNodes);
  return Rows::all().given_by(rule) & ~on_subresources;
}

}  // namespace

Powers Powers::in_a_namespace() const {
  return {on_every_name & ~cluster_wide_only, on_some_names & ~cluster_wide_only};
}

Powers powers_of(const Role& role) {
  constexpr PowerSet known = PowerSet{1} << 31U;
  auto powers = std::bit_cast<Powers>(role.lazy_powers.word.load(std::memory_order_relaxed));
  if (powers.on_some_names == 0) {
    const Rows& rows = Rows::all();
    for (const Rule& rule : role.rules) {
      if (rule.resource_names.empty()) {
        powers.on_every_name |= rows.given_by(rule);
      } else {
        powers.on_some_names |= rows.given_by(rule);
        powers.on_every_name |= given_by_empty_name(rule);
      }
    }
    powers.on_some_names |= known;
    role.lazy_powers.word.store(std::bit_cast<std::uint64_t>(powers), std::memory_order_relaxed);
  }
  powers.on_some_names &= ~known;
  return powers;
}

Powers powers_of(const ObjectRef& role, const Rbac& rbac) {
  Powers powers;
  for (const Role* version : rbac.versions_of(role)) {
    powers |= powers_of(*version);
    if (!version->aggregates.empty()) {
      const auto tree = AggregationTree::below(*version, rbac);
      for (const Role* source : tree.roles()) {
        powers |= powers_of(*source);
      }
    }
  }
  return powers;
}

std::vector<std::string_view> names_with(Power power, const Role& role) {
  std::vector<std::string_view> names;
  if ((powers_of(role).on_some_names & set_of(power)) == 0) {
    return names;
  }
  for (const Rule& rule : role.rules) {
    if (!rule.resource_names.empty() && Rows::all().gives(rule, power)) {
      // No target is called "", which stands for any.
      std::ranges::remove_copy(rule.resource_names, std::back_inserter(names), std::string_view());
    }
  }
  return names;
}

std::size_t first_rule_with(Power power, const Role& role) {
  const auto gives = [&](const Rule& rule) { return Rows::all().gives(rule, power); };
  return static_cast<std::size_t>(std::ranges::find_if(role.rules, gives) - role.rules.begin());
}

RuleList rules_with(Power power, const Role& role) {
  if (power == Everything) {
    return RuleList(full_authority().first(1));
  }
  RuleList rules;
  for (std::size_t row = 0; row < table.size(); ++row) {
    for (const Rule& rule : table.at(row).first == power ? role.rules : Rules()) {
      intersect(Rows::all().rules()[row], rule, rules);
    }
  }
  return rules;
}

Rule example_of(Power power, const Role& role) {
  const Rows& rows = Rows::all();
  const auto unnamed = std::ranges::find_if(role.rules, [&](const Rule& rule) {
    return rule.resource_names.empty() && rows.gives(rule, power);
  });
  const Rule& rule =
      unnamed != role.rules.end() ? *unnamed : role.rules[first_rule_with(power, role)];
  if (power == Everything) {
    Rule everything = full_authority().front();
    everything.resource_names = rule.resource_names;
    return everything;
  }
  for (RuleMask left = rows_of(power); left != 0; left &= left - 1) {
    const Rule& row = rows.rules()[static_cast<std::size_t>(std::countr_zero(left))];
    RuleList common;
    intersect(row, rule, common);
    if (!common.empty()) {
      // A row has no wildcards, so each word in common is one of its own.
      const auto first = [](Names words, Names shared) {
        return Names(std::ranges::find(words, shared.front()), 1);
      };
      return {.api_groups = row.api_groups,
              .resources = first(row.resources, common.begin()->resources),
              .resource_names = rule.resource_names,
              .verbs = first(row.verbs, common.begin()->verbs)};
    }
  }
  return rule;
}

std::vector<ObjectRef> aims_of(const Role& role) {
  std::vector<ObjectRef> aims;
  const Powers powers = powers_of(role);
  const auto add = [&](Kind kind, std::initializer_list<Power> named) {
    if (powers.on_some_names == 0) {
      return;
    }
    for (const Power power : named) {
      for (const std::string_view name : names_with(power, role)) {
        aims.push_back({kind, "", name});
      }
    }
  };
  add(Kind::ClusterRole, {BindClusterRoles, EscalateClusterRoles, UpdateClusterRoles});
  if (role.meta.ns.empty()) {
    add(Kind::Other, {CreateTokens, ImpersonateAccounts, ImpersonateUsers, ImpersonateGroups});
    // Whatever an account is called, it is in its namespace's group.
    if ((powers.on_some_names & set_of(CreateTokens, ImpersonateAccounts)) != 0) {
      aims.push_back({Kind::Other, "", ""});
    }
  }
  // Whoever may bind any ClusterRole and create RoleBindings has no use for a Role.
  constexpr PowerSet binds_anything = set_of(BindClusterRoles, CreateRoleBindings);
  if ((powers.any() & set_of(BindRoles, EscalateRoles)) != 0 &&
      (powers.on_every_name & binds_anything) != binds_anything) {
    aims.push_back({Kind::Role, role.meta.ns, ""});
  }
  return aims;
}

}  // namespace portcullis
