#include "rbac/chain.hpp"

#include <fmt/format.h>

#include <array>
#include <ranges>
#include <set>

#include "rbac/shortfall.hpp"

namespace portcullis {
namespace {

constexpr std::string_view placeholder = "{namespace}";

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

bool is_installed(const Rbac& rbac, const std::string& user, std::string_view ns) {
  return std::ranges::any_of(rbac.bindings_of(NamedUser(user).user(), ns),
                             [&](const Binding* binding) { return is_own(*binding, user); });
}

/// ":operator" for the service account "operator" of any namespace.
std::string_view account_suffix(std::string_view user) {
  return service_account_namespace(user).empty() ? "" : user.substr(user.rfind(':'));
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

std::string with_namespace(std::string text, std::string_view ns) {
  for (std::size_t at = 0; (at = text.find(placeholder, at)) != std::string::npos;
       at += ns.size()) {
    text.replace(at, placeholder.size(), ns);
  }
  return text;
}

Link::Link(const Settings& settings)
    : location(settings.location()),
      built_in(settings.is_built_in()),
      grantor_(settings.require("grantor").text()),
      grantor_glob_(with_namespace(grantor_, "*")),
      installed_with_(settings["installedWith"].text()),
      beside_role_(settings["when"]["roleExists"].text()) {
  static constexpr std::array<std::string_view, 2> kinds{"Role", "ClusterRole"};
  const Settings role = settings.require("role");
  kind_ = static_cast<Kind>(role.require("kind").choice(kinds, 0));
  name = role.require("name").text();
  ns_ = role["namespace"].text("*");
  for (const Settings& rule : settings["when"]["grantorHolds"].items()) {
    grantor_holds_.add(rule.rule());
  }
  if (kind_ == Kind::ClusterRole && grantor_ != grantor_glob_) {
    settings["grantor"].fail("a ClusterRole has no namespace to put in {namespace}");
  }
  if (kind_ == Kind::ClusterRole && !beside_role_.empty()) {
    settings["when"]["roleExists"].fail("a ClusterRole has no namespace to look for a Role in");
  }
  if (grantor_.find('*') != std::string::npos) {
    settings["grantor"].fail("must be one user; only {namespace} may vary");
  }
  if (!installed_with_.empty()) {
    if (account_suffix(grantor_).empty() || grantor_ != grantor_glob_) {
      settings["installedWith"].fail("needs a service account as the grantor, without {namespace}");
    }
    grantor_glob_ = fmt::format("{}*{}", service_account_prefix, account_suffix(grantor_));
  }
}

bool Link::matches(const ObjectRef& role) const {
  return role.kind == kind_ && glob_match(name, role.name) &&
         (kind_ == Kind::ClusterRole || glob_match(ns_, role.ns));
}

/// Only a ClusterRoleBinding counts, since a tenant can write a RoleBinding.
std::vector<std::string> Link::installed_grantors(const Rbac& rbac) const {
  std::set<std::string_view> accounts;
  for (const Binding* binding : rbac.bindings_to({Kind::ClusterRole, "", installed_with_})) {
    for (const Subject& subject : binding->subjects) {
      if (binding->meta.ns.empty() && !subject.is_group &&
          glob_match(grantor_glob_, subject.name)) {
        accounts.insert(subject.name);
      }
    }
  }
  return accounts.empty() ? std::vector{grantor_}
                          : std::vector<std::string>(accounts.begin(), accounts.end());
}

std::vector<std::string> Link::grantors_in(const Rbac& rbac, std::string_view ns) const {
  if (!beside_role_.empty() && rbac.role({Kind::Role, ns, beside_role_}) == nullptr) {
    return {};
  }
  std::vector<std::string> users = installed_with_.empty()
                                       ? std::vector{with_namespace(grantor_, ns)}
                                       : installed_grantors(rbac);
  std::erase_if(users, [&](const std::string& user) {
    return !grantor_holds_.empty() &&
           !eventual_permissions(holdings(rbac, NamedUser(user).user(), ns), rbac)
                .covers(grantor_holds_);
  });
  return users;
}

std::vector<const Role*> Link::roles(const Rbac& rbac, std::optional<std::string_view> user) const {
  const auto has_user = [&](const std::vector<std::string>& users) {
    return std::ranges::find(users, *user) != users.end();
  };
  if (user && (!glob_match(grantor_glob_, *user) ||
               (!installed_with_.empty() && !has_user(installed_grantors(rbac))))) {
    return {};
  }
  std::vector<std::string_view> scopes{""};
  if (const std::size_t at = grantor_.find(placeholder); user && at != std::string::npos) {
    // The grantor's name says which namespace it writes in.
    const std::size_t places =
        (grantor_.size() - with_namespace(grantor_, "").size()) / placeholder.size();
    const std::size_t fixed = grantor_.size() - (places * placeholder.size());
    scopes = {user->substr(at, (user->size() - fixed) / places)};
  } else if (kind_ == Kind::Role) {
    scopes = rbac.namespaces();
  }
  const bool exact = name.find('*') == std::string::npos;
  std::vector<const Role*> found;
  for (const std::string_view scope : scopes) {
    for (const Role* role :
         exact ? std::vector{rbac.role({kind_, scope, name})} : rbac.roles_in(scope)) {
      if (role != nullptr && matches(role->ref()) &&
          (!user || has_user(grantors_in(rbac, scope)))) {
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
  for (const Settings& settings : any.root()["policies"]["rbac-delegation"]["links"].items()) {
    const Link& link = links_.emplace_back(settings);
    (link.name.find('*') == std::string::npos ? by_exact_name_[link.name] : by_glob_)
        .push_back(links_.size() - 1);
    if (std::ranges::find(grantor_globs_, link.grantor_glob()) == grantor_globs_.end()) {
      grantor_globs_.push_back(link.grantor_glob());
    }
  }
}

/// The last first, since the administrator's links come last and take precedence.
std::vector<const Link*> Delegations::links_to(const ObjectRef& role) const {
  std::vector<const Link*> found;
  const auto add_matching = [&](std::span<const std::size_t> positions) {
    for (const std::size_t position : positions) {
      if (links_[position].matches(role)) {
        found.push_back(&links_[position]);
      }
    }
  };
  if (const auto* const named = find_in(by_exact_name_, role.name)) {
    add_matching(*named);
  }
  add_matching(by_glob_);
  std::ranges::sort(found, std::greater());
  return found;
}

std::vector<std::string> Delegations::grantors_of(const Rbac& rbac, const ObjectRef& role) const {
  std::vector<std::string> grantors;
  std::vector<std::string> expected;
  for (const Link* link : links_to(role)) {
    for (std::string& user : link->grantors_in(rbac, role.ns)) {
      if (std::ranges::find(grantors, user) != grantors.end()) {
        continue;
      }
      if (is_installed(rbac, user, role.ns)) {
        grantors.push_back(std::move(user));
      } else if (link->expects_grantor()) {
        expected = {std::move(user)};
      }
    }
  }
  return grantors.empty() ? expected : grantors;
}

/// The role in which a new rule would stay, and reach the fewest other people.
const Role* Delegations::own_role(std::span<const Holding> held, const User& user,
                                  Rules wanted) const {
  const bool needs_cluster_role = has_urls(wanted);
  const auto rank = [&](const Holding& holding) {
    return std::tuple(links_to(holding.role->ref()).empty(),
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
  if (role == nullptr || links_to(role->ref()).empty()) {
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
    const std::vector<std::string> grantors = grantors_of(rbac, role);
    if (grantors.empty() ||
        std::ranges::find(chain, grantors.front(), &Step::user) != chain.end()) {
      break;
    }
    needed = add_step(chain, rbac, NamedUser(grantors.front()).user(), role.ns, needed, &role);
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

Chain Delegations::trace(const Rbac& rbac, const std::string& grantor, const ObjectRef& role,
                         Rules wanted) const {
  return climb(rbac, NamedUser(grantor).user(), role.ns, wanted, &role);
}

Chain Delegations::trace(const Rbac& rbac, const std::string& grantor, const Role& role) const {
  const auto needing = [&](Rules wanted) { return trace(rbac, grantor, role.ref(), wanted); };
  if (role.aggregates.empty()) {
    return needing(role.rules);
  }
  return is_short(needing(full_authority())) ? needing(escalate_on_cluster_roles()) : Chain();
}

}  // namespace portcullis
