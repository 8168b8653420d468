#include "sources/logs/api_errors.hpp"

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

/// Room for a denial's message and advice, which come before its rules.
constexpr std::size_t longest_advice = 4096;

/// "User" in a refusal, "user" in an escalation.
constexpr std::string_view user_marker = "ser \"";
/// `/preflight` answers in the API server's place, so logs hold its wording too.
constexpr std::string_view own_marker = "[rbac-escalation] ";
constexpr std::string_view escalation_phrase =
    "is attempting to grant RBAC permissions not currently held:";

/// Undoes any depth of quoting, and makes each run of white space one space.
std::string flatten(std::string_view log) {
  std::string flat;
  flat.reserve(log.size());
  // How many backslashes stand for one inside the last quotation, as in DOMAIN\\user.
  std::size_t backslash_width = 2;
  const auto skip = [&](std::string_view text) {
    const bool present = log.starts_with(text);
    log.remove_prefix(present ? text.size() : 0);
    return present;
  };
  while (!log.empty()) {
    const std::size_t backslashes = std::min(log.find_first_not_of('\\'), log.size() - 1);
    log.remove_prefix(backslashes);
    if (skip("\"") || (backslashes != 0 && skip("u0022"))) {
      backslash_width = 2 * (backslashes + 1);
      flat += '"';
      continue;
    }
    const bool escaped = backslashes != 0 && backslashes % backslash_width != 0;
    if (backslashes != 0) {
      flat.append(backslashes / backslash_width, '\\');
    }
    if (skip(" ") || skip("\n") || skip("\r") || skip("\t") || skip("\u00a0") ||
        (escaped && (skip("n") || skip("r") || skip("t")))) {
      flat += flat.ends_with(' ') ? "" : " ";
    } else {
      flat += log.front();
      log.remove_prefix(1);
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

  /// `["a" "b"]`, as Go prints a list, or with commas.
  std::vector<std::string_view> quoted_list() {
    std::vector<std::string_view> items;
    for (expect("["); ok_ && !accept("]"); accept(" ")) {
      items.push_back(quoted());
      accept(",");
    }
    return items;
  }

  /// Moves to the nearest of `starts`, unless another error comes first. Returns what it passed.
  std::optional<std::string_view> skip_to(std::initializer_list<std::string_view> starts,
                                          std::size_t reach) {
    std::string_view passed = rest_.substr(0, reach);
    const std::size_t searched = passed.size();
    for (const std::string_view start : starts) {
      passed = passed.substr(0, passed.find(start));
    }
    if (!ok_ || passed.size() == searched || passed.find(user_marker) != std::string_view::npos ||
        passed.find(own_marker) != std::string_view::npos) {
      return std::nullopt;
    }
    rest_.remove_prefix(passed.size());
    return passed;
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

/// In the order of rule_fields.
using FieldLabels = std::array<std::string_view, rule_fields.size()>;

void read_rule(Scanner& scanner, const FieldLabels& labels, RuleList& rules) {
  std::array<std::vector<std::string_view>, rule_fields.size()> lists;
  Rule rule;
  for (std::size_t i = 0; i < labels.size(); ++i) {
    if (scanner.accept(labels.at(i))) {
      lists.at(i) = scanner.quoted_list();
      rule.*rule_fields.at(i).names = lists.at(i);
      scanner.accept(",");
      scanner.accept(" ");
    }
  }
  if (scanner && !rule.verbs.empty() && rule.resources.empty() != rule.non_resource_urls.empty()) {
    rules.add(rule);
  }
}

void read_escalation(Scanner& scanner, const Preamble& preamble, ApiError& error) {
  for (const std::string_view group : scanner.quoted_list()) {
    error.groups.emplace_back(group);
  }
  scanner.expect(") ");
  scanner.expect(escalation_phrase);
  error.ns_unstated = !preamble.resource.ends_with("clusterroles.rbac.authorization.k8s.io") &&
                      !preamble.resource.ends_with("clusterrolebindings.rbac.authorization.k8s.io");
  while (scanner.skip_to({"{APIGroups:", "{NonResourceURLs:"}, longest_line_prefix)) {
    scanner.expect("{");
    read_rule(scanner, {"APIGroups:", "Resources:", "ResourceNames:", "NonResourceURLs:", "Verbs:"},
              error.missing);
  }
}

/// Each reads what follows the marker at `at`, and moves that on.
ApiError read_api_servers(std::string_view text, std::size_t& at) {
  const Preamble preamble = read_preamble(text.substr(0, std::max<std::size_t>(at, 1) - 1));
  at += user_marker.size();
  Scanner scanner(text.substr(at));
  ApiError error;
  error.user = scanner.until('"');
  if (scanner.accept(" cannot ")) {
    read_refusal(scanner, preamble, error);
  } else if (scanner.accept(" (groups=")) {
    read_escalation(scanner, preamble, error);
    at = text.size() - scanner.rest().size();
  }
  return error;
}

/// Whether `text` holds the "[policy] " that starts a finding.
bool starts_a_finding(std::string_view text) {
  for (take_until(text, '['); !text.empty(); take_until(text, '[')) {
    const std::size_t end = text.find_first_not_of("-abcdefghijklmnopqrstuvwxyz0123456789");
    if (end != std::string_view::npos && text.substr(end).starts_with("] ")) {
      return true;
    }
  }
  return false;
}

ApiError read_own(std::string_view text, std::size_t& at) {
  Scanner scanner(text.substr(at + own_marker.size()));
  scanner.until(' ');  // The field.
  ApiError error;
  error.user = trim(scanner.skip_to({escalation_phrase}, longest_word).value_or(""));
  scanner.skip_to({" in namespace ", " cluster-wide"}, longest_advice);
  if (!scanner.accept(" cluster-wide")) {
    scanner.expect(" in namespace ");
    error.ns = scanner.until(' ');
  }
  for (std::size_t reach = longest_advice; !error.user.empty(); reach = longest_line_prefix) {
    const auto passed = scanner.skip_to({"- apiGroups: [", "- nonResourceURLs: ["}, reach);
    // A fix that two findings share follows the second; any later one is another policy's.
    if (!passed || (!error.missing.empty() && starts_a_finding(*passed))) {
      break;
    }
    // A comment starts each grantor's rules, and the requester's come last.
    if (passed->starts_with('#')) {
      error.missing = RuleList();
    }
    scanner.expect("- ");
    read_rule(scanner,
              {"apiGroups: ", "resources: ", "resourceNames: ", "nonResourceURLs: ", "verbs: "},
              error.missing);
  }
  at = text.size() - scanner.rest().size();
  return error;
}

}  // namespace

std::vector<ApiError> find_api_errors(std::string_view log) {
  const std::string text = flatten(log);
  std::vector<ApiError> errors;
  const auto read_each = [&](std::string_view marker, const auto& read) {
    for (std::size_t at = text.find(marker); at != std::string::npos; at = text.find(marker, at)) {
      if (ApiError error = read(text, at); !error.missing.empty()) {
        errors.push_back(std::move(error));
      }
    }
  };
  read_each(user_marker, read_api_servers);
  read_each(own_marker, read_own);
  return errors;
}

}  // namespace portcullis
