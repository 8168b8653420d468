#include "rbac/route_text.hpp"

#include "portcullis/text.hpp"
#include "rbac/aggregation.hpp"
#include "rbac/reach.hpp"

namespace portcullis {
namespace {

using Type = Target::Type;

/// A review that warns describes a route, and appending costs it less than formatting would.
void append(std::string& text, std::initializer_list<std::string_view> parts) {
  for (const std::string_view part : parts) {
    text += part;
  }
}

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
  Rule example = example_of(power, role);
  example.api_groups = {};
  return describe(Rules(&example, 1));
}

void append(std::string& text, const Subject& subject) {
  const std::string_view home = subject.is_group ? "" : home_of(subject);
  if (home.empty()) {
    append(text, {kind_name(subject), " ", printable(subject.name)});
  } else {
    append(text, {"ServiceAccount ", printable(home), "/", printable(short_name(subject))});
  }
}

void append(std::string& text, const Witness& witness, const Subject& actor, const Rbac& rbac) {
  if (witness.binding != nullptr) {
    append(text, {describe(witness.binding->ref()), " gives "});
    if (const Subject* const named = subject_for(actor, *witness.binding);
        named != nullptr && *named != actor) {
      append(text, *named);
      text += ' ';
    }
  }
  const auto roles = roles_of(witness, rbac);
  text += describe(roles.front()->ref());
  if (witness.power) {
    append(text, {": ", describe_example(*witness.power, *witness.source)});
  }
  // Kubernetes' own parts of view, edit and admin are what people mean by those roles.
  if (roles.size() > 1 && !witness.source->meta.name.starts_with("system:aggregate-to-")) {
    append(text, {" (aggregated from ", describe(witness.source->ref()), ")"});
  }
}

void append(std::string& text, const RouteStep& step) {
  const std::string_view home = step.to.type == Type::Group ? home_of(step.to.subject()) : "";
  const bool picks_any = !home.empty() && step.kind->effect != StepKind::Effect::Group;
  append(text, step.actor);
  append(text, {" ", step.kind->action, " ",
                describe(picks_any ? Target{Type::AnyAccount, home} : step.to)});
  if (!step.kind->condition.empty()) {
    append(text, {", if ", step.kind->condition});
  }
}

/// A string with room for most of what is appended to one.
std::string with_room(std::size_t lines) {
  constexpr std::size_t usual_length = 112;
  std::string text;
  text.reserve(lines * usual_length);
  return text;
}

}  // namespace

std::string_view kind_name(const Subject& subject) {
  if (subject.is_group) {
    return "Group";
  }
  return home_of(subject).empty() ? "User" : "ServiceAccount";
}

std::string describe(const Subject& subject) {
  std::string text = with_room(1);
  append(text, subject);
  return text;
}

std::string describe(const Target& target) {
  switch (target.type) {
    case Type::Role:
      return describe(target.role->ref()) +
             (target.role->meta.ns.empty() ? scope_of(target.ns) : "");
    case Type::Everything:
      return target.ns.empty() ? "cluster-admin" : "cluster-admin" + scope_of(target.ns);
    case Type::AnyAccount:
      return "any service account" +
             (target.name.empty() ? "" : " named " + printable(target.name)) +
             (target.ns.empty() ? "" : scope_of(target.ns));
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
  std::string text = with_room(1);
  append(text, witness, actor, rbac);
  return text;
}

std::string describe(const RouteStep& step) {
  std::string text = with_room(1);
  append(text, step);
  return text;
}

std::string describe(const Route& route, std::string_view indent, const Rbac& rbac) {
  std::string text = with_room((2 * route.size()) + 1);
  std::size_t number = 0;
  for (const RouteStep& step : route) {
    append(text, {indent, std::to_string(++number), ". "});
    append(text, step);
    text += '\n';
    for (const Witness& witness : step.witnesses) {
      // The role that a step binds is its target, which has just been named.
      if (witness.power || witness.binding != nullptr) {
        append(text, {indent, "   because "});
        append(text, witness, step.actor, rbac);
        text += '\n';
      }
    }
  }
  return text;
}

std::vector<ObjectRef> objects_on(const Route& route, const Rbac& rbac) {
  std::vector<ObjectRef> objects;
  objects.reserve(3 * route.size());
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
