#include "admission/response.hpp"

#include <fmt/format.h>

#include "base/http_status.hpp"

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

std::vector<std::string> warning_lines(const Verdict& verdict) {
  const auto warnings = with_action(verdict, Action::Warn);
  std::vector<std::string> lines;
  std::size_t bytes = 0;
  for (const Decision* warning : warnings) {
    bytes += lines.emplace_back(warning_line(*warning, verdict.requester_may_see_detail)).size();
    if (bytes > max_warnings_bytes) {
      lines.back() = the_rest(warnings.size() - (lines.size() - 1), "more warning");
      break;
    }
  }
  return lines;
}

struct Status {
  int code;
  std::string_view reason;
  std::string message;
  bool invites_retry = false;
};

/// kubectl and Helm retry a 429 or a 503 that says when to, and never a 403.
Status retryable_status(const Verdict& verdict, const std::string& findings) {
  const bool is_busy = verdict.unjudged && (verdict.unjudged->cause == Cause::Conflict ||
                                            verdict.unjudged->cause == Cause::Overloaded);
  return {.code = is_busy ? http_status::too_many_requests : http_status::unavailable,
          .reason = is_busy ? "TooManyRequests" : "ServiceUnavailable",
          .message = fmt::format("this could not be judged{}{}; try again{}{}",
                                 verdict.unjudged ? ", as " : "",
                                 verdict.unjudged ? verdict.unjudged->reason : "",
                                 findings.empty() ? "" : "\n", findings),
          .invites_retry = true};
}

Status status_of(const Verdict& verdict) {
  const auto denials = with_action(verdict, Action::Deny);
  std::string message = denial_message(denials, verdict.requester_may_see_detail);
  if (std::ranges::all_of(denials, [](const Decision* each) { return each->finding.transient; })) {
    return retryable_status(verdict, message);
  }
  // Clients that retry when a binding's role is not there yet look for the API server's own code.
  const bool missing = std::ranges::all_of(denials, [](const Decision* denial) {
    return denial->finding.api_server_status == http_status::not_found;
  });
  return {missing ? http_status::not_found : http_status::forbidden,
          missing ? "NotFound" : "Forbidden", std::move(message)};
}

using Annotations = std::vector<std::pair<std::string_view, std::string>>;

/// One for each policy: its gravest finding.
Annotations annotations_of(const Verdict& verdict) {
  Annotations annotations;
  for (const Action action : {Action::Deny, Action::Warn, Action::Audit, Action::Exempt}) {
    for (const Decision& decision : verdict.decisions) {
      const std::string_view policy = decision.policy->definition.name;
      if (decision.action != action || std::ranges::any_of(annotations, [&](const auto& each) {
            return each.first == policy;
          })) {
        continue;
      }
      const std::string& text =
          decision.exemption == nullptr ? decision.finding.message : decision.exemption->reason;
      annotations.emplace_back(
          policy, fmt::format("{}: {}", to_string(action), printable(text, max_annotation_bytes)));
    }
  }
  return annotations;
}

/// Writes the answer as it goes, since building a document and then writing that would take a
/// third of a denial's time.
class Answer {
 public:
  Answer(const ReviewId& id, bool allowed) {
    constexpr std::size_t usual_size = 1000;
    text_.reserve(usual_size);
    text_.append(R"({"apiVersion":")").append(id.api_version);
    text_.append(R"(","kind":"AdmissionReview","response":{"uid":)");
    append_quoted(text_, id.uid);
    text_.append(allowed ? R"(,"allowed":true)" : R"(,"allowed":false)");
  }

  void add(const Status& status) {
    text_.append(R"(,"status":{"code":)").append(std::to_string(status.code));
    if (!status.reason.empty()) {
      add_member(",", "reason", status.reason);
    }
    add_member(",", "message", status.message);
    text_.append(status.invites_retry ? R"(,"details":{"retryAfterSeconds":1}})" : "}");
  }

  void add_warnings(const std::vector<std::string>& lines) {
    std::string_view separator = R"(,"warnings":[)";
    for (const std::string& line : lines) {
      append_quoted(text_.append(std::exchange(separator, ",")), line);
    }
    text_.append(lines.empty() ? "" : "]");
  }

  void add_annotations(const Annotations& annotations) {
    std::string_view separator = R"(,"auditAnnotations":{)";
    for (const auto& [key, value] : annotations) {
      add_member(std::exchange(separator, ","), key, value);
    }
    text_.append(annotations.empty() ? "" : "}");
  }

  std::string finish() { return std::move(text_.append("}}")); }

 private:
  void add_member(std::string_view separator, std::string_view key, std::string_view value) {
    append_quoted(text_.append(separator), key);
    append_quoted(text_.append(":"), value);
  }

  std::string text_;
};

}  // namespace

std::string render_response(const ReviewId& id, const Verdict& verdict) {
  Answer answer(id, verdict.allowed());
  if (!verdict.allowed()) {
    answer.add(status_of(verdict));
  }
  answer.add_warnings(warning_lines(verdict));
  answer.add_annotations(annotations_of(verdict));
  return answer.finish();
}

std::string render_refusal(const ReviewId& id, int code, std::string_view message) {
  Answer answer(id, false);
  answer.add({code, "", std::string(message)});
  return answer.finish();
}

}  // namespace portcullis
