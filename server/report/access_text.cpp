#include <fmt/format.h>

#include "portcullis/danger.hpp"
#include "rbac/granted_rules.hpp"
#include "rbac/route_text.hpp"
#include "rbac/shortfall.hpp"
#include "report/access.hpp"

namespace portcullis {
namespace {

std::string gift_of(const Binding& binding) {
  return fmt::format("{} gives {}", describe(binding.ref()), describe(binding.role));
}

std::string distance_of(const Route& route) {
  if (length(route) == 0) {
    return "";
  }
  return fmt::format(", {}in {}", is_certain(route) ? "" : "possibly, ",
                     count_of(length(route), "step"));
}

std::string text_of(const Answer& answer, const Rbac& rbac) {
  std::string text = fmt::format("{}{}\n", describe(answer.subject), distance_of(answer.route));
  if (length(answer.route) != 0) {
    text += describe(answer.route, "  ", rbac);
    if (!answer.bindings.empty()) {
      text += fmt::format("  {}. {} may do so\n", answer.route.size() + 1, describe(answer.holder));
    }
  } else if (answer.bindings.empty()) {
    const RouteStep& holds = answer.route.front();
    text += holds.witnesses.empty()
                ? "  the API server allows this group everything\n"
                : fmt::format("  {}\n", describe(holds.witnesses.front(), answer.subject, rbac));
  }
  for (const Binding* binding : answer.bindings) {
    const bool as_member = answer.route.empty() && answer.holder != answer.subject;
    text += fmt::format("{}{}{}\n", answer.route.empty() ? "  " : "     because ",
                        gift_of(*binding), as_member ? " to " + describe(answer.holder) : "");
  }
  return text;
}

std::string administrators_block(std::span<const Subject> subjects) {
  std::string text = "policies:\n  rbac-reach:\n    administrators:";
  if (subjects.empty()) {
    return text + " {groups: [\"system:masters\"]}\n";
  }
  for (const bool groups : {false, true}) {
    std::string_view heading = groups ? "\n      groups:" : "\n      users:";
    for (const Subject& subject : subjects) {
      if (subject.is_group == groups) {
        text += fmt::format("{}\n        - {}", std::exchange(heading, ""), quote(subject.name));
      }
    }
  }
  return text + "\n";
}

void add_rules(std::string_view lead, Rules rules, std::string& text) {
  for (const std::string& line : lines_of(rules)) {
    text += fmt::format("{}{}\n", lead, line);
  }
}

void add_change(const AccessChange& change, std::string& text) {
  text += fmt::format("\n{}{}\n", describe(change.subject), in_scope(change.ns));
  if (!change.dangers.empty()) {
    text += fmt::format("  ! this allows {}\n", fmt::join(change.dangers, ", "));
  }
  add_rules("  + ", change.gained, text);
  for (const ObjectRef& role : change.unknown_gained) {
    text += fmt::format("  + {}, whose rules are not known\n", describe(role));
  }
  add_rules("  - ", change.lost, text);
  for (const ObjectRef& role : change.unknown_lost) {
    text += fmt::format("  - {}, whose rules are not known\n", describe(role));
  }
}

}  // namespace

std::vector<std::string> lines_of(Rules rules) {
  // `describe` shortens a longer list, and an auditor needs all of it.
  constexpr std::size_t most_terms = 12;
  std::vector<std::string> lines;
  for (const Rule& rule : rules) {
    const auto lists = {&Rule::api_groups, &Rule::resources, &Rule::resource_names,
                        &Rule::non_resource_urls, &Rule::verbs};
    const auto* const longer =
        std::ranges::find_if(lists, [&](auto list) { return (rule.*list).size() > most_terms; });
    if (longer == lists.end()) {
      lines.push_back(describe(Rules(&rule, 1)));
      continue;
    }
    for (Names rest = rule.**longer; !rest.empty();) {
      Rule part = rule;
      part.** longer = rest.first(std::min(most_terms, rest.size()));
      rest = rest.subspan((part.**longer).size());
      std::ranges::move(lines_of({&part, 1}), std::back_inserter(lines));
    }
  }
  return lines;
}

std::string goal_of(const WhoCan& who) {
  return who.question == nullptr ? "cluster-admin"
                                 : describe(who.question->request) + in_scope(who.question->ns);
}

std::string as_text(const WhoCan& who) {
  const auto directly = std::ranges::count_if(
      who.answers, [](const Answer& answer) { return length(answer.route) == 0; });
  std::string text = fmt::format("{}: {}, {} of them directly\n\n", goal_of(who),
                                 count_of(who.answers.size(), "subject"), directly);
  const auto is_built_in = [&](const Answer& answer) {
    return std::ranges::find(who.built_in, answer.subject) != who.built_in.end();
  };
  for (const Answer& answer : who.answers) {
    text += is_built_in(answer) ? "" : text_of(answer, who.rbac);
  }
  if (who.question != nullptr) {
    return text;
  }
  text += text.ends_with("\n\n") ? "" : "\n";
  text += "Kubernetes' and the platform's own:\n";
  for (const Subject& subject : who.built_in) {
    text += fmt::format("  {}\n", describe(subject));
  }
  if (!who.cuts.empty()) {
    text += "\nRemoving one binding would take cluster-admin from this many subjects:\n";
  }
  for (const auto& [binding, subjects] : who.cuts) {
    text += fmt::format("{:>5}  {}\n", subjects, describe(binding->ref()));
  }
  return fmt::format(
      "{}\nTo refuse anyone else, keep those that you trust in this configuration:\n{}", text,
      administrators_block(who.to_declare));
}

std::string as_text(const IdentityAccess& access, const Rbac& rbac) {
  std::string text = describe(access.subject);
  text += access.bindings.empty() ? " holds nothing: no binding names it or one of its groups\n"
                                  : " holds:\n";
  for (const Binding* binding : access.bindings) {
    const Role* const role = rbac.role(binding->role);
    const Subject* const named = subject_for(access.subject, *binding);
    text +=
        fmt::format("  {}{}{}\n", gift_of(*binding),
                    named == nullptr || *named == access.subject ? "" : " to " + describe(*named),
                    role == nullptr ? ", which is not defined" : "");
    if (role != nullptr) {
      add_rules("    ", compact(granted_by(*binding, *role)), text);
    }
  }
  for (const auto& [target, route, bindings] : access.reached) {
    text += fmt::format("\nIt {} {}{}:\n{}", length(route) == 0 ? "is" : "reaches",
                        describe(target), distance_of(route), describe(route, "  ", rbac));
    text += bindings.empty() ? "" : "  and so gains:\n";
    for (const Binding* binding : bindings) {
      const Role* const role = rbac.role(binding->role);
      text += fmt::format(
          "    {}{}\n", gift_of(*binding),
          role == nullptr || role->rules.empty() ? "" : ": " + describe_plainly(role->rules));
    }
  }
  return text;
}

std::string as_text(const AccessDiff& diff) {
  if (diff.empty()) {
    return "Nobody's access changes.\n";
  }
  std::string text;
  for (const Answer& answer : diff.new_administrators()) {
    text += "\nNew administrator: " + text_of(answer, diff.after());
  }
  for (const AccessChange& change : diff.changes()) {
    add_change(change, text);
  }
  text += diff.former_administrators().empty() ? "" : "\n";
  for (const Answer& answer : diff.former_administrators()) {
    text += fmt::format("No longer an administrator: {}\n", describe(answer.subject));
  }
  return text.substr(1);
}

}  // namespace portcullis
