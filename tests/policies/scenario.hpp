#pragma once

#include <string>
#include <vector>

#include "admission/evaluator.hpp"

namespace portcullis::test {

/// One review, with all that it is judged against. Objects are YAML.
struct Scenario {
  /// Only this policy's findings are given; empty for all.
  std::string policy{};
  std::string config{};
  std::vector<std::string> state{};
  /// Without `old` it is a CREATE, and without `object` a DELETE.
  std::string object{};
  std::string old{};
  /// Empty for a member of system:masters.
  std::string user{};
  bool dry_run = false;
  bool live = false;
  Stage stage = Stage::Validate;
  /// An image that is not listed is unresolved.
  std::vector<ImageFacts> images{};
  std::vector<PolicyDefinition> policies = built_in_policies();

  /// A line for each finding, as "deny rules[0]: message", then its first fix.
  [[nodiscard]] std::string findings() const;
  /// The findings' actions, as "deny warn".
  [[nodiscard]] std::string actions() const;
  [[nodiscard]] std::string response() const;
};

/// `ref` is "name" or "namespace/name". `more` is further top-level YAML.
std::string role(const std::string& ref, const std::string& rules, const std::string& more = "",
                 const std::string& labels = "");
/// `to` is a ClusterRole's name, or "Role/name".
std::string binding(const std::string& ref, const std::string& to, const std::string& subjects);
std::string rule(const std::string& groups, const std::string& resources, const std::string& verbs);
std::string user(const std::string& name);
std::string group(const std::string& name);
std::string definition(const std::string& name);

/// Throws InputError.
Engine engine_for(const std::string& config, std::span<const PolicyDefinition> policies);

StoredObject stored(const std::string& object);

}  // namespace portcullis::test
