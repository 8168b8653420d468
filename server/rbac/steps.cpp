#include "rbac/steps.hpp"

#include <boost/container_hash/hash.hpp>
#include <boost/unordered/unordered_flat_set.hpp>
#include <list>
#include <map>

#include "portcullis/text.hpp"

namespace portcullis {
namespace {

using enum Power;
using Effect = StepKind::Effect;
using Naming = StepKind::Naming;
using Need = StepKind::Need;
using Type = Target::Type;

constexpr Need on_all(auto... powers) { return {set_of(powers...), Naming::Void}; }
constexpr Need on_any(auto... powers) { return {set_of(powers...), Naming::Harmless}; }
constexpr Need on_target(Power power) { return {set_of(power), Naming::Limit}; }
constexpr Need to_create(Power power) { return {set_of(power), Naming::Create}; }
constexpr Need on_name(Power power, std::string_view name, std::string_view other = {}) {
  return {set_of(power), Naming::Match, {name, other.empty() ? name : other}};
}

/// Where several lead to one target, the first is shown.
constexpr auto step_kinds = std::to_array<StepKind>({
    {"holds", "is", Effect::Holds, {on_all(Everything)}},
    {"run-workload", "can run a pod as", Effect::Account, {to_create(CreateWorkloads)}},
    {"request-token", "can request a token for", Effect::Account, {on_target(CreateTokens)}},
    {"create-token-secret",
     "can create and read a token Secret for",
     Effect::Account,
     {to_create(CreateSecrets), on_all(ReadSecrets)}},
    {"impersonate-account", "can impersonate", Effect::Account, {on_target(ImpersonateAccounts)}},
    {"impersonate-user", "can impersonate", Effect::User, {on_target(ImpersonateUsers)}},
    {"impersonate-group",
     "can impersonate a member of",
     Effect::Group,
     {on_target(ImpersonateGroups), on_any(ImpersonateUsers, ImpersonateAccounts)}},
    {"bind-cluster-wide",
     "can bind itself to",
     Effect::BindClusterRoleClusterWide,
     {on_target(BindClusterRolesClusterWide), to_create(CreateClusterRoleBindings)}},
    {"bind-cluster-role",
     "can bind itself to",
     Effect::BindClusterRole,
     {on_target(BindClusterRoles), to_create(CreateRoleBindings)}},
    {"escalate-cluster-role",
     "can rewrite its own ClusterRole to become",
     Effect::EscalateClusterRole,
     {on_target(EscalateClusterRoles), on_target(UpdateClusterRoles)}},
    {"escalate-role",
     "can rewrite its own Role to become",
     Effect::EscalateRole,
     {on_target(EscalateRoles), on_target(UpdateRoles)}},
    {"write-role",
     "can write and bind a Role to become",
     Effect::WriteRole,
     {on_all(EscalateRoles), on_all(CreateRoles), to_create(CreateRoleBindings),
      on_all(BindRoles, UpdateRoles)}},
    {"bind-role",
     "can bind itself to",
     Effect::BindRole,
     {on_target(BindRoles), to_create(CreateRoleBindings)}},

    {"update-workload",
     "can change a workload to run as",
     Effect::Account,
     {on_any(UpdateWorkloads)},
     "there is such a workload"},
    {"read-token-secret",
     "can read the token of",
     Effect::Account,
     {on_any(ReadSecrets)},
     "it has a token Secret"},
    {"enter-pod",
     "can enter a pod of",
     Effect::Account,
     {on_any(EnterPods)},
     "one is running with a token"},
    {"proxy-to-node",
     "can ask a kubelet to enter a pod of",
     Effect::AnyAccountAnywhere,
     {on_any(ProxyToNodes)},
     "one is running on that node"},
    {"sign-certificate",
     "can issue itself a certificate for",
     Effect::User,
     {on_all(RequestCertificates), on_any(ApproveCertificates),
      on_name(ApproveForSigners, "kubernetes.io/kube-apiserver-client", "kubernetes.io/*")},
     "the signer for client certificates is running"},
    {"write-webhook",
     "can register a webhook to capture",
     Effect::AnyAccountAnywhere,
     {on_any(WriteWebhooks)},
     "its pods or Secrets are written later"},
    {"escape-to-node",
     "can take over a node, and so",
     Effect::AnyAccountAnywhere,
     {to_create(CreateWorkloads)},
     "Pod Security admits a privileged pod, and that account has a pod on the node"},
    {"map-aws-role",
     "can map an AWS role to",
     Effect::Group,
     {on_name(UpdateConfigMaps, "aws-auth")},
     "the cluster is EKS and uses aws-auth",
     "kube-system"},
});

/// Whether `powers` include one for each need, on whatever names.
bool may_meet(const StepKind& kind, PowerSet powers) {
  return std::ranges::all_of(kind.needs, [&](const Need& need) {
    return need.powers == 0 || (need.powers & powers) != 0;
  });
}

/// The rules of one role, as someone holds them.
struct Held {
  /// Null if it comes from `made_by`.
  const Binding* binding;
  const Edge* made_by;
  const Role* source;
  Powers powers;
};

/// A role that someone is bound to, in `ns`.
struct Bound {
  const Binding* binding;
  const Edge* made_by;
  ObjectRef role;
  std::string_view ns;
};

/// What one actor can do in one scope. A role that it can bind joins what it holds, until there is
/// no other to add.
class Standpoint {
 public:
  Standpoint(const Subject& actor, std::string_view ns, const Rbac& rbac, RoleContents& roles)
      : actor_(actor), ns_(ns), rbac_(rbac), roles_(roles) {}

