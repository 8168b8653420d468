#pragma once

#include <boost/container/small_vector.hpp>
#include <optional>
#include <string>

#include "portcullis/discovery.hpp"
#include "portcullis/policy.hpp"

// Each check answers only when it is sure: a false alarm costs more than a miss.
namespace portcullis::policies {

struct Slip {
  std::string problem;
  std::string advice;
};

/// Checks the terms of one rule.
class RuleSpelling {
 public:
  RuleSpelling(const Rule& rule, const Facts& facts, bool in_namespaced_role);

  /// Whether anything is known of the rule's groups. If not, any resource or verb may be right.
  [[nodiscard]] bool is_judgeable() const { return judgeable_; }

  [[nodiscard]] std::optional<Slip> check_group(std::string_view group) const;
  [[nodiscard]] std::optional<Slip> check_resource(std::string_view resource) const;
  [[nodiscard]] std::optional<Slip> check_verb(std::string_view verb) const;

 private:
  struct Group {
    std::string_view name;
    /// Null for an add-on's.
    const ApiGroup* built_in;
    /// Null if the cluster does not serve it.
    const ApiGroup* served;

    [[nodiscard]] bool is_known() const { return built_in != nullptr || served != nullptr; }
  };
  enum class Match : std::uint8_t { None, OutOfScope, Possible };

  [[nodiscard]] Group look_up(std::string_view name) const;
  [[nodiscard]] Match match(const Group& group, std::string_view parent,
                            std::string_view sub) const;
  [[nodiscard]] std::optional<Slip> explain_absence(std::string_view parent,
                                                    std::string_view suffix) const;
  [[nodiscard]] std::string suggest(std::string_view parent, std::string_view suffix) const;

  const Rule& rule_;
  const Facts& facts_;
  bool in_namespaced_role_;
  boost::container::small_vector<Group, 4> groups_;
  bool judgeable_;
  bool all_built_in_ = true;
};

}  // namespace portcullis::policies
