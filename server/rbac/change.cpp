#include "portcullis/change.hpp"

#include <array>
#include <numeric>

#include "rbac/aggregation.hpp"
#include "rbac/granted_rules.hpp"

// A grant rests on a binding and on a path of roles. Each object answers for its own part: a
// binding for its subjects, and a role for the rules that it passes upwards. A grant is new if any
// part is, so among several writes none can excuse another. A label or selector that connects a
// role to a new neighbour is new even if another path led there, since that path may be gone
// already.
namespace portcullis {
namespace {

/// Appends what `query` asks for of `rule`.
void add_matching(const Rule& rule, const GrantQuery& query, bool namespaced, RuleList& found) {
  RuleList common;
  for (const Rule& pattern : query.rules) {
    intersect(rule, pattern, common);
  }
  if (namespaced && !common.empty()) {
    common = namespaced_part(common);
  }
  for (const Rule& part : common) {
    if (query.except == nullptr) {
      found.add(part);
    } else {
      query.except->subtract_from(part, found);
    }
  }
}

bool covers(const Role& role, Rules rules) {
  Permissions held;
  held.add(role.index());
  return held.covers(rules);
}

/// What was beneath a role before it was written.
struct Earlier {
  AggregationTree tree;
  AggregationTree newly_connected;

  /// Null if `source` was not beneath it in the same way.
  [[nodiscard]] const Role* version_of(const Role& source) const {
    const auto added = std::span(newly_connected.roles()).subspan(1);
    WorkBudget::spend(added.size());
    return std::ranges::find(added, &source) == added.end() ? tree.find(source.ref()) : nullptr;
  }
};

/// What a role and those beneath it hold of a query's rules.
struct Content {
  RuleList rules;
  std::vector<const Role*> roles;
  std::string field;
  /// Some of it comes from a role that is newly beneath it, or that did not have it before.
  bool is_new = false;

  Content(const AggregationTree& tree, const GrantQuery& query, bool namespaced,
          const Earlier* earlier) {
    std::vector<std::size_t> order(tree.roles().size());
    std::iota(order.begin(), order.end(), 0);
    // The store keeps no order, and a message should read the same each time.
    std::ranges::sort(order.begin() + 1, order.end(), {},
                      [&](std::size_t index) { return tree.roles()[index]->meta.name; });
    for (const std::size_t index : order) {
      const Role& source = *tree.roles()[index];
      const Role* const was = earlier == nullptr ? nullptr : earlier->version_of(source);
      const std::size_t start = rules.size();
      for (std::size_t i = 0; i < source.rules.size(); ++i) {
        const std::size_t known = rules.size();
        add_matching(source.rules[i], query, namespaced, rules);
        if (rules.size() == known || is_new) {
          continue;
        }
        is_new = was != &source && (was == nullptr || !covers(*was, Rules(rules).subspan(known)));
        if (is_new || field.empty()) {
          field = index == 0 ? indexed("rules", i) : "aggregationRule";
        }
      }
      if (rules.size() != start) {
        tree.add_path(index, roles);
      }
    }
    rules = compact(rules);
  }
};

/// One object, from one version to another. Swapping the two turns gains into losses.
class Transition {
 public:
  Transition(const RbacWith& from, const RbacWith& to, const GrantQuery& query)
      : from_(from), to_(to), query_(query) {}

  std::vector<Grant> grants(bool only_new) {
    if (const Binding* const binding = to_.version().binding) {
      return grants_of(*binding, only_new);
    }
    const Role* const role = to_.version().role;
    return role == nullptr ? std::vector<Grant>() : grants_of(*role, only_new);
  }

  std::optional<Grant> contribution(const ObjectRef& receiver, std::string_view ns) {
    const Role* const role = to_.version().role;
    if (role == nullptr) {
      return std::nullopt;
    }
    const auto above = AggregationTree::above(*role, to_);
    const auto found = std::ranges::find(above.roles(), receiver, &Role::ref);
    if (found == above.roles().end() || content(!ns.empty()).rules.empty()) {
      return std::nullopt;
    }
    return through(above, static_cast<std::size_t>(found - above.roles().begin()), ns);
  }

