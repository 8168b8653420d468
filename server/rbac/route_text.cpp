#include "rbac/route_text.hpp"

#include <fmt/format.h>

#include "portcullis/text.hpp"
#include "rbac/aggregation.hpp"
#include "rbac/reach.hpp"

namespace portcullis {
namespace {

using Type = Target::Type;

std::string scope_of(std::string_view ns) {
  if (ns == every_namespace) {
    return " in every namespace";
  }
  return ns.empty() ? " cluster-wide" : " in namespace " + printable(ns);
}

/// One verb on one resource is enough to show where a power comes from.
std::string describe_example(Power power, const Role& role) {
  if (power == Power::Everything) {
    return "every verb on every resource";
  }
  const RuleList rules = example_of(power, role);
  Rule example = *rules.begin();
  example.api_groups = {};
  return describe(Rules(&example, 1));
}

}  // namespace

std::string_view kind_name(const Subject& subject) {
  if (subject.is_group) {
    return "Group";
  }
  return home_of(subject).empty() ? "User" : "ServiceAccount";
}

std::string describe(const Subject& subject) {
  const std::string_view home = subject.is_group ? "" : home_of(subject);
  if (home.empty()) {
    return fmt::format("{} {}", kind_name(subject), printable(subject.name));
  }
  return fmt::format("ServiceAccount {}/{}", printable(home), printable(short_name(subject)));
}

std::string describe(const Target& target) {
  switch (target.type) {
    case Type::Role:
      return describe(target.role->ref()) +
             (target.role->meta.ns.empty() ? scope_of(target.ns) : "");
    case Type::Everything:
      return target.ns.empty() ? "cluster-admin" : "cluster-admin" + scope_of(target.ns);
    case Type::AnyAccount:
      return fmt::format("any service account{}{}",
                         target.name.empty() ? "" : " named " + printable(target.name),
                         target.ns.empty() ? "" : scope_of(target.ns));
    case Type::AnyUser:
      return "any user";
    case Type::User:
    case Type::Group:
      break;
  }
  return describe(target.subject());
}

std::vector<const Role*> roles_of(const Witness& witness, const Rbac& rbac) {
  if (witness.binding != nullptr && witness.binding->role != witness.source->ref()) {
    for (const Role* bound : rbac.versions_of(witness.binding->role)) {
      if (selects(*bound, *witness.source)) {
        return {bound, witness.source};
      }
      const auto tree = AggregationTree::below(*bound, rbac);
      if (const auto found = std::ranges::find(tree.roles(), witness.source);
          found != tree.roles().end()) {
        std::vector<const Role*> path;
        tree.add_path(static_cast<std::size_t>(found - tree.roles().begin()), path);
        std::ranges::reverse(path);
        return path;
      }
    }
  }
  return {witness.source};
}

const Subject* subject_for(const Subject& actor, const Binding& binding) {
  auto found = std::ranges::find(binding.subjects, actor);
  if (found == binding.subjects.end()) {
    found = std::ranges::find_if(binding.subjects,
                                 [&](const Subject& each) { return includes(each, actor); });
  }
  return found == binding.subjects.end() ? nullptr : &*found;
}

std::string describe(const Witness& witness, const Subject& actor, const Rbac& rbac) {
  std::string text;
  if (witness.binding != nullptr) {
    text = describe(witness.binding->ref()) + " gives ";
    if (const Subject* const named = subject_for(actor, *witness.binding);
        named != nullptr && *named != actor) {
      text += describe(*named) + " ";
    }
  }
  const auto roles = roles_of(witness, rbac);
  text += describe(roles.front()->ref());
  if (witness.power) {
    text += ": " + describe_example(*witness.power, *witness.source);
  }
  // Kubernetes' own parts of view, edit and admin are what people mean by those roles.
  if (roles.size() > 1 && !witness.source->meta.name.starts_with("system:aggregate-to-")) {
    text += fmt::format(" (aggregated from {})", describe(witness.source->ref()));
  }
  return text;
}

std::string describe(const RouteStep& step) {
  const std::string_view home = step.to.type == Type::Group ? home_of(step.to.subject()) : "";
  const bool picks_any = !home.empty() && step.kind->effect != StepKind::Effect::Group;
  return fmt::format("{} {} {}{}{}", describe(step.actor), step.kind->action,
                     describe(picks_any ? Target{Type::AnyAccount, home} : step.to),
                     step.kind->condition.empty() ? "" : ", if ", step.kind->condition);
}

std::string describe(const Route& route, std::string_view indent, const Rbac& rbac) {
  std::string text;
  std::size_t number = 0;
  for (const RouteStep& step : route) {
    text += fmt::format("{}{}. {}\n", indent, ++number, describe(step));
    for (const Witness& witness : step.witnesses) {
      // The role that a step binds is its target, which has just been named.
      if (witness.power || witness.binding != nullptr) {
        text += fmt::format("{}   because {}\n", indent, describe(witness, step.actor, rbac));
      }
    }
  }
  return text;
}

std::vector<ObjectRef> objects_on(const Route& route, const Rbac& rbac) {
  std::vector<ObjectRef> objects;
  const auto add = [&](const ObjectRef& object) {
    WorkBudget::spend(objects.size());
    if (std::ranges::find(objects, object) == objects.end()) {
      objects.push_back(object);
    }
  };
  for (const RouteStep& step : route) {
    for (const Witness& witness : step.witnesses) {
      if (witness.binding != nullptr) {
        add(witness.binding->ref());
      }
      for (const Role* role : roles_of(witness, rbac)) {
        add(role->ref());
      }
    }
  }
  return objects;
}

}  // namespace portcullis
