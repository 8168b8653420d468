#include "rbac/rule_index.hpp"

#include "portcullis/coverage.hpp"

namespace portcullis {

void RuleBlock::Terms::add(Names terms, RuleMask rule) {
  for (const std::string_view term : terms) {
    (term == "*" ? any : listed[term]) |= rule;
  }
}

RuleBlock::RuleBlock(Rules rules) {
  RuleMask bit = 1;
  for (const Rule& rule : rules) {
    groups_.add(rule.api_groups, bit);
    resources_.add(rule.resources, bit);
    verbs_.add(rule.verbs, bit);
    for (const std::string_view resource : rule.resources) {
      if (resource.starts_with("*/")) {
        subresources_.listed[subresource_suffix(resource)] |= bit;
      }
    }
    // Among names the wildcard is the empty list, and "*" is a name like any other.
    names_.any |= rule.resource_names.empty() ? bit : 0;
    for (const std::string_view name : rule.resource_names) {
      names_.listed[name] |= bit;
    }
    for (const std::string_view url : rule.non_resource_urls) {
      urls_.emplace_back(url, bit);
    }
    bit <<= 1U;
  }
  std::ranges::transform(request_verbs, request_verbs_.begin(),
                         [this](std::string_view verb) { return verbs_[verb]; });
}

RuleMask RuleBlock::accepting_url(std::string_view url) const {
  WorkBudget::spend(urls_.size() * (4 + (url.size() / 16)));
  RuleMask rules = 0;
  for (const auto& [pattern, rule] : urls_) {
    rules |= url_covers(pattern, url) ? rule : 0;
  }
  return rules & accepting_every_name();
}

RuleIndex::RuleIndex(Rules rules) : rule_count_(rules.size()) {
  for (std::size_t first = 0; first < rules.size(); first += RuleBlock::capacity) {
    blocks_.emplace_back(rules.subspan(first, std::min(RuleBlock::capacity, rules.size() - first)));
  }
}

LazyRuleIndex::~LazyRuleIndex() { delete index_.load(std::memory_order_acquire); }

const RuleIndex& LazyRuleIndex::of(Rules rules) const {
  const RuleIndex* index = index_.load(std::memory_order_acquire);
  if (index == nullptr) {
    // Two threads may both build it; neither waits, and the loser's copy is dropped.
    auto built = std::make_unique<const RuleIndex>(rules);
    if (index_.compare_exchange_strong(index, built.get(), std::memory_order_acq_rel)) {
      index = built.release();
    }
  }
  return *index;
}

}  // namespace portcullis