  std::vector<Edge> steps(const User& user, StepsWanted wanted) {
    const bool with_possible = wanted == StepsWanted::Possible;
    for (const Binding* binding : rbac_.bindings_of(user, ns_)) {
      hold({binding, nullptr, binding->role, binding->meta.ns});
    }
    if (with_possible ? all_.any() == 0 : !may_take_step(all_.any())) {
      return {};
    }
    // The namespace's grants first, and a role before the aggregate that has a copy of its rules.
    std::ranges::sort(held_, {}, [](const Held& each) {
      return std::tuple(each.binding->meta.ns.empty(), each.binding->meta.name,
                        !each.source->aggregates.empty(), each.source->meta.name);
    });
    std::ranges::sort(bound_, {}, [](const Bound& each) { return each.binding->ref(); });
    if (wanted == StepsWanted::TowardsAdmin && ns_.empty() &&
        (all_.on_every_name & set_of(Everything)) != 0) {
      take(step_kinds.front());
    } else {
      take_steps(with_possible);
    }

    std::vector<Edge> found;
    for (Edge& edge : edges_) {
      if (ns_.empty() || uses_namespace(edge)) {
        found.push_back(std::move(edge));
      }
    }
    return found;
  }

 private:
  using Met = boost::container::small_vector<std::pair<Held, Power>, 4>;

  void hold(const Bound& bound) {
    bound_.push_back(bound);
    const auto& sources = roles_.of(bound.role).sources;
    WorkBudget::spend(sources.size());
    for (const Role* source : sources) {
      const Powers powers =
          bound.ns.empty() ? powers_of(*source) : powers_of(*source).in_a_namespace();
      if (powers.any() != 0) {
        held_.push_back({bound.binding, bound.made_by, source, powers});
        all_ |= powers;
      }
    }
  }

  void take_steps(bool with_possible) {
    for (std::size_t known = 0; known != bound_.size();) {
      known = bound_.size();
      const std::ptrdiff_t old_edges = std::ssize(edges_);
      for (const StepKind& kind : step_kinds) {
        if (kind.condition.empty()) {
          take(kind);
        }
      }
      for (const Edge& edge : std::ranges::subrange(
               std::prev(edges_.end(), std::ssize(edges_) - old_edges), edges_.end())) {
        if (edge.to.type == Type::Role) {
          hold({nullptr, &edge, edge.to.role->ref(), edge.to.ns});
        }
      }
    }
    for (const StepKind& kind : step_kinds) {
      if (with_possible && !kind.condition.empty()) {
        take(kind);
      }
    }
  }

  void take(const StepKind& kind) {
    if (!may_meet(kind, all_.any()) ||
        (!kind.only_in.empty() && !ns_.empty() && ns_ != kind.only_in)) {
      return;
    }
    try_on(kind, "");
    for (const Need& need : kind.needs) {
      if (need.naming != Naming::Limit || (need.powers & all_.on_some_names) == 0) {
        continue;
      }
      for (const Held& held : held_) {
        for (const std::string_view name : names_with(first_of(need.powers), *held.source)) {
          try_on(kind, name);
        }
      }
    }
  }

