#include "admission/verdict.hpp"

#include <fmt/format.h>

#include <array>

namespace portcullis {
namespace {

constexpr std::size_t max_line_bytes = 2048;

}  // namespace

std::string_view to_string(Action action) {
  static constexpr std::array<std::string_view, 4> names{"deny", "warn", "audit", "exempt"};
  return names.at(static_cast<std::size_t>(action));
}

std::string headline(const Decision& decision) {
  const Finding& finding = decision.finding;
  return fmt::format("[{}] {}{}{}", decision.policy->definition.name, printable(finding.field),
                     finding.field.empty() ? "" : ": ", printable(finding.message, max_line_bytes));
}

std::string snippet_of(const Fix& fix) {
  std::vector<const Edit*> additions;
  for (const Edit& edit : fix.edits) {
    if (!edit.rules.empty()) {
      additions.push_back(&edit);
    }
  }
  if (additions.empty()) {
    return fix.snippet;
  }
  const RuleList& first = additions.front()->rules;
  if (std::ranges::all_of(additions,
                          [&](auto* e) { return std::ranges::equal(e->rules, first); })) {
    return to_yaml(first) + (fix.snippet.empty() ? "" : "\n") + fix.snippet;
  }
  std::string text;
  for (std::size_t i = 0; i < additions.size(); ++i) {
    const ObjectRef role = additions[i]->object.ref();
    text += fmt::format("# {}. {}\n{}\n", i + 1,
                        role.kind == Kind::Other ? "the new role" : describe(role),
                        to_yaml(additions[i]->rules));
  }
  return text + fix.snippet;
}

std::string to_text(const Fix& fix, std::string_view indent) {
  std::string text;
  const std::string pasted = snippet_of(fix);
  for (std::string_view lines : {std::string_view(fix.advice), std::string_view(pasted)}) {
    while (!lines.empty()) {
      text.append(text.empty() ? "" : "\n").append(indent);
      text += printable(take_until(lines, '\n'), std::string::npos);
    }
  }
  return text;
}

std::string_view to_string(Cause cause) {
  static constexpr std::array<std::string_view, 6> names{"failed",   "timed_out", "unconfirmed",
                                                         "conflict", "not_ready", "overloaded"};
  return names.at(static_cast<std::size_t>(cause));
}

}  // namespace portcullis
