#include "admission/response.hpp"

#include <fmt/format.h>

#include "base/http_status.hpp"
#include "base/json_writer.hpp"

namespace portcullis {
namespace {

constexpr std::size_t max_message_bytes = std::size_t{16} * 1024;
// Past 4,096 in all, the API server cuts every warning to 256. Other webhooks need room too.
constexpr std::size_t max_warnings_bytes = 3500;
constexpr std::size_t max_warning_bytes = 1024;
constexpr std::size_t max_annotation_bytes = 512;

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
std::string denial_message(const std::vector<const Decision*>& denials, bool with_detail) {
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
    if (const std::string& detail = denials[shown]->finding.privileged_detail;
        with_detail && !detail.empty()) {
      bytes += parts.emplace_back(shortened(to_text({detail}, "  "))).size();
    }
  }
  std::ranges::move(fixes, std::back_inserter(parts));
  if (shown < denials.size()) {
    parts.push_back(the_rest(denials.size() - shown, "more finding"));
  }
  return fmt::to_string(fmt::join(parts, "\n"));
}

/// The API server drops a warning that has a line break.
std::string warning_line(const Decision& decision, bool with_detail) {
  const Finding& finding = decision.finding;
  std::string line =
      (decision.would_deny() ? "enforce mode would deny this: " : "") + headline(decision);
  for (std::string_view lines :
       {with_detail ? std::string_view(finding.privileged_detail) : "",
        finding.fixes.empty() ? "" : std::string_view(finding.fixes.front().advice)}) {
    line += lines.empty() ? "" : ".";
    while (!lines.empty()) {
      line.append(" ").append(trim(take_until(lines, '\n')));
    }
  }
  return printable(line, max_warning_bytes);
}

void add_warnings(JsonValue& response, const std::vector<const Decision*>& warnings,
                  bool with_detail) {
  JsonValue& lines = response["warnings"];
  std::size_t bytes = 0;
  for (const Decision* warning : warnings) {
    const std::string line = warning_line(*warning, with_detail);
    bytes += line.size();
    if (bytes > max_warnings_bytes) {
      lines.emplace_back(the_rest(warnings.size() - lines.size(), "more warning"));
      break;
    }
    lines.emplace_back(line);
  }
}

/// kubectl and Helm retry a 429 or a 503 that says when to, and never a 403.
JsonValue retryable_status(const Verdict& verdict, const std::string& findings) {
  const bool is_busy = verdict.unjudged && (verdict.unjudged->cause == Cause::Conflict ||
                                            verdict.unjudged->cause == Cause::Overloaded);
  return {{"code", is_busy ? http_status::too_many_requests : http_status::unavailable},
          {"reason", is_busy ? "TooManyRequests" : "ServiceUnavailable"},
          {"message", fmt::format("this could not be judged{}{}; try again{}{}",
                                  verdict.unjudged ? ", as " : "",
                                  verdict.unjudged ? verdict.unjudged->reason : "",
                                  findings.empty() ? "" : "\n", findings)},
          {"details", JsonValue{{"retryAfterSeconds", 1}}}};
}

JsonValue status_of(const Verdict& verdict) {
  const auto denials = with_action(verdict, Action::Deny);
  std::string message = denial_message(denials, verdict.requester_may_see_detail);
  if (std::ranges::all_of(denials, [](const Decision* each) { return each->finding.transient; })) {
    return retryable_status(verdict, message);
  }
  // Clients that retry when a binding's role is not there yet look for the API server's own code.
  const bool missing = std::ranges::all_of(denials, [](const Decision* denial) {
    return denial->finding.api_server_status == http_status::not_found;
  });
  JsonValue status;
  status["code"] = missing ? http_status::not_found : http_status::forbidden;
  status["reason"] = missing ? "NotFound" : "Forbidden";
  status["message"] = std::move(message);
  return status;
}

/// `members` follow `allowed`. Nearly every answer has none, so the frame is a template. What
/// `quote` writes is JSON as well as YAML.
std::string in_review(const ReviewId& id, bool allowed, const JsonValue& members) {
  const std::string rest = members.empty() ? "}" : serialize(members).replace(0, 1, ",");
  return fmt::format(
      R"({{"apiVersion":"{}","kind":"AdmissionReview","response":{{"uid":{},"allowed":{}{}}})",
      id.api_version, quote(id.uid), allowed, rest);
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

std::string render_response(const ReviewId& id, const Verdict& verdict) {
  JsonValue members;
  if (!verdict.allowed()) {
    members["status"] = status_of(verdict);
  }
  if (const auto warnings = with_action(verdict, Action::Warn); !warnings.empty()) {
    add_warnings(members, warnings, verdict.requester_may_see_detail);
  }
  if (!verdict.decisions.empty()) {
    add_annotations(members, verdict);
  }
  return in_review(id, verdict.allowed(), members);
}

std::string render_refusal(const ReviewId& id, int code, std::string_view message) {
  return in_review(id, false, {{"status", JsonValue{{"code", code}, {"message", message}}}});
}

}  // namespace portcullis
