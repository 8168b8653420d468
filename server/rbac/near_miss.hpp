#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "portcullis/policy.hpp"

// Kubernetes accepts a binding whatever it points at, so one that misses its target shows only as
// a `forbidden` later. These find the target that was meant.
namespace portcullis {

struct NearMiss {
  /// Such as "subjects[0]".
  std::string field;
  /// What the binding does, and what lies near, without the binding's own name.
  std::string problem;
  Fix fix;
};

/// A service account's user name, taken apart. Both parts are empty for any other user.
struct Account {
  explicit Account(std::string_view user);

  explicit operator bool() const { return !name.empty(); }
  /// "ServiceAccount shop/web".
  [[nodiscard]] std::string described() const;

  std::string_view ns;
  std::string_view name;
};

std::string account_user(std::string_view ns, std::string_view name);

/// Whether two names differ only by case, punctuation, a slip of the finger, a prefix such as a
/// release's name, or a suffix such as "-role".
bool is_near_name(std::string_view left, std::string_view right);

/// Whether a role was written to be bound, and is not.
bool is_unbound(const Role& role, const Rbac& rbac);

/// How a subject that is not a given user comes close to being it.
enum class SubjectSlip : std::uint8_t { None, Namespace, Name, Kind };

SubjectSlip slip_between(const Subject& subject, const User& user);
/// Makes `binding`'s subject at `index` name `user`, whom it misses by `slip`.
Fix correct_subject(const Binding& binding, std::size_t index, SubjectSlip slip,
                    std::string_view user);

/// What is wrong with a binding whatever else is written, before or after it. It costs no more
/// than reading the binding.
std::optional<NearMiss> misnamed_stock_role(const Binding& binding, const Rbac& rbac);
std::optional<NearMiss> impossible_subject(const Binding& binding, std::size_t index);

/// For a binding whose role does not exist: the role that nothing binds and that it probably
/// means. A role that grants some of `wanted` need not have a like name.
struct RoleMeant {
  const Role* role = nullptr;
  NearMiss miss;
};
std::optional<RoleMeant> role_meant(const Binding& binding, const Rbac& rbac, Rules wanted = {});

/// Whether files have a workload run as `account`, and none as its namespace's `default`.
bool replaces_default(const Account& account, const Inventory& inventory);

/// These need the accounts and workloads that files declare.
std::optional<NearMiss> account_meant(const Binding& binding, std::size_t index, const Rbac& rbac,
                                      const Inventory& inventory);
std::optional<NearMiss> workload_meant(const Binding& binding, std::size_t index, const Rbac& rbac,
                                       const Inventory& inventory);

/// The part of `rules` that only a ClusterRoleBinding can grant.
RuleList beyond_namespaces(Rules rules, const Discovery& discovery);

}  // namespace portcullis