  /// Takes the step towards the target called `name`, or towards any if that is empty.
  void try_on(const StepKind& kind, std::string_view name) {
    Met met;
    for (const Need& need : kind.needs) {
      if (need.powers == 0) {
        break;
      }
      const auto found =
          std::ranges::find_if(held_, [&](const Held& held) { return meets(held, need, name); });
      if (found == held_.end()) {
        return;
      }
      const PowerSet unnamed = need.powers & found->powers.on_every_name;
      met.emplace_back(*found,
                       first_of(unnamed != 0 ? unnamed : need.powers & found->powers.any()));
      if (unnamed == 0 && need.naming == Naming::Create) {
        met.emplace_back(*applier(*found, met.back().second), Apply);
      }
    }
    lead(kind, name, met);
  }

  [[nodiscard]] bool meets(const Held& held, const Need& need, std::string_view target) const {
    WorkBudget::spend(1);
    if ((need.powers & held.powers.on_every_name) != 0) {
      return true;
    }
    if ((need.powers & held.powers.on_some_names) == 0 || need.naming == Naming::Void) {
      return false;
    }
    if (need.naming == Naming::Harmless) {
      return true;
    }
    if (need.naming == Naming::Create) {
      return applier(held, first_of(need.powers)) != nullptr;
    }
    const auto has = [&](std::string_view name) {
      return std::ranges::binary_search(sorted_names(first_of(need.powers), *held.source), name);
    };
    return need.naming == Naming::Limit ? has(target) : has(need.names[0]) || has(need.names[1]);
  }

  [[nodiscard]] Names sorted_names(Power power, const Role& role) const {
    constexpr std::uint64_t steps_per_name = 16;
    const auto [known, is_new] = names_.try_emplace({&role, power});
    if (is_new) {
      known->second = names_with(power, role);
      std::ranges::sort(known->second);
    }
    WorkBudget::spend(steps_per_name * (is_new ? known->second.size() : 1));
    return known->second;
  }

  /// The role that can patch something that `creator` can create by name; null if there is none.
  [[nodiscard]] const Held* applier(const Held& creator, Power create) const {
    static constexpr std::string_view patch = "patch";
    for (Rule created : rules_with(create, *creator.source)) {
      created.verbs = {&patch, 1};
      for (const Held& held : held_) {
        RuleList common;
        for (const Rule& rule :
             (held.powers.any() & set_of(Apply)) == 0 ? Rules() : held.source->rules) {
          intersect(created, rule, common);
        }
        if (!common.empty()) {
          return &held;
        }
      }
    }
    return nullptr;
  }

  void lead(const StepKind& kind, std::string_view name, const Met& met) {
    const std::string_view here = ns_.empty() ? every_namespace : ns_;
    switch (kind.effect) {
      case Effect::Holds:
        // Everything in a namespace includes the powers of the other steps.
        if (const Edge* const made_by = met[0].first.made_by;
            ns_.empty() && (made_by == nullptr || made_by->to.ns.empty())) {
          add(kind, cluster_admin, met);
        }
        break;
      case Effect::Account:
        add(kind, {Type::AnyAccount, ns_, name}, met);
        break;
      case Effect::AnyAccountAnywhere:
        add(kind, {Type::AnyAccount}, met);
        break;
      case Effect::User:
        // The API server asks about serviceaccounts, not users, for a name of that form.
        if (!name.starts_with(service_account_prefix)) {
          add(kind, {name.empty() ? Type::AnyUser : Type::User, "", name}, met);
        }
        break;
      case Effect::Group:
        add(kind, {Type::Group, "", name.empty() ? "system:masters" : name}, met);
        break;
      case Effect::BindClusterRoleClusterWide:
        bind(kind, {Kind::ClusterRole, "", name}, "", met);
        break;
      case Effect::BindClusterRole:
        bind(kind, {Kind::ClusterRole, "", name}, here, met);
        break;
      case Effect::BindRole:
        if (!ns_.empty()) {
          bind(kind, {Kind::Role, ns_, name}, ns_, met);
        }
        break;
      case Effect::EscalateClusterRole:
        escalate(kind, Kind::ClusterRole, name, met);
        break;
      case Effect::EscalateRole:
        escalate(kind, Kind::Role, name, met);
        break;
      case Effect::WriteRole:
        add(kind, {Type::Everything, here}, met);
        break;
    }
  }

  /// Null if there is no such role.
  const Role* find(const ObjectRef& role) {
    const auto& sources = roles_.of(role).sources;
    return sources.empty() ? nullptr : sources.front();
  }

