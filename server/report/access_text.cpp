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

void write_administrators(std::span<const Subject> subjects, const Write& write) {
  write("policies:\n  rbac-reach:\n    administrators:");
  write(subjects.empty() ? " {groups: [\"system:masters\"]}" : "");
  for (const bool groups : {false, true}) {
    std::string_view heading = groups ? "\n      groups:" : "\n      users:";
    for (const Subject& subject : subjects) {
      if (subject.is_group == groups) {
        write(fmt::format("{}\n        - {}", std::exchange(heading, ""), quote(subject.name)));
      }
    }
  }
  write("\n");
}

void write_rules(std::string_view lead, Rules rules, const Write& write) {
  for (const std::string& line : lines_of(rules)) {
    write(fmt::format("{}{}\n", lead, line));
  }
}

void write_change(const AccessChange& change, const Write& write) {
  write(fmt::format("{}{}\n", describe(change.subject), in_scope(change.ns)));
  if (!change.dangers.empty()) {
    write(fmt::format("  ! this allows {}\n", fmt::join(change.dangers, ", ")));
  }
  write_rules("  + ", change.gained, write);
  for (const ObjectRef& role : change.unknown_gained) {
    write(fmt::format("  + {}, whose rules are not known\n", describe(role)));
  }
  write_rules("  - ", change.lost, write);
  for (const ObjectRef& role : change.unknown_lost) {
    write(fmt::format("  - {}, whose rules are not known\n", describe(role)));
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

void write_text(const WhoCan& who, const Write& write) {
  const auto directly = std::ranges::count_if(
      who.answers, [](const Answer& answer) { return length(answer.route) == 0; });
  write(fmt::format("{}: {}, {} of them directly\n\n", goal_of(who),
                    count_of(who.answers.size(), "subject"), directly));
  const auto is_built_in = [&](const Answer& answer) {
    return std::ranges::find(who.built_in, answer.subject) != who.built_in.end();
  };
  std::string_view gap;
  for (const Answer& answer : who.answers) {
    if (!is_built_in(answer)) {
      write(text_of(answer, who.rbac));
      gap = "\n";
    }
  }
  if (who.question != nullptr) {
    return;
  }
  write(gap);
  write("Kubernetes' and the platform's own:\n");
  for (const Subject& subject : who.built_in) {
    write(fmt::format("  {}\n", describe(subject)));
  }
  if (!who.cuts.empty()) {
    write("\nRemoving one binding would take cluster-admin from this many subjects:\n");
  }
  for (const auto& [binding, subjects] : who.cuts) {
    write(fmt::format("{:>5}  {}\n", subjects, describe(binding->ref())));
  }
  write("\nTo refuse anyone else, keep those that you trust in this configuration:\n");
  write_administrators(who.to_declare, write);
}

void write_text(const IdentityAccess& access, const Rbac& rbac, const Write& write) {
  write(describe(access.subject));
  write(access.bindings.empty() ? " holds nothing: no binding names it or one of its groups\n"
                                : " holds:\n");
  for (const Binding* binding : access.bindings) {
    const Role* const role = rbac.role(binding->role);
    const Subject* const named = subject_for(access.subject, *binding);
    write(fmt::format("  {}{}{}\n", gift_of(*binding),
                      named == nullptr || *named == access.subject ? "" : " to " + describe(*named),
                      role == nullptr ? ", which is not defined" : ""));
    if (role != nullptr) {
      write_rules("    ", compact(granted_by(*binding, *role)), write);
    }
  }
  for (const auto& [target, route, bindings] : access.reached) {
    write(fmt::format("\nIt {} {}{}:\n{}", length(route) == 0 ? "is" : "reaches", describe(target),
                      distance_of(route), describe(route, "  ", rbac)));
    write(bindings.empty() ? "" : "  and so gains:\n");
    for (const Binding* binding : bindings) {
      const Role* const role = rbac.role(binding->role);
      write(fmt::format(
          "    {}{}\n", gift_of(*binding),
          role == nullptr || role->rules.empty() ? "" : ": " + describe_plainly(role->rules)));
    }
  }
}

void write_text(const AccessDiff& diff, const Write& write) {
  if (diff.empty()) {
    write("Nobody's access changes.\n");
    return;
  }
  std::string_view gap;
  const auto start_paragraph = [&] { write(std::exchange(gap, "\n")); };
  for (const Answer& answer : diff.new_administrators()) {
    start_paragraph();
    write("New administrator: " + text_of(answer, diff.after()));
  }
  for (const AccessChange& change : diff.changes()) {
    start_paragraph();
    write_change(change, write);
  }
  write(diff.former_administrators().empty() ? "" : gap);
  for (const Answer& answer : diff.former_administrators()) {
    write(fmt::format("No longer an administrator: {}\n", describe(answer.subject)));
  }
}

}  // namespace portcullis
