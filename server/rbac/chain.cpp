#include "rbac/chain.hpp"

#include <fmt/format.h>

#include <array>
#include <ranges>

#include "rbac/shortfall.hpp"

namespace portcullis {
namespace {

constexpr std::string_view placeholder = "{namespace}";

std::string with_namespace(std::string text, std::string_view ns) {
  for (std::size_t at = 0; (at = text.find(placeholder, at)) != std::string::npos;
       at += ns.size()) {
    text.replace(at, placeholder.size(), ns);
  }
  return text;
}

bool names_directly(const Binding& binding, std::string_view user) {
  return std::ranges::find(binding.subjects, Subject{.name = user}) != binding.subjects.end();
}

/// Kubernetes resets these, or fills them by aggregation, so a rule added there does not stay.
bool is_managed(const Role& role) {
  return !role.aggregates.empty() || find_label(role.labels, bootstrapping_label).has_value() ||
         (role.meta.ns.empty() && role.meta.name == "cluster-admin");
}

bool has_urls(Rules rules) {
  return std::ranges::any_of(rules, [](const Rule& r) { return !r.non_resource_urls.empty(); });
}

/// A binding for all service accounts is no sign that this one has been installed.
bool is_own(const Binding& binding, std::string_view user) {
  return names_directly(binding, user) ||
         std::ranges::none_of(binding.subjects, [](const Subject& subject) {
           return subject.name.starts_with("system:serviceaccounts") || is_crowd(subject);
         });
}

bool is_held_by_others(const Role& role, const Rbac& rbac, std::string_view user) {
  return std::ranges::any_of(rbac.bindings_to(role.ref()), [&](const Binding* binding) {
    return binding->subjects.size() > (names_directly(*binding, user) ? 1 : 0);
  });
}

Permissions eventual_permissions(std::span<const Holding> held, const Rbac& rbac) {
  Permissions permissions = stored_permissions(held);
  for (const Holding& holding : held) {
    if (holding.role != nullptr && !holding.role->aggregates.empty()) {
      for (const Role* source : sources_of(*holding.role, rbac)) {
        permissions.add(source->index());
      }
    }
  }
  return permissions;
}

std::string destination(const Step& step) {
  if (step.role != nullptr) {
    return describe(step.role->ref()) + (step.role_is_shared ? ", which others hold too" : "");
  }
  return fmt::format("a new {} bound to {}{}",
                     step.ns.empty() || has_urls(step.missing) ? "ClusterRole" : "Role",
                     printable(step.user), in_scope(step.ns));
}

}  // namespace

Link::Link(const Settings& settings)
    : grantor(settings.require("grantor").text()),
      location(settings.location()),
      built_in(settings.is_built_in()),
      grantor_glob_(with_namespace(grantor, "*")) {
  static constexpr std::array<std::string_view, 2> kinds{"Role", "ClusterRole"};
  const Settings role = settings.require("role");
  kind = static_cast<Kind>(role.require("kind").choice(kinds, 0));
  name = role.require("name").text();
  ns = role["namespace"].text("*");
  if (kind == Kind::ClusterRole && grantor != grantor_glob_) {
    settings["grantor"].fail("a ClusterRole has no namespace to put in {namespace}");
  }
  if (grantor.find('*') != std::string::npos) {
    settings["grantor"].fail("must be one user; only {namespace} may vary");
  }
}

bool Link::matches(const ObjectRef& role) const {
  return role.kind == kind && glob_match(name, role.name) &&
         (kind == Kind::ClusterRole || glob_match(ns, role.ns));
}

std::string Link::grantor_in(std::string_view role_ns) const {
  return with_namespace(grantor, role_ns);
}

bool Link::could_be_grantor(std::string_view user) const { return glob_match(grantor_glob_, user); }

std::vector<const Role*> Link::roles(const Rbac& rbac, std::optional<std::string_view> user) const {
  std::vector<std::string_view> scopes{""};
  if (const std::size_t at = grantor.find(placeholder); user && at != std::string::npos) {
    // The grantor's name says which namespace it writes in.
    const std::size_t places =
        (grantor.size() - with_namespace(grantor, "").size()) / placeholder.size();
    const std::size_t fixed = grantor.size() - (places * placeholder.size());
    scopes = {
        user->substr(std::min(at, user->size()), (std::max(user->size(), fixed) - fixed) / places)};
  } else if (kind == Kind::Role) {
    scopes = rbac.namespaces();
  }
  std::vector<const Role*> found;
  for (const std::string_view scope : scopes) {
    if (user && grantor_in(scope) != *user) {
      continue;
    }
    const bool exact = name.find('*') == std::string::npos;
    for (const Role* role :
         exact ? std::vector{rbac.role({kind, scope, name})} : rbac.roles_in(scope)) {
      if (role != nullptr && matches(role->ref())) {
        found.push_back(role);
      }
    }
  }
  std::ranges::sort(found, {}, &Role::ref);
  return found;
}

bool is_short(const Chain& chain) {
  return std::ranges::any_of(chain, [](const Step& step) { return !step.missing.empty(); });
}

Fix repair(const Chain& chain) {
  std::vector<const Step*> steps;
  for (const Step& step : std::views::reverse(chain)) {
    if (!step.missing.empty()) {
      steps.push_back(&step);
    }
  }
  const auto role_of = [](const Step* step) {
    return step->role == nullptr ? ObjectRef() : step->role->ref();
  };
  const RuleList& first = steps.front()->missing;
  if (steps.size() == 1) {
    return add_rules_to(destination(*steps.front()), first, role_of(steps.front()));
  }
  const bool one_rule = first.size() == 1 && std::ranges::all_of(steps, [&](const Step* step) {
                          return std::ranges::equal(step->missing, first);
                        });
  Fix fix{fmt::format("Add {}, in order, to", one_rule ? "this rule" : "these rules")};
  for (std::size_t i = 0; i < steps.size(); ++i) {
    fix.advice += fmt::format("\n  {}. {}", i + 1, destination(*steps[i]));
    fix.edits.push_back(Edit::add_rules(role_of(steps[i]), steps[i]->missing));
  }
  return fix;
}

Finding finding_about(const Chain& chain, Severity severity, std::string message) {
  const Step& nearest = chain.front();
  Finding finding{.severity = severity,
                  .field = nearest.field,
                  .message = std::move(message),
                  .fixes = {repair(chain)}};
  for (const Step& step : chain) {
    finding.chain.push_back({.grantor = printable(step.user),
                             .role = step.role == nullptr ? "" : describe(step.role->ref()),
                             .missing = describe(step.missing)});
  }
  if (!nearest.missing.empty()) {
    finding.witnesses.absence = Witnesses::Absence{nearest.user, nearest.ns, nearest.missing};
  }
  return finding;
}

Delegations::Delegations(const Settings& any) {
  for (const Settings& link : any.root()["policies"]["rbac-delegation"]["links"].items()) {
    links_.emplace_back(link);
  }
}

/// The administrator's links come last, and take precedence.
const Link* Delegations::link_to(const ObjectRef& role) const {
  for (const Link& link : std::views::reverse(links_)) {
    if (link.matches(role)) {
      return &link;
    }
  }
  return nullptr;
}

/// The role in which a new rule would stay, and reach the fewest other people.
const Role* Delegations::own_role(std::span<const Holding> held, const User& user,
                                  Rules wanted) const {
  const bool needs_cluster_role = has_urls(wanted);
  const auto rank = [&](const Holding& holding) {
    return std::tuple(link_to(holding.role->ref()) == nullptr,
                      !names_directly(*holding.binding, user.name), holding.role->meta.ns.empty(),
                      holding.binding->subjects.size(), -std::ssize(holding.role->rules),
                      holding.role->meta.name);
  };
  const Holding* best = nullptr;
  for (const Holding& holding : held) {
    if (holding.role != nullptr && !is_managed(*holding.role) &&
        (!needs_cluster_role || holding.role->meta.ns.empty()) &&
        std::ranges::none_of(holding.binding->subjects, is_crowd) &&
        (best == nullptr || rank(holding) < rank(*best))) {
      best = &holding;
    }
  }
  return best == nullptr ? nullptr : best->role;
}

RuleList Delegations::add_step(Chain& chain, const Rbac& rbac, const User& user,
                               std::string_view ns, Rules wanted, const ObjectRef* written) const {
  std::vector<Holding> held = holdings(rbac, user, ns);
  // A grantor retries, so what aggregation is about to give it counts too.
  const auto permissions = [&] {
    return written == nullptr ? stored_permissions(held) : eventual_permissions(held, rbac);
  };
  const Permissions all = permissions();
  if (written != nullptr && allows(all, {"escalate", *written})) {
    return {};
  }
  Shortfall missing = shortfall(all, wanted);
  if (missing && written != nullptr && rbac.authorizes(user, {"escalate", *written})) {
    return {};
  }
  const Role* const role = own_role(held, user, missing ? Rules(missing.rules) : wanted);
  Step& step = chain.emplace_back();
  step.user = user.name;
  step.ns = ns;
  step.role = role;
  step.role_is_shared = missing && role != nullptr && is_held_by_others(*role, rbac, user.name);
  step.missing = std::move(missing.rules);
  step.field = std::move(missing.field);
  for (const Holding& each : held) {
    if (is_own(*each.binding, user.name) && each.role != nullptr) {
      step.bound = true;
    } else if (is_own(*each.binding, user.name)) {
      step.awaited_role = std::max(step.awaited_role, describe(each.binding->role));
    }
  }
  if (role == nullptr || link_to(role->ref()) == nullptr) {
    return {};
  }
  std::erase_if(held, [&](const Holding& each) { return each.role == role; });
  return permissions().missing(wanted);
}

Chain Delegations::climb(const Rbac& rbac, const User& user, std::string_view ns, Rules wanted,
                         const ObjectRef* written) const {
  Chain chain;
  for (RuleList needed = add_step(chain, rbac, user, ns, wanted, written); !needed.empty();) {
    const ObjectRef role = chain.back().role->ref();
    const NamedUser grantor(link_to(role)->grantor_in(role.ns));
    if (std::ranges::find(chain, grantor.user().name, &Step::user) != chain.end()) {
      break;
    }
    needed = add_step(chain, rbac, grantor.user(), role.ns, needed, &role);
    // A grantor that is not installed here writes nothing.
    if (chain.size() > 1 && !chain.back().bound) {
      chain.pop_back();
      break;
    }
  }
  return chain;
}

Chain Delegations::trace(const Rbac& rbac, const User& user, std::string_view ns,
                         Rules wanted) const {
  return climb(rbac, user, ns, wanted, nullptr);
}

Chain Delegations::trace(const Rbac& rbac, const Link& link, const Role& role) const {
  const ObjectRef written = role.ref();
  const NamedUser grantor(link.grantor_in(written.ns));
  const auto needing = [&](Rules wanted) {
    return climb(rbac, grantor.user(), written.ns, wanted, &written);
  };
  if (role.aggregates.empty()) {
    return needing(role.rules);
  }
  return is_short(needing(full_authority())) ? needing(escalate_on_cluster_roles()) : Chain();
}

}  // namespace portcullis
