#include "sources/logs/error_summary.hpp"

#include <fmt/format.h>

#include "base/http_status.hpp"
#include "portcullis/objects.hpp"
#include "portcullis/text.hpp"
#include "sources/logs/audit_decoder.hpp"

namespace portcullis {
namespace {

constexpr std::size_t most_bytes = std::size_t{12} * 1024 * 1024;
/// What a gap and a rule cost besides their text.
constexpr std::size_t bytes_per_gap = 2048;
constexpr std::size_t bytes_per_rule = 512;
/// More names than this are taken for names that will differ next time.
constexpr std::size_t most_names = 8;
constexpr std::size_t most_lines = 5;

void add_line(std::string line, ErrorSummary::Lines& lines) {
  ++lines.count;
  if (lines.first.size() < most_lines &&
      std::ranges::find(lines.first, line) == lines.first.end()) {
    lines.first.push_back(std::move(line));
  }
}

void append_key(Names names, std::string& key) {
  for (const std::string_view name : names) {
    key.append(name).append(1, '\0');
  }
  key += '\n';
}

/// The cluster's word for it, or else the plural that Kubernetes' generators would choose.
std::string resource_of(std::string_view group, std::string_view kind, const Discovery& discovery) {
  std::string word = lowercase(kind);
  if (const ApiGroup* const served = discovery.group(group)) {
    for (const auto& [plural, resource] : served->resources) {
      if (std::ranges::find(resource.aliases, word) != resource.aliases.end()) {
        return plural;
      }
    }
  }
  if (word.size() > 1 && word.ends_with('y') &&
      std::string_view("aeiou").find(word[word.size() - 2]) == std::string_view::npos) {
    return word.replace(word.size() - 1, 1, "ies");
  }
  const bool hisses =
      word.ends_with('s') || word.ends_with('x') || word.ends_with("ch") || word.ends_with("sh");
  return word + (hisses ? "es" : "s");
}

/// Turns the refusals in an audit log into errors.
class RefusedEvents {
 public:
  explicit RefusedEvents(ErrorSummary& summary) : summary_(summary) {}

  void add(const AuditEvent& event) {
    const bool forbidden = event.decision == AuditEvent::Decision::Forbid;
    if (!forbidden && event.code != http_status::forbidden) {
      return;
    }
    // Only the message tells what an escalation lacked, or that a role was not found.
    in_message_.clear();
    finder_.add_line(event.message);
    finder_.finish();
    if (forbidden && (in_message_.empty() || (in_message_.front().missing.empty() &&
                                              in_message_.front().type != ApiError::Type::Other))) {
      in_message_ = {{.user = std::string(event.user),
                      .ns = std::string(event.ns),
                      .missing = event.permission()}};
    }
    for (ApiError& error : in_message_) {
      if (std::exchange(error.ns_unstated, false)) {
        error.ns = event.ns;
      }
      if (error.user == event.user && error.groups.empty()) {
        for (const Json group : event.groups.items()) {
          error.groups.emplace_back(group.text());
        }
      }
      summary_.add(std::move(error));
    }
  }

