#include "admission/verdict.hpp"

#include <fmt/format.h>

#include <array>

#include "base/json_writer.hpp"

namespace portcullis {
namespace {

constexpr std::size_t max_message_bytes = std::size_t{16} * 1024;
constexpr std::size_t max_line_bytes = 2048;
// Past 4,096 in all, the API server cuts every warning to 256. Other webhooks need room too.
constexpr std::size_t max_warnings_bytes = 3500;
constexpr std::size_t max_warning_bytes = 1024;
constexpr std::size_t max_annotation_bytes = 512;

constexpr int forbidden = 403;
constexpr int not_found = 404;

std::vector<const Decision*> with_action(const Verdict& verdict, Action action) {
  std::vector<const Decision*> decisions;
  for (const Decision& decision : verdict.decisions) {
    if (decision.action == action) {
      decisions.push_back(&decision);
    }
  }
  return decisions;
}

std::string the_rest(std::size_t count, std::string_view noun) {
  return fmt::format("... and {}; `portcullis check` lists them all", count_of(count, noun));
}

/// Cuts between lines, so that what is left of a snippet can still be pasted.
std::string shortened(std::string text) {
  constexpr std::size_t limit = max_message_bytes / 2;
  if (text.size() > limit) {
    const std::size_t next_rule = text.rfind("\n  - ", limit);
    text = next_rule == std::string::npos ? printable(text.substr(0, text.find('\n')), limit)
                                          : text.substr(0, next_rule);
    text += "\n  # ... and more; `portcullis check` prints the whole fix";
  }
  return text;
}

/// A fix that findings in a row share is printed once, after the last of them.
std::string denial_message(const std::vector<const Decision*>& denials) {
  std::vector<std::string> parts;
  std::size_t bytes = 0;
  std::size_t shown = 0;
  std::vector<std::string> fixes;
  for (; shown < denials.size() && bytes < max_message_bytes; ++shown) {
    std::vector<std::string> earlier = std::exchange(fixes, {});
    for (const Fix& fix : denials[shown]->finding.fixes) {
      const std::string& text = fixes.emplace_back(shortened(to_text(fix, "  ")));
      bytes += std::erase(earlier, text) == 0 ? text.size() : 0;
    }
    std::ranges::move(earlier, std::back_inserter(parts));
    bytes += parts.emplace_back(headline(*denials[shown])).size();
  }
  std::ranges::move(fixes, std::back_inserter(parts));
  if (shown < denials.size()) {
    parts.push_back(the_rest(denials.size() - shown, "more finding"));
  }
  return fmt::to_string(fmt::join(parts, "\n"));
}

/// The API server drops a warning that has a line break.
std::string warning_line(const Decision& decision) {
  std::string line = headline(decision);
  if (!decision.finding.fixes.empty()) {
    line += '.';
    for (std::string_view advice = decision.finding.fixes.front().advice; !advice.empty();) {
      line.append(" ").append(trim(take_until(advice, '\n')));
    }
  }
  return printable(line, max_warning_bytes);
}

void add_warnings(JsonValue& response, const std::vector<const Decision*>& warnings) {
  JsonValue& lines = response["warnings"];
  std::size_t bytes = 0;
  for (const Decision* warning : warnings) {
    const std::string line = warning_line(*warning);
    bytes += line.size();
    if (bytes > max_warnings_bytes) {
      lines.emplace_back(the_rest(warnings.size() - lines.size(), "more warning"));
      break;
    }
    lines.emplace_back(line);
  }
}

void add_status(JsonValue& response, const std::vector<const Decision*>& denials) {
  // Clients that retry when a binding's role is not there yet look for the API server's own code.
  const bool missing = std::ranges::all_of(denials, [](const Decision* denial) {
    return denial->finding.api_server_status == not_found;
  });
  response["status"] = {{"code", missing ? not_found : forbidden},
                        {"reason", missing ? "NotFound" : "Forbidden"},
                        {"message", denial_message(denials)}};
}

/// One for each policy: its gravest finding.
void add_annotations(JsonValue& response, const Verdict& verdict) {
  JsonValue& annotations = response["auditAnnotations"];
  for (const Action action : {Action::Deny, Action::Warn, Action::Audit, Action::Exempt}) {
    for (const Decision& decision : verdict.decisions) {
      if (decision.action != action || annotations.contains(decision.policy->definition.name)) {
        continue;
      }
      const std::string& text =
          decision.exemption == nullptr ? decision.finding.message : decision.exemption->reason;
      annotations[decision.policy->definition.name] =
          fmt::format("{}: {}", to_string(action), printable(text, max_annotation_bytes));
    }
  }
}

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

std::string render_response(Json request, const Verdict& verdict) {
  JsonValue review;
  review["apiVersion"] = request["apiVersion"].text();
  review["kind"] = "AdmissionReview";
  JsonValue& response = review["response"];
  response["uid"] = request["request"]["uid"].text();
  const auto denials = with_action(verdict, Action::Deny);
  response["allowed"] = denials.empty();
  if (!denials.empty()) {
    add_status(response, denials);
  }
  if (const auto warnings = with_action(verdict, Action::Warn); !warnings.empty()) {
    add_warnings(response, warnings);
  }
  if (!verdict.decisions.empty()) {
    add_annotations(response, verdict);
  }
  return serialize(review);
}

}  // namespace portcullis
