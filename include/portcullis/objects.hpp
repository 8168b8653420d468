#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "portcullis/coverage.hpp"
#include "portcullis/json.hpp"
#include "portcullis/rule.hpp"

// Typed views of Kubernetes objects. None owns its text.
namespace portcullis {

enum class Kind : std::uint8_t {
  Role,
  ClusterRole,
  RoleBinding,
  ClusterRoleBinding,
  HostedCluster,
  CustomResourceDefinition,
  Other,
};

inline constexpr std::string_view rbac_group = "rbac.authorization.k8s.io";

struct KindInfo {
  Kind kind;
  std::string_view name;
  std::string_view group;
  std::string_view version;
  std::string_view resource;
  bool namespaced;
};

/// Every kind in the order of the enumeration, `Other` last.
std::span<const KindInfo> all_kinds();
const KindInfo& info(Kind kind);
Kind kind_of(std::string_view group, std::string_view name);

inline bool is_role(Kind kind) { return kind == Kind::Role || kind == Kind::ClusterRole; }
inline bool is_binding(Kind kind) {
  return kind == Kind::RoleBinding || kind == Kind::ClusterRoleBinding;
}

/// Names one object. Throughout, the empty namespace is the cluster scope.
struct ObjectRef {
  Kind kind = Kind::Other;
  std::string_view ns{};
  std::string_view name{};

  friend auto operator<=>(const ObjectRef&, const ObjectRef&) = default;
};

std::size_t hash_of(const ObjectRef& object);

/// An ObjectRef that owns its text.
struct ObjectName {
  ObjectName() = default;
  explicit ObjectName(const ObjectRef& ref) : kind(ref.kind), ns(ref.ns), name(ref.name) {}

  [[nodiscard]] ObjectRef ref() const { return {kind, ns, name}; }

  friend auto operator<=>(const ObjectName&, const ObjectName&) = default;

  Kind kind = Kind::Other;
  std::string ns;
  std::string name;
};

/// "Role team-a/reader", safe to print.
std::string describe(const ObjectRef& object);

struct Label {
  std::string_view key;
  std::string_view value;

  friend bool operator==(const Label&, const Label&) = default;
};

using Labels = std::span<const Label>;

std::optional<std::string_view> find_label(Labels labels, std::string_view key);

struct Metadata {
  std::string_view ns{};
  std::string_view name{};
  std::string_view resource_version{};
  /// A hash of its UID, which tells it from an earlier object of the same name; 0 if it has none.
  std::size_t incarnation = 0;
};

/// One condition of a label selector; `matchLabels` entries become `In`.
struct Requirement {
  enum class Operator : std::uint8_t { In, NotIn, Exists, DoesNotExist };

  std::string_view key{};
  Operator op = Operator::In;
  Names values{};

  friend bool operator==(const Requirement& left, const Requirement& right) {
    return left.key == right.key && left.op == right.op &&
           std::ranges::equal(left.values, right.values);
  }
};

using Selector = std::span<const Requirement>;

bool matches(Selector selector, Labels labels);

/// A key in a rule that Kubernetes does not know, and drops.
struct UnknownField {
  std::size_t rule = 0;
  std::string_view key{};
};

/// A word that sums up a role's rules, kept from its first use. A copy starts without it, since the
/// copy's rules may be replaced.
struct LazySummary {
  LazySummary() = default;
  LazySummary(const LazySummary& /*other*/) noexcept {}
  LazySummary& operator=(const LazySummary&) = delete;
  ~LazySummary() = default;

  /// Zero until it is known.
  mutable std::atomic<std::uint64_t> word = 0;
};

/// A Role or ClusterRole.
struct Role {
  Metadata meta{};
  Rules rules{};
  /// These two are kept for ClusterRoles only, whose aggregation they decide.
  Labels labels{};
  std::span<const Selector> aggregates{};
  std::span<const UnknownField> unknown_fields{};
  /// One of Kubernetes' stock roles, which the files left out.
  bool assumed = false;
  LazyRuleIndex lazy_index{};
  LazySummary lazy_powers{};

  [[nodiscard]] ObjectRef ref() const {
    return {meta.ns.empty() ? Kind::ClusterRole : Kind::Role, meta.ns, meta.name};
  }
  [[nodiscard]] const RuleIndex& index() const { return lazy_index.of(rules); }
};

/// Whether both have the same labels and selectors, and so the same place in aggregation.
bool same_aggregation(const Role& left, const Role& right);

/// A service account is a user here, under the name that it authenticates as.
struct Subject {
  bool is_group = false;
  std::string_view name{};

  friend bool operator==(const Subject&, const Subject&) = default;
};

/// A RoleBinding or ClusterRoleBinding.
struct Binding {
  Metadata meta{};
  ObjectRef role{};
  std::span<const Subject> subjects{};
  /// Why the API server would refuse it as invalid, if decoding showed that. Only `check` judges
  /// such a binding; its `role` may be of the kind Other, and a subject's name may be empty.
  const char* problem = nullptr;

  [[nodiscard]] ObjectRef ref() const {
    return {meta.ns.empty() ? Kind::ClusterRoleBinding : Kind::RoleBinding, meta.ns, meta.name};
  }
};

struct User {
  std::string_view name{};
  Names groups{};
  /// Of no meaning to RBAC, but other authorizers may read them.
  std::string_view uid{};
  Json extra{};
};

bool applies_to(const Binding& binding, const User& user);

/// A user known only by name, in the groups that the API server would add.
class NamedUser {
 public:
  explicit NamedUser(std::string name, std::vector<std::string> groups = {});
  NamedUser(const NamedUser&) = delete;
  NamedUser& operator=(const NamedUser&) = delete;
  ~NamedUser() = default;

  [[nodiscard]] User user() const { return {.name = name_, .groups = group_views_}; }

 private:
  std::string name_;
  std::vector<std::string> groups_;
  std::vector<std::string_view> group_views_;
};

inline constexpr std::string_view service_account_prefix = "system:serviceaccount:";

/// The namespace in a service account's user name; empty for any other user.
std::string_view service_account_namespace(std::string_view user);

}  // namespace portcullis
