#pragma once

#include <optional>
#include <string>

#include "portcullis/policy.hpp"

// Each check answers only when it is sure: a false alarm costs more than a miss.
namespace portcullis::policies {

struct Slip {
  std::string problem;
  std::string advice;
};

class RuleSpelling {
 public:
  RuleSpelling(const Facts& facts, bool in_namespaced_role)
      : facts_(facts), in_namespaced_role_(in_namespaced_role) {}

  [[nodiscard]] std::optional<Slip> check_group(std::string_view group) const;
  [[nodiscard]] std::optional<Slip> check_resource(const Rule& rule,
                                                   std::string_view resource) const;
  [[nodiscard]] std::optional<Slip> check_verb(const Rule& rule, std::string_view verb) const;

 private:
  [[nodiscard]] bool is_known(std::string_view group) const;
  [[nodiscard]] std::optional<Slip> explain_absence(const Rule& rule, std::string_view parent,
                                                    std::string_view suffix) const;

  const Facts& facts_;
  bool in_namespaced_role_;
};

}  // namespace portcullis::policies
