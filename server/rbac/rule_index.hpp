#pragma once

#include <array>
#include <cstdint>
#include <utility>
#include <vector>

#include "portcullis/discovery.hpp"
#include "portcullis/rule.hpp"
#include "portcullis/string_map.hpp"
#include "rbac/rule_fields.hpp"

namespace portcullis {

/// One bit for each rule of a block.
using RuleMask = std::uint64_t;

/// Says, for up to 64 rules, which of them accept a given group, resource, name, URL or verb.
/// A rule covers a request if it accepts every part, so a few ANDs replace a scan of the rules.
class RuleBlock {
 public:
  static constexpr std::size_t capacity = 64;

  explicit RuleBlock(Rules rules);

  [[nodiscard]] RuleMask accepting_group(std::string_view group) const { return groups_[group]; }
  [[nodiscard]] RuleMask accepting_resource(std::string_view resource) const {
    const RuleMask rules = resources_[resource];
    return subresources_.listed.empty() ? rules
                                        : rules | subresources_[subresource_suffix(resource)];
  }
  [[nodiscard]] RuleMask accepting_name(std::string_view name) const { return names_[name]; }
  [[nodiscard]] RuleMask accepting_every_name() const { return names_.any; }
  [[nodiscard]] RuleMask accepting_url(std::string_view url) const;
  [[nodiscard]] RuleMask accepting_verb(std::string_view verb) const {
    const std::size_t position = position_in<request_verbs>(verb);
    return position < request_verbs.size() ? request_verbs_.at(position) : verbs_[verb];
  }

 private:
  struct Terms {
    RuleMask any = 0;
    StringMap<RuleMask, std::string_view> listed;

    void add(Names terms, RuleMask rule);
    RuleMask operator[](std::string_view term) const {
      const RuleMask* const rules = listed.empty() ? nullptr : find_in(listed, term);
      return rules == nullptr ? any : any | *rules;
    }
  };

  Terms groups_;
  Terms resources_;
  Terms subresources_;
  Terms names_;
  Terms verbs_;
  /// What `verbs_` says of the verbs that nearly all rules list.
  std::array<RuleMask, request_verbs.size()> request_verbs_{};
  std::vector<std::pair<std::string_view, RuleMask>> urls_;
};

/// Blocks keep the index's size in proportion to the rules', however many there are.
class RuleIndex {
 public:
  explicit RuleIndex(Rules rules);

  [[nodiscard]] std::span<const RuleBlock> blocks() const { return blocks_; }
  [[nodiscard]] std::size_t rule_count() const { return rule_count_; }

 private:
  std::vector<RuleBlock> blocks_;
  std::size_t rule_count_;
};

}  // namespace portcullis