  void bind(const StepKind& kind, const ObjectRef& role, std::string_view ns, const Met& met) {
    if (role.name.empty() && role.kind == Kind::ClusterRole) {
      add(kind, {Type::Everything, ns}, met);
      return;
    }
    // One version stands for all that are pending, since a binding to it holds every one.
    auto roles = role.name.empty() ? rbac_.roles_in(role.ns) : std::vector{find(role)};
    std::erase(roles, nullptr);
    std::ranges::sort(roles, {}, &Role::ref);
    roles.erase(std::ranges::unique(roles, {}, &Role::ref).begin(), roles.end());
    for (const Role* each : roles) {
      const Bound made{nullptr, nullptr, each->ref(), ns};
      add(kind, {Type::Role, ns, "", each}, met, &made);
    }
  }

  void escalate(const StepKind& kind, Kind role_kind, std::string_view name, const Met& met) {
    WorkBudget::spend(bound_.size());
    for (const Bound& bound : bound_) {
      if (bound.role.kind == role_kind && (name.empty() || bound.role.name == name) &&
          find(bound.role) != nullptr) {
        add(kind, {Type::Everything, bound.ns}, met, &bound);
      }
    }
  }

  void add(const StepKind& kind, const Target& to, const Met& met, const Bound* object = nullptr) {
    constexpr std::uint64_t steps_per_edge = 100;
    WorkBudget::spend(steps_per_edge);
    if (!reached_.insert(to).second) {
      return;
    }
    Edge edge{to};
    RouteStep step{&kind, actor_, to};
    const auto rest_on = [&](const Edge* earlier, const Witness& witness) {
      step.witnesses.push_back(witness);
      for (const RouteStep& each :
           earlier == nullptr ? std::span<const RouteStep>() : earlier->steps) {
        WorkBudget::spend(steps_per_edge + edge.steps.size());
        if (std::ranges::find(edge.steps, each.to, &RouteStep::to) == edge.steps.end()) {
          edge.steps.push_back(each);
        }
      }
    };
    for (const auto& [held, power] : met) {
      rest_on(held.made_by, {held.binding, held.source, power});
    }
    if (object != nullptr) {
      rest_on(object->made_by, {object->binding, find(object->role)});
    }
    edge.steps.push_back(std::move(step));
    edges_.push_back(std::move(edge));
  }

  /// The others are found in the cluster scope.
  static bool uses_namespace(const Edge& edge) {
    return std::ranges::any_of(edge.steps, [](const RouteStep& step) {
      return std::ranges::any_of(step.witnesses, [](const Witness& witness) {
        return !witness.source->meta.ns.empty() ||
               (witness.binding != nullptr && !witness.binding->meta.ns.empty());
      });
    });
  }

  Subject actor_;
  std::string_view ns_;
  const Rbac& rbac_;
  RoleContents& roles_;
  boost::container::small_vector<Held, 8> held_;
  boost::container::small_vector<Bound, 8> bound_;
  Powers all_;
  /// A list, since `made_by` points into it.
  std::list<Edge> edges_;
  boost::unordered_flat_set<Target> reached_;
  mutable std::map<std::pair<const Role*, Power>, std::vector<std::string_view>> names_;
};

}  // namespace

std::size_t hash_value(const Target& target) {
  std::size_t seed = hash_text(target.name);
  boost::hash_combine(seed, hash_text(target.ns));
  boost::hash_combine(seed, target.role);
  return seed;
}

std::size_t length(const Route& route) {
  return static_cast<std::size_t>(std::ranges::count_if(
      route, [](const RouteStep& step) { return step.kind->effect != Effect::Holds; }));
}

bool is_certain(const Route& route) {
  return std::ranges::all_of(route,
                             [](const RouteStep& step) { return step.kind->condition.empty(); });
}

std::vector<Edge> steps_of(const Subject& actor, const User& user, std::string_view ns,
                           StepsWanted wanted, const Rbac& rbac, RoleContents& roles) {
  return Standpoint(actor, ns, rbac, roles).steps(user, wanted);
}

bool may_take_step(PowerSet powers) {
  return (powers & certain_powers) != 0 &&
         std::ranges::any_of(step_kinds, [&](const StepKind& kind) {
           return kind.condition.empty() && may_meet(kind, powers);
         });
}

bool steps_stay_in_namespace(PowerSet cluster_wide) {
  // To impersonate a group takes some account to impersonate too, and a bound role may allow it.
  return (cluster_wide & set_of(ImpersonateGroups, BindClusterRolesClusterWide)) == 0;
}

const StepKind& step_from_everything() { return step_kinds[1]; }

const StepKind& step_built_in(const Subject& administrator) {
  static constexpr StepKind masters{"holds", "is", Effect::Holds};
  static constexpr StepKind controller{"built-in", "has the built-in power to become",
                                       Effect::EscalateClusterRole};
  return administrator.is_group ? masters : controller;
}

}  // namespace portcullis
