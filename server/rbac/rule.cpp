#include "portcullis/rule.hpp"

#include <array>

#include "base/arena.hpp"
#include "portcullis/coverage.hpp"
#include "portcullis/text.hpp"
#include "rbac/rule_fields.hpp"

namespace portcullis {
namespace {

/// Lists `names` after `spell`ing each, up to a few.
template <typename Spell>
void append_list(std::string& out, Names names, Spell spell) {
  constexpr std::size_t most_names = 12;
  for (std::size_t i = 0; i < std::min(names.size(), most_names); ++i) {
    out += i == 0 ? "" : ", ";
    out += spell(names[i]);
  }
  if (names.size() > most_names) {
    out += " and " + std::to_string(names.size() - most_names) + " more";
  }
}

std::string plainly(std::string_view name) { return name.empty() ? "\"\"" : printable(name); }

void append_description(std::string& out, const Rule& rule) {
  append_list(out, rule.verbs, plainly);
  out += " on ";
  append_list(out, rule.resources.empty() ? rule.non_resource_urls : rule.resources, plainly);
  if (!rule.resource_names.empty()) {
    out += " named ";
    append_list(out, rule.resource_names, plainly);
  }
  if (rule.api_groups.size() > 1 || (!rule.api_groups.empty() && !rule.api_groups[0].empty())) {
    out += " in ";
    append_list(out, rule.api_groups, [](std::string_view group) {
      return group == "*" ? std::string("every API group") : plainly(group);
    });
  }
}

}  // namespace

bool operator==(const Rule& left, const Rule& right) {
  return std::ranges::all_of(rule_fields, [&](const RuleField& field) {
    return std::ranges::equal(left.*field.names, right.*field.names);
  });
}

RuleList::RuleList() = default;
RuleList::RuleList(Rules rules) { add(rules); }
RuleList::RuleList(const RuleList& other) { add(Rules(other)); }
RuleList::RuleList(RuleList&&) noexcept = default;
RuleList& RuleList::operator=(RuleList&&) noexcept = default;
RuleList::~RuleList() = default;

RuleList& RuleList::operator=(const RuleList& other) {
  *this = RuleList(other);
  return *this;
}

void RuleList::add(const Rule& rule) {
  if (!arena_) {
    arena_ = std::make_unique<Arena>();
  }
  std::size_t name_count = 0;
  std::size_t text_bytes = 0;
  for (const RuleField& field : rule_fields) {
    name_count += (rule.*field.names).size();
    for (const std::string_view name : rule.*field.names) {
      text_bytes += name.size();
    }
  }
  // A step a byte, so that the work budget bounds memory too.
  WorkBudget::spend(sizeof(Rule) + (name_count * sizeof(std::string_view)) + text_bytes);
  std::string_view* names = arena_->array<std::string_view>(name_count).data();
  char* text = arena_->array<char>(text_bytes).data();
  Rule copy;
  for (const RuleField& field : rule_fields) {
    copy.*field.names = {names, (rule.*field.names).size()};
    for (const std::string_view name : rule.*field.names) {
      *names++ = {text, name.size()};
      text = std::ranges::copy(name, text).out;
    }
  }
  rules_.push_back(copy);
}

void RuleList::add(Rules rules) {
  for (const Rule& rule : rules) {
    add(rule);
  }
}

Rules full_authority() {
  static constexpr std::array<std::string_view, 1> any{"*"};
  static constexpr std::array<Rule, 2> rules{{{.api_groups = any, .resources = any, .verbs = any},
                                              {.non_resource_urls = any, .verbs = any}}};
  return rules;
}

std::string describe(Rules rules) {
  constexpr std::size_t most_rules = 8;
  std::string out;
  for (const Rule& rule : rules.first(std::min(rules.size(), most_rules))) {
    out += out.empty() ? "" : "; ";
    append_description(out, rule);
  }
  if (rules.size() > most_rules) {
    out += "; and " + count_of(rules.size() - most_rules, "more rule");
  }
  return out;
}

std::string to_yaml(Rules rules) {
  std::string out;
  for (const Rule& rule : rules) {
    std::string_view lead = "- ";
    for (const RuleField& field : rule_fields) {
      const Names names = rule.*field.names;
      if (names.empty()) {
        continue;
      }
      out.append(out.empty() ? "" : "\n").append(std::exchange(lead, "  ")).append(field.key);
      std::string_view separator = ": [";
      for (const std::string_view name : names) {
        out.append(std::exchange(separator, ", ")).append(quote(name));
      }
      out += ']';
    }
  }
  return out;
}

}  // namespace portcullis