 private:
  struct Receiver {
    bool is_old;
    const Binding* binding;
    const Subject* subject;
    /// Which of the roles above the written one it is bound to.
    std::size_t bound_role;

    [[nodiscard]] auto rank() const {
      return std::tuple(is_old, binding->meta.ns, binding->meta.name, subject);
    }
  };

  [[nodiscard]] bool selects(const Binding& binding, const Subject& subject) const {
    WorkBudget::spend(4);
    return !query_.selects || query_.selects(binding, subject);
  }

  void keep_first(std::vector<Receiver>& receivers) const {
    const std::size_t count = std::min(receivers.size(), query_.most);
    std::ranges::partial_sort(receivers, receivers.begin() + static_cast<std::ptrdiff_t>(count), {},
                              &Receiver::rank);
    receivers.resize(count);
  }

  [[nodiscard]] std::vector<Grant> grants_of(const Binding& binding, bool only_new) const {
    const Binding* const old = from_.version().binding;
    std::optional<SubjectSet> bound_before;
    std::vector<Receiver> receivers;
    for (const Subject& subject : binding.subjects) {
      if (!selects(binding, subject)) {
        continue;
      }
      if (old != nullptr && old->role == binding.role && !bound_before) {
        bound_before.emplace(old->subjects);
      }
      const bool is_old = bound_before && bound_before->includes(subject);
      if (!is_old || !only_new) {
        receivers.push_back({is_old, &binding, &subject, 0});
      }
    }
    if (receivers.empty()) {
      return {};
    }
    Grant grant{.binding = &binding, .ns = binding.meta.ns, .field = "roleRef"};
    for (const Role* role : to_.versions_of(binding.role)) {
      const Content held(AggregationTree::below(*role, to_), query_, !grant.ns.empty(), nullptr);
      grant.rules.add(held.rules);
      if (!held.rules.empty()) {
        grant.roles.push_back(role);
        std::ranges::remove_copy(held.roles, std::back_inserter(grant.roles), role);
      }
    }
    keep_first(receivers);
    std::vector<Grant> found(grant.rules.empty() ? 0 : receivers.size(), grant);
    for (std::size_t i = 0; i < found.size(); ++i) {
      found[i].subject = receivers[i].subject;
      found[i].is_new = !receivers[i].is_old;
    }
    return found;
  }

  std::vector<Grant> grants_of(const Role& role, bool only_new) {
    const bool is_cluster_role = role.meta.ns.empty();
    if (!is_cluster_role && to_.bindings_to(role.ref()).empty()) {
      return {};
    }
    const auto above = AggregationTree::above(role, to_);
    std::vector<Receiver> receivers;
    for (std::size_t index = 0; index < above.roles().size(); ++index) {
      const ObjectRef bound = above.roles()[index]->ref();
      if (!only_new || !is_cluster_role || is_new(bound, false)) {
        add_receivers(bound, index, only_new, receivers);
      }
    }
    keep_first(receivers);
    std::vector<Grant> found;
    for (const Receiver& each : receivers) {
      Grant& grant = found.emplace_back(through(above, each.bound_role, each.binding->meta.ns));
      grant.binding = each.binding;
      grant.subject = each.subject;
    }
    return found;
  }

  void add_receivers(const ObjectRef& bound, std::size_t index, bool only_new,
                     std::vector<Receiver>& receivers) {
    // Ask the cheaper question first: who is bound, unless a great many are.
    constexpr std::size_t many = 256;
    const auto bindings = to_.bindings_to(bound);
    if (bindings.size() > many && content(false).rules.empty()) {
      return;
    }
    for (const Binding* binding : bindings) {
      const bool namespaced = !binding->meta.ns.empty();
      for (const Subject& subject : binding->subjects) {
        if (!selects(*binding, subject) || content(namespaced).rules.empty()) {
          continue;
        }
        if (const bool is_old = !is_new(bound, namespaced); !is_old || !only_new) {
          receivers.push_back({is_old, binding, &subject, index});
        }
      }
    }
  }

