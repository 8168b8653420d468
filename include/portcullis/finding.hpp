#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "portcullis/objects.hpp"

namespace portcullis {

enum class Severity : std::uint8_t { Warn, Deny };

/// One change to one field of an object.
struct Edit {
  enum class Operation : std::uint8_t { Add, Remove, Replace };

  static Edit add_rules(const ObjectRef& role, Rules rules) {
    return {.object = ObjectName(role), .field = "rules", .rules = RuleList(rules)};
  }
  /// Sets a scalar that is absent, or appends one to a list.
  static Edit add(const ObjectRef& object, std::string field, std::string text) {
    return {Operation::Add, ObjectName(object), std::move(field), std::move(text)};
  }
  static Edit remove(const ObjectRef& object, std::string field) {
    return {Operation::Remove, ObjectName(object), std::move(field)};
  }
  static Edit replace(const ObjectRef& object, std::string field, std::string text) {
    return {Operation::Replace, ObjectName(object), std::move(field), std::move(text)};
  }

  Operation operation = Operation::Add;
  /// Of the kind Other for a role that does not exist yet.
  ObjectName object{};
  /// Such as "rules[2].verbs[0]" or "subjects[0].namespace".
  std::string field{};
  /// The value: a string, or rules if those are not empty.
  std::string text{};
  RuleList rules{};
};

struct Fix {
  /// What to do, such as "Add this rule to Role team-a/deployer".
  std::string advice{};
  /// Text to paste that no edit expresses. Warnings, which are one line, leave it out.
  std::string snippet{};
  /// The same as values, in order. Rules that they add are shown as YAML beneath the advice.
  std::vector<Edit> edits{};
  /// The edits are what was plainly meant, so they may be applied unseen.
  bool certain = false;
};

/// For a finding about the object alone: what it is about, apart from its wording and position. On
/// UPDATE the engine compares it with the old object's findings: it is old if, under each key, they
/// already reach its extent. A finding about a Grant needs none.
struct Violation {
  std::vector<std::string> keys{};
  RuleList extent{};
};

/// What a finding rests on besides the written object, and so what is read again before it denies.
struct Witnesses {
  /// Permissions that a user does not hold.
  struct Absence {
    std::string user;
    std::string ns;
    RuleList rules;
  };

  std::vector<ObjectName> objects{};
  std::optional<Absence> absence{};
};

/// One step from a role up to whoever writes it.
struct ChainLink {
  std::string grantor{};
  /// The grantor's own role; empty if it has none.
  std::string role{};
  /// What the grantor lacks; empty if this link is sound.
  std::string missing{};
};

/// Pass users' text through `printable` or `quote` on its way in.
struct Finding {
  Severity severity = Severity::Deny;
  /// Such as "rules[2]"; empty for the object as a whole.
  std::string field{};
  /// One line, such as "this cluster does not serve route.openshift.io".
  std::string message{};
  /// The best first; any others are alternatives.
  std::vector<Fix> fixes{};
  Violation violation{};
  /// Nearest grantor first.
  std::vector<ChainLink> chain{};
  /// The HTTP status with which the API server itself refuses this write; 0 if it does not.
  int api_server_status = 0;
  /// False if it was so before the write. An old denial only warns, and an old warning is dropped.
  bool is_new = true;
  /// A fact that it needed did not come, so a retry may end otherwise. As a denial it is answered
  /// with a status that clients retry.
  bool transient = false;
  Witnesses witnesses{};
  /// The name of the configured rule that it comes from, by which an exemption can select it.
  std::string rule{};
  /// Lines about other people's RBAC. They go to the log and to reports, but to a webhook's caller
  /// only if it may list ClusterRoleBindings.
  std::string privileged_detail{};
};

using Findings = std::vector<Finding>;

/// "rules[2]".
std::string indexed(std::string_view field, std::size_t index);

}  // namespace portcullis
