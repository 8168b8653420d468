#pragma once

#include <string>

#include "portcullis/policy.hpp"

// What someone lacks, and how to say so.
namespace portcullis {

/// The part of a role's rules that is not held, and the field where it starts.
struct Shortfall {
  RuleList rules{};
  std::string field{};

  explicit operator bool() const { return !rules.empty(); }
};

Shortfall shortfall(const Permissions& held, Rules wanted);

/// An aggregate can come to hold anything, so writing one takes full authority, or else this.
Rules escalate_on_cluster_roles();

/// "Add this rule to " and `destination`. `role` is that role, if it exists already.
Fix add_rules_to(std::string_view destination, Rules rules, const ObjectRef& role = {});

/// Ends a message with where something applies: " in namespace a" or " cluster-wide".
std::string in_scope(std::string_view ns);

}  // namespace portcullis
