#include "report/api_errors.hpp"

#include <array>
#include <optional>

#include "portcullis/text.hpp"
#include "rbac/rule_fields.hpp"

namespace portcullis {
namespace {

/// Bounds every search from a match, so that the cost stays in proportion to the log.
constexpr std::size_t longest_word = 1024;
/// Room for the prefix that a log collector puts on each line of a long error.
constexpr std::size_t longest_line_prefix = 256;

/// Undoes any depth of quoting, and makes each run of white space one space.
std::string flatten(std::string_view log) {
  std::string flat;
  flat.reserve(log.size());
  bool escaped = false;
  for (const char c : log) {
    const bool is_space = c == ' ' || c == '\n' || c == '\r' || c == '\t' ||
                          (escaped && (c == 'n' || c == 'r' || c == 't'));
    escaped = c == '\\';
    if (!escaped && !(is_space && flat.ends_with(' '))) {
      flat += is_space ? ' ' : c;
    }
  }
  return flat;
}

/// Once a step fails, it stays failed.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  explicit operator bool() const { return ok_; }
  [[nodiscard]] std::string_view rest() const { return rest_; }

  bool accept(std::string_view literal) {
    const bool present = ok_ && rest_.starts_with(literal);
    rest_.remove_prefix(present ? literal.size() : 0);
    return present;
  }

  void expect(std::string_view literal) { ok_ = accept(literal); }

  std::string_view until(char end) {
    const std::size_t length = rest_.substr(0, longest_word).find(end);
    ok_ = ok_ && length != std::string_view::npos;
    return ok_ ? take_until(rest_, end) : "";
  }

  std::string_view quoted() {
    expect("\"");
    return until('"');
  }

  /// `["a" "b"]`, as Go prints a list.
  std::vector<std::string_view> quoted_list() {
    std::vector<std::string_view> items;
    for (expect("["); ok_ && !accept("]"); accept(" ")) {
      items.push_back(quoted());
    }
    return items;
  }

  /// Moves past the next `{` that starts a rule, if no other error starts before it.
  bool skip_to_rule() {
    const std::string_view near = rest_.substr(0, longest_line_prefix);
    const std::size_t at = std::min(near.find("{APIGroups:"), near.find("{NonResourceURLs:"));
    if (!ok_ || at == std::string_view::npos || near.find("ser \"") < at) {
      return false;
    }
    rest_.remove_prefix(at + 1);
    return true;
  }

 private:
  std::string_view rest_;
  bool ok_ = true;
};

/// From `roles.rbac.authorization.k8s.io "reader" is forbidden: `, which comes before the user.
struct Preamble {
  std::string_view resource;
  std::string_view name;
};

Preamble read_preamble(std::string_view before) {
  constexpr std::string_view ending = "\" is forbidden: ";
  before = before.substr(before.size() - std::min(before.size(), longest_word));
  if (!before.ends_with(ending)) {
    return {};
  }
  before.remove_suffix(ending.size());
  const std::size_t open = before.rfind(" \"");
  if (open == std::string_view::npos) {
    return {};
  }
  return {before.substr(0, open), before.substr(open + 2)};
}

void read_refusal(Scanner& scanner, const Preamble& preamble, ApiError& error) {
  const std::string_view verb = scanner.until(' ');
  Rule rule{.verbs = {&verb, 1}};
  std::string_view what;
  std::string_view group;
  if (scanner.accept("path ")) {
    what = scanner.quoted();
    rule.non_resource_urls = {&what, 1};
  } else {
    scanner.expect("resource ");
    what = scanner.quoted();
    scanner.expect(" in API group ");
    group = scanner.quoted();
    if (!scanner.accept(" at the cluster scope")) {
      scanner.expect(" in the namespace ");
      error.ns = scanner.quoted();
    }
    rule.api_groups = {&group, 1};
    rule.resources = {&what, 1};
    rule.resource_names = {&preamble.name, preamble.name.empty() ? 0U : 1U};
  }
  if (scanner) {
    error.missing.add(rule);
  }
}

void read_escalation(Scanner& scanner, const Preamble& preamble, ApiError& error) {
  // In the order of rule_fields.
  static constexpr std::array<std::string_view, rule_fields.size()> labels{
      "APIGroups:", "Resources:", "ResourceNames:", "NonResourceURLs:", "Verbs:"};
  for (const std::string_view group : scanner.quoted_list()) {
    error.groups.emplace_back(group);
  }
  scanner.expect(") is attempting to grant RBAC permissions not currently held:");
  error.ns_unstated = !preamble.resource.ends_with("clusterroles.rbac.authorization.k8s.io") &&
                      !preamble.resource.ends_with("clusterrolebindings.rbac.authorization.k8s.io");
  while (scanner.skip_to_rule()) {
    std::array<std::vector<std::string_view>, labels.size()> lists;
    Rule rule;
    for (std::size_t i = 0; i < labels.size(); ++i) {
      if (scanner.accept(labels.at(i))) {
        lists.at(i) = scanner.quoted_list();
        rule.*rule_fields.at(i).names = lists.at(i);
        scanner.accept(", ");
      }
    }
    scanner.expect("}");
    if (scanner && !rule.verbs.empty() &&
        rule.resources.empty() != rule.non_resource_urls.empty()) {
      error.missing.add(rule);
    }
  }
}

}  // namespace

std::vector<ApiError> find_api_errors(std::string_view log) {
  const std::string flat = flatten(log);
  const std::string_view text = flat;
  constexpr std::string_view marker = "ser \"";  // "User" in a refusal, "user" in an escalation
  std::vector<ApiError> errors;
  for (std::size_t at = text.find(marker, 1); at != std::string_view::npos;
       at = text.find(marker, at)) {
    const Preamble preamble = read_preamble(text.substr(0, at - 1));
    at += marker.size();
    Scanner scanner(text.substr(at));
    ApiError error;
    error.user = scanner.until('"');
    if (scanner.accept(" cannot ")) {
      read_refusal(scanner, preamble, error);
    } else if (scanner.accept(" (groups=")) {
      read_escalation(scanner, preamble, error);
      at = text.size() - scanner.rest().size();
    }
    if (!error.missing.empty()) {
      errors.push_back(std::move(error));
    }
  }
  return errors;
}

}  // namespace portcullis