 private:
  ErrorSummary& summary_;
  std::vector<ApiError> in_message_;
  ApiErrorFinder finder_{[this](ApiError error) { in_message_.push_back(std::move(error)); }};
};

}  // namespace

void ErrorSummary::read(const std::string& path) {
  RefusedEvents refused(*this);
  AuditDecoder decoder([&](const AuditEvent& event) { refused.add(event); });
  std::optional<ApiErrorFinder> finder(std::in_place,
                                       [this](ApiError error) { add(std::move(error)); });
  for (LineReader reader(path); const auto line = reader.next();) {
    if (!decoder.add(*line)) {
      if (finder) {
        finder->add_line(line->text);
      }
    } else if (!line->text.starts_with('{')) {
      // The events span lines, so what looked like text was the start of one.
      finder.reset();
    }
  }
  decoder.finish();
  if (finder) {
    finder->finish();
  }
}

bool ErrorSummary::reserve(std::size_t bytes) {
  const bool fits = bytes_ + bytes <= most_bytes;
  bytes_ += fits ? bytes : 0;
  return fits;
}

void ErrorSummary::add(ApiError error) {
  switch (error.type) {
    case ApiError::Type::NotUnderstood:
      add_line(std::move(error.note), not_understood);
      return;
    case ApiError::Type::Mention:
      add_line(std::move(error.note), mentions);
      return;
    case ApiError::Type::Other:
      ++(others.contains(error.note) || reserve(bytes_per_rule + error.note.size())
             ? others[error.note]
             : left_out);
      return;
    case ApiError::Type::OwnerKind: {
      Rule rule = *error.missing.begin();
      const std::string text =
          resource_of(rule.api_groups.front(), rule.resources.front(), discovery_) + "/finalizers";
      const std::string_view finalizers = text;
      rule.resources = {&finalizers, 1};
      error.missing = RuleList({&rule, 1});
      break;
    }
    case ApiError::Type::Request:
    case ApiError::Type::Grant:
      break;
  }
  add_to_gap(std::move(error));
}

void ErrorSummary::add_to_gap(ApiError error) {
  if (error.user.empty()) {
    error.user = user_;
  }
  if (error.ns_unstated) {
    const std::string_view home = service_account_namespace(error.user);
    error.ns = ns_.empty() ? std::string(home.empty() ? "default" : home) : ns_;
  }
  const std::string key = fmt::format("{}\n{}\n", error.user, error.ns);
  std::pair who(std::move(error.user), std::move(error.ns));
  if (!gaps.contains(who) && !reserve(bytes_per_gap + key.size())) {
    ++left_out;
    return;
  }
  Gap& gap = gaps[std::move(who)];
  bool whole = true;
  for (const RuleList* rules : {&error.missing, &error.needed_next}) {
    for (const Rule& rule : *rules) {
      whole = add_rule(rule, key, gap) && whole;
    }
  }
  ++(whole ? gap.errors : left_out);
  gap.ns_guessed = gap.ns_guessed || (error.ns_unstated && ns_.empty());
  add_details(std::move(error), gap);
}

void ErrorSummary::add_details(ApiError error, Gap& gap) {
  gap.old_format = gap.old_format || error.old_format;
  if (gap.groups.empty()) {
    for (std::string& group : error.groups) {
      if (reserve(sizeof(std::string) + group.size())) {
        gap.groups.push_back(std::move(group));
      }
    }
  }
  const auto remember = [&](std::string text, std::set<std::string>& texts) {
    if (!text.empty() && !texts.contains(text) && reserve(bytes_per_rule + text.size())) {
      texts.insert(std::move(text));
    }
  };
  remember(std::move(error.note), gap.notes);
  for (std::string& role : error.roles_not_found) {
    remember(std::move(role), gap.roles_not_found);
  }
}

bool ErrorSummary::add_rule(Rule rule, std::string key, Gap& gap) {
  std::size_t terms = rule.resource_names.size();
  for (const Names names : {rule.api_groups, rule.resources, rule.non_resource_urls, rule.verbs}) {
    append_key(names, key);
    terms += names.size();
  }
  std::string named_key = key;
  append_key(rule.resource_names, named_key);
  const auto names_so_far = seen_.find(key);
  if (seen_.contains(named_key) ||
      (names_so_far != seen_.end() && names_so_far->second > most_names)) {
    return true;
  }
  // Its text is held twice here and once in the gap, whose rules are later copied and merged.
  if (constexpr std::size_t copies = 4; !reserve(
          bytes_per_rule + (copies * (named_key.size() + (terms * sizeof(std::string_view)))))) {
    return false;
  }
  seen_.emplace(std::move(named_key), 0);
  if (++seen_[std::move(key)] > most_names) {
    rule.resource_names = {};
    gap.notes.insert("It was refused for many names, so the rule has no resourceNames");
  }
  gap.missing.add(rule);
  return true;
}

}  // namespace portcullis
