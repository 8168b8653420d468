#include "portcullis/coverage.hpp"

#include <array>
#include <boost/container/small_vector.hpp>
#include <boost/container/static_vector.hpp>

#include "rbac/rule_index.hpp"

// A wanted rule is a box: groups × resources × names × verbs, or URLs × verbs. Kubernetes checks
// each point of it. Here, along each axis, terms that the same held rules accept are handled as
// one, so the cost follows the number of distinct outcomes rather than the number of points.
namespace portcullis {
namespace {

template <typename T, std::size_t Inline>
using SmallVector = boost::container::small_vector<T, Inline>;

/// A set of held rules: one word for each block that could matter.
using Candidates = SmallVector<RuleMask, 4>;

constexpr std::uint64_t steps_per_lookup = 12;

struct Axis {
  Names Rule::* field;
  /// The position of its first term among all the axes' terms.
  std::size_t offset;
};

/// Starts from all of the block's rules, and has `along(rules, terms, accepting)` narrow them on
/// each axis of the box in turn. `accepting(term)` gives the rules that accept one term.
RuleMask narrow(const RuleBlock& block, const Rule& box, const auto& along) {
  RuleMask rules = box.resource_names.empty() ? block.accepting_every_name() : ~RuleMask{0};
  std::uint64_t steps = 0;
  const auto on_axis = [&](Names terms, const auto& accepting) {
    if (!terms.empty() && rules != 0) {
      rules = along(rules, terms, [&](std::string_view term) {
        steps += steps_per_lookup + (term.size() / 16);
        return accepting(term);
      });
    }
  };
  on_axis(box.api_groups, [&](auto group) { return block.accepting_group(group); });
  on_axis(box.resources, [&](auto resource) { return block.accepting_resource(resource); });
  on_axis(box.resource_names, [&](auto name) { return block.accepting_name(name); });
  on_axis(box.non_resource_urls, [&](auto url) { return block.accepting_url(url); });
  on_axis(box.verbs, [&](auto verb) { return block.accepting_verb(verb); });
  WorkBudget::spend(steps);
  return rules;
}

/// The block's rules that each cover the whole box.
RuleMask covering(const RuleBlock& block, const Rule& box) {
  return narrow(block, box, [](RuleMask rules, Names terms, const auto& accepting) {
    for (auto term = terms.begin(); term != terms.end() && rules != 0; ++term) {
      rules &= accepting(*term);
    }
    return rules;
  });
}

class Subtraction {
 public:
  /// Without `missing`, it stops at the first gap.
  Subtraction(std::span<const RuleIndex* const> held, RuleList* missing)
      : held_(held), missing_(missing) {}

  /// Returns whether all of `wanted` is held.
  bool run(const Rule& wanted) {
    if (wanted.verbs.empty()) {
      return true;
    }
    Rule on_resources = wanted;
    on_resources.non_resource_urls = {};
    const Rule on_urls{.non_resource_urls = wanted.non_resource_urls, .verbs = wanted.verbs};
    const bool resources_held =
        wanted.api_groups.empty() || wanted.resources.empty() || subtract(on_resources);
    const bool urls_held = wanted.non_resource_urls.empty() || subtract(on_urls);
    return resources_held && urls_held;
  }

 private:
  bool subtract(const Rule& box) {
    // Nearly always one held rule covers the whole box.
    for (const RuleIndex* index : held_) {
      for (const RuleBlock& block : index->blocks()) {
        if (covering(block, box) != 0) {
          return true;
        }
      }
    }
    axes_.clear();
    masks_.clear();
    terms_ = 0;
    for (const RuleField& field : rule_fields) {
      if (!(box.*field.names).empty()) {
        axes_.push_back({field.names, terms_});
        terms_ += (box.*field.names).size();
      }
    }
    Candidates candidates;
    for (const RuleIndex* index : held_) {
      for (const RuleBlock& block : index->blocks()) {
        if (const RuleMask rules = touching(block, box); rules != 0) {
          candidates.push_back(rules);
        } else {
          masks_.resize(candidates.size() * terms_);
        }
      }
    }
    return split(box, 0, candidates);
  }