  Grant through(const AggregationTree& above, std::size_t index, std::string_view ns) {
    const Content& held = content(!ns.empty());
    Grant grant{.ns = ns,
                .rules = held.rules,
                .field = held.field,
                .is_new = is_new(above.roles()[index]->ref(), !ns.empty())};
    above.add_path(index, grant.roles);
    std::ranges::remove_copy(held.roles, std::back_inserter(grant.roles), above.roles().front());
    return grant;
  }

  const Content& content(bool namespaced) {
    std::optional<Content>& known = contents_.at(namespaced ? 1 : 0);
    if (!known) {
      std::optional<Earlier> earlier;
      if (const Role* const old = from_.version().role) {
        earlier = Earlier{AggregationTree::below(*old, from_),
                          AggregationTree::below(*to_.version().role, to_, old)};
      }
      return known.emplace(AggregationTree::below(*to_.version().role, to_), query_, namespaced,
                           earlier ? &*earlier : nullptr);
    }
    return *known;
  }

  bool is_new(const ObjectRef& receiver, bool namespaced) {
    const Role* const old = from_.version().role;
    if (old == nullptr || content(namespaced).is_new) {
      return true;
    }
    if (!reached_before_ || !newly_reached_) {
      reached_before_ = AggregationTree::above(*old, from_);
      newly_reached_ = AggregationTree::above(*to_.version().role, to_, old);
    }
    return receiver != old->ref() && (reached_before_->find(receiver) == nullptr ||
                                      newly_reached_->find(receiver) != nullptr);
  }

  const RbacWith& from_;
  const RbacWith& to_;
  const GrantQuery& query_;
  /// As granted cluster-wide, and in a namespace.
  std::array<std::optional<Content>, 2> contents_;
  std::optional<AggregationTree> reached_before_;
  std::optional<AggregationTree> newly_reached_;
};

}  // namespace

Finding finding_about(const Grant& grant, Severity severity, std::string message,
                      std::vector<Fix> fixes) {
  Finding finding{.severity = severity,
                  .field = grant.field,
                  .message = std::move(message),
                  .fixes = std::move(fixes),
                  .is_new = grant.is_new};
  if (grant.binding != nullptr) {
    finding.witnesses.objects.emplace_back(grant.binding->ref());
  }
  for (const Role* role : grant.roles) {
    finding.witnesses.objects.emplace_back(role->ref());
  }
  return finding;
}

std::vector<Grant> Change::grants(const GrantQuery& query) const {
  return Transition(before_, after_, query).grants(false);
}

std::vector<Grant> Change::gained(const GrantQuery& query) const {
  return Transition(before_, after_, query).grants(true);
}

std::vector<Grant> Change::lost(const GrantQuery& query) const {
  return Transition(after_, before_, query).grants(true);
}

std::vector<const Role*> Change::affected_roles() const {
  std::vector<const Role*> roles;
  for (const RbacWith* side : {&after_, &before_}) {
    if (const Role* const version = side->version().role) {
      for (const Role* role : roles_reached_by(*version, *side)) {
        if (std::ranges::find(roles, role->ref(), &Role::ref) == roles.end()) {
          roles.push_back(role);
        }
      }
    }
  }
  return roles;
}

std::optional<Grant> Change::contribution(const ObjectRef& role, std::string_view ns,
                                          const GrantQuery& query) const {
  return Transition(before_, after_, query).contribution(role, ns);
}

bool only_takes_away(const Review& review) {
  if (!review.object || !review.old) {
    return !review.object;
  }
  if (const Binding* const binding = review.object.binding) {
    const SubjectSet before(review.old.binding->subjects);
    return binding->role == review.old.binding->role &&
           std::ranges::all_of(binding->subjects,
                               [&](const auto& s) { return before.includes(s); });
  }
  const Role* const role = review.object.role;
  // Even removing a label can add: a selector may ask for its absence.
  return role != nullptr && same_aggregation(*role, *review.old.role) &&
         covers(*review.old.role, role->rules);
}

}  // namespace portcullis
