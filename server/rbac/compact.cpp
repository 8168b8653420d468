#include <array>
#include <boost/container/small_vector.hpp>
#include <boost/container_hash/hash.hpp>
#include <boost/unordered/unordered_flat_map.hpp>

#include "base/arena.hpp"
#include "portcullis/coverage.hpp"
#include "portcullis/string_map.hpp"
#include "rbac/rule_fields.hpp"

namespace portcullis {
namespace {

constexpr std::uint64_t steps_per_term = 40;

std::span<std::string_view> copy_into(Arena& arena, Names terms) {
  const auto copy = arena.array<std::string_view>(terms.size());
  std::ranges::copy(terms, copy.begin());
  return copy;
}

/// Gives lists that have the same terms, in whatever order, the same number. The empty list is 0.
class ListNumbers {
 public:
  explicit ListNumbers(Arena& arena) : arena_(&arena) {}

  /// `terms` must outlive this.
  std::size_t of(Names terms) {
    WorkBudget::spend(steps_per_term * (terms.size() + 1));
    if (terms.empty()) {
      return 0;
    }
    if (!std::ranges::is_sorted(terms)) {
      const auto sorted = copy_into(*arena_, terms);
      std::ranges::sort(sorted);
      terms = sorted;
    }
    return numbers_.try_emplace(terms, numbers_.size() + 1).first->second;
  }

 private:
  struct Hash {
    std::size_t operator()(Names terms) const {
      std::size_t hash = 0;
      for (const std::string_view term : terms) {
        boost::hash_combine(hash, hash_text(term));
      }
      return hash;
    }
  };
  struct Equal {
    bool operator()(Names left, Names right) const { return std::ranges::equal(left, right); }
  };

  Arena* arena_;
  boost::unordered_flat_map<Names, std::size_t, Hash, Equal> numbers_;
};

/// Moves the first of each term to the front, and returns those.
Names distinct(std::span<std::string_view> terms, bool has_wildcard) {
  if (has_wildcard && contains(terms, "*")) {
    terms.front() = "*";
    return terms.first(1);
  }
  constexpr std::size_t few = 16;
  StringMap<bool, std::string_view> seen;
  std::size_t kept = 0;
  for (const std::string_view term : terms) {
    if (terms.size() <= few ? !contains(terms.first(kept), term)
                            : seen.emplace(term, true).second) {
      terms[kept++] = term;
    }
  }
  return terms.first(kept);
}

bool may_cover(Names held, std::string_view wanted) {
  WorkBudget::spend(held.size());
  return std::ranges::any_of(
      held, [&](std::string_view term) { return term == wanted || term.starts_with('*'); });
}

class Compaction {
 public:
  explicit Compaction(Rules rules) : rules_(rules.begin(), rules.end()) {}

  RuleList run() {
    drop_covered();
    const std::size_t unmerged = rules_.size();
    std::ranges::transform(rules_, std::back_inserter(shapes_),
                           [this](const Rule& rule) { return shape_of(rule); });
    for (const auto field : {&Rule::verbs, &Rule::resource_names, &Rule::resources,
                             &Rule::non_resource_urls, &Rule::api_groups}) {
      merge_along(field);
    }
    if (rules_.size() < unmerged) {
      drop_covered();
    }
    return RuleList(rules_);
  }

 private:
  /// The number of each of a rule's lists, in the order of `rule_fields`.
  using Shape = std::array<std::size_t, rule_fields.size()>;

  /// Quadratic, and a fix longer than this is past reading anyway.
  void drop_covered() {
    constexpr std::size_t most_rules = 32;
    if (rules_.size() > most_rules) {
      return;
    }
    for (std::size_t i = rules_.size(); i-- > 0 && rules_.size() > 1;) {
      if (is_plainly_needed(rules_[i])) {
        continue;
      }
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

  /// Whether no other rule can grant the first permission of `rule`, which is true of most.
  [[nodiscard]] bool is_plainly_needed(const Rule& rule) const {
    const auto may_grant = [&](const Rule& other) {
      return &other != &rule && may_cover(other.api_groups, rule.api_groups.front()) &&
             may_cover(other.resources, rule.resources.front()) &&
             may_cover(other.verbs, rule.verbs.front());
    };
    return !rule.api_groups.empty() && !rule.resources.empty() && !rule.verbs.empty() &&
           std::ranges::none_of(rules_, may_grant);
  }

  /// A lone rule is compared with no other, so it needs no numbers.
  std::size_t number_of(Names terms) { return rules_.size() == 1 ? 0 : numbers_.of(terms); }

  Shape shape_of(const Rule& rule) {
    Shape shape{};
    std::ranges::transform(rule_fields, shape.begin(),
                           [&](const RuleField& field) { return number_of(rule.*field.names); });
    return shape;
  }

  /// Joins the rules that differ only in `field`, each in the place of the first.
  void merge_along(Names Rule::* field) {
    if (std::ranges::all_of(rules_, &Names::empty, field)) {
      return;
    }
    const auto free = static_cast<std::size_t>(
        std::ranges::find(rule_fields, field, &RuleField::names) - rule_fields.begin());
    struct Group {
      std::size_t first_rule;
      boost::container::small_vector<std::string_view, 8> terms{};
    };
    std::vector<Group> groups;
    groups.reserve(rules_.size());
    boost::unordered_flat_map<Shape, std::size_t> positions(rules_.size());
    for (std::size_t i = 0; i < rules_.size(); ++i) {
      const Names terms = rules_[i].*field;
      WorkBudget::spend(steps_per_term * (terms.size() + 1));
      Shape rest = shapes_[i];
      // An empty list of names means all of them, so it joins no other.
      rest.at(free) = terms.empty() ? 0 : 1;
      const auto [position, is_new] = positions.try_emplace(rest, groups.size());
      Group& group = is_new ? groups.emplace_back(Group{i}) : groups[position->second];
      group.terms.insert(group.terms.end(), terms.begin(), terms.end());
    }
    for (std::size_t i = 0; i < groups.size(); ++i) {
      auto& [first, terms] = groups[i];
      rules_[i] = rules_[first];
      shapes_[i] = shapes_[first];
      const Names joined = distinct({terms.data(), terms.size()}, field != &Rule::resource_names);
      if (!std::ranges::equal(joined, rules_[i].*field)) {
        rules_[i].*field = copy_into(arena_, joined);
        shapes_[i].at(free) = number_of(rules_[i].*field);
      }
    }
    rules_.resize(groups.size());
    shapes_.resize(groups.size());
  }

  std::vector<Rule> rules_;
  std::vector<Shape> shapes_;
  Arena arena_;
  ListNumbers numbers_{arena_};
};

}  // namespace

RuleList compact(Rules rules) { return rules.empty() ? RuleList() : Compaction(rules).run(); }

}  // namespace portcullis