  /// Appends each term's mask, stopping as soon as no rule of the block can touch the box.
  RuleMask touching(const RuleBlock& block, const Rule& box) {
    return narrow(block, box, [this](RuleMask rules, Names terms, const auto& accepting) {
      RuleMask any = 0;
      for (const std::string_view term : terms) {
        any |= masks_.emplace_back(accepting(term));
      }
      return rules & any;
    });
  }

  struct Slice {
    Candidates candidates;
    SmallVector<std::string_view, 8> terms;
  };

  /// Cuts `box` along one axis. `candidates` accept all of its terms on the earlier axes.
  bool split(Rule box, std::size_t depth, const Candidates& candidates) {
    if (std::ranges::all_of(candidates, [](RuleMask rules) { return rules == 0; })) {
      if (missing_ != nullptr) {
        missing_->add(box);
      }
      return false;
    }
    if (depth == axes_.size()) {
      return true;
    }
    bool held = true;
    for (const Slice& slice : slices(box, depth, candidates)) {
      box.*axes_[depth].field = {slice.terms.data(), slice.terms.size()};
      held = split(box, depth + 1, slice.candidates) && held;
      if (!held && missing_ == nullptr) {
        break;
      }
    }
    return held;
  }

  [[nodiscard]] SmallVector<Slice, 4> slices(const Rule& box, std::size_t depth,
                                             const Candidates& candidates) const {
    const Axis& axis = axes_[depth];
    const bool last = depth + 1 == axes_.size();
    SmallVector<Slice, 4> slices;
    Candidates left(candidates.size());
    std::size_t term_index = axis.offset;
    for (const std::string_view term : box.*axis.field) {
      WorkBudget::spend((slices.size() + 4) * (left.size() + 2));
      RuleMask any = 0;
      for (std::size_t word = 0; word < left.size(); ++word) {
        left[word] = candidates[word] & masks_[(word * terms_) + term_index];
        any |= left[word];
      }
      ++term_index;
      if (last && any != 0) {
        continue;
      }
      auto slice = std::ranges::find(slices, left, &Slice::candidates);
      if (slice == slices.end()) {
        slice = slices.insert(slice, Slice{left, {}});
      }
      slice->terms.push_back(term);
    }
    return slices;
  }

  std::span<const RuleIndex* const> held_;
  RuleList* missing_;
  boost::container::static_vector<Axis, 4> axes_;
  std::size_t terms_ = 0;
  /// For each candidate block, the mask of each term.
  SmallVector<RuleMask, 128> masks_;
};

}  // namespace

Permissions::Permissions(Rules rules) : owned_(std::make_shared<const RuleIndex>(rules)) {
  add(*owned_);
}

void Permissions::add(const RuleIndex& index) {
  constexpr std::size_t usual_count = 8;
  indexes_.reserve(usual_count);
  // The largest role is the likeliest to cover a rule, so it is asked first.
  if (indexes_.emplace_back(&index)->rule_count() > indexes_.front()->rule_count()) {
    std::swap(indexes_.front(), indexes_.back());
  }
}

bool Permissions::covers(const Rule& wanted) const {
  return Subtraction(indexes_, nullptr).run(wanted);
}

bool Permissions::covers(Rules wanted) const {
  Subtraction subtraction(indexes_, nullptr);
  return std::ranges::all_of(wanted, [&](const Rule& rule) { return subtraction.run(rule); });
}

void Permissions::subtract_from(const Rule& wanted, RuleList& missing) const {
  Subtraction(indexes_, &missing).run(wanted);
}

RuleList Permissions::missing(Rules wanted) const {
  RuleList missing;
  for (const Rule& rule : wanted) {
    subtract_from(rule, missing);
  }
  return compact(missing);
}

}  // namespace portcullis
