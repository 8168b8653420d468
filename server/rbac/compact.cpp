#include <array>
#include <deque>
#include <string>

#include "portcullis/coverage.hpp"
#include "portcullis/string_map.hpp"
#include "rbac/rule_fields.hpp"

namespace portcullis {
namespace {

using Terms = std::vector<std::string_view>;

constexpr std::uint64_t steps_per_term = 40;

class Compaction {
 public:
  explicit Compaction(Rules rules) : rules_(rules.begin(), rules.end()) {}

  RuleList run() {
    drop_covered();
    for (const auto field : {&Rule::verbs, &Rule::resource_names, &Rule::resources,
                             &Rule::non_resource_urls, &Rule::api_groups}) {
      merge_along(field);
    }
    drop_covered();
    return RuleList(rules_);
  }

 private:
  /// Quadratic, and a fix longer than this is past reading anyway.
  void drop_covered() {
    constexpr std::size_t most_rules = 32;
    if (rules_.size() > most_rules) {
      return;
    }
    for (std::size_t i = rules_.size(); i-- > 0 && rules_.size() > 1;) {
      RuleList repeated;
      for (std::size_t other = 0; other < rules_.size(); ++other) {
        if (other != i) {
          intersect(rules_[i], rules_[other], repeated);
        }
      }
      if (!repeated.empty() && Permissions(repeated).covers(rules_[i])) {
        rules_.erase(rules_.begin() + static_cast<std::ptrdiff_t>(i));
      }
    }
  }

  /// Joins the rules that differ only in `field`.
  void merge_along(Names Rule::* field) {
    StringMap<std::size_t> positions;
    std::vector<Rule> merged;
    std::vector<Terms*> joined;
    for (const Rule& rule : rules_) {
      const std::size_t position =
          rules_.size() == 1 ? 0
                             : positions.emplace(shape(rule, field), merged.size()).first->second;
      if (position == merged.size()) {
        merged.push_back(rule);
        joined.push_back(&storage_.emplace_back());
      }
      joined[position]->insert(joined[position]->end(), (rule.*field).begin(), (rule.*field).end());
    }
    const bool has_wildcard = field != &Rule::resource_names;
    for (std::size_t i = 0; i < merged.size(); ++i) {
      merged[i].*field = distinct(*joined[i], has_wildcard);
    }
    rules_ = std::move(merged);
  }

  /// Equal for rules that have the same sets of terms everywhere but in `free`.
  static std::string shape(const Rule& rule, Names Rule::* free) {
    std::string key = (rule.*free).empty() ? "-" : "+";
    for (const RuleField& field : rule_fields) {
      const Names names = field.names == free ? Names() : rule.*field.names;
      WorkBudget::spend(steps_per_term * (names.size() + 1));
      Terms sorted(names.begin(), names.end());
      std::ranges::sort(sorted);
      for (const std::string_view term : sorted) {
        key.append(std::to_string(term.size())).append(":").append(term);
      }
      key += ';';
    }
    return key;
  }

  static Names distinct(Terms& terms, bool has_wildcard) {
    if (has_wildcard && contains(terms, "*")) {
      terms = {"*"};
    } else if (constexpr std::size_t few = 16; terms.size() <= few) {
      for (auto term = terms.begin(); term != terms.end(); ++term) {
        terms.erase(std::remove(term + 1, terms.end(), *term), terms.end());
      }
    } else {
      StringMap<bool, std::string_view> seen;
      std::erase_if(terms, [&](std::string_view term) { return !seen.emplace(term, true).second; });
    }
    return terms;
  }

  std::vector<Rule> rules_;
  std::deque<Terms> storage_;
};

}  // namespace

RuleList compact(Rules rules) { return rules.empty() ? RuleList() : Compaction(rules).run(); }

}  // namespace portcullis
