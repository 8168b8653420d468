#pragma once

#include <cstdint>
#include <optional>

#include "rbac/near_miss.hpp"

// A subject that misses its user or service account.
namespace portcullis {

/// How a subject that is not a given user comes close to being it.
enum class SubjectSlip : std::uint8_t { None, Namespace, Name, Kind };

SubjectSlip slip_between(const Subject& subject, const User& user);
/// Makes `binding`'s subject at `index` name `user`, whom it misses by `slip`.
Fix correct_subject(const Binding& binding, std::size_t index, SubjectSlip slip,
                    std::string_view user);

/// What is wrong with a binding whatever else is written, before or after it. It costs no more
/// than reading the binding.
std::optional<NearMiss> impossible_subject(const Binding& binding, std::size_t index);

/// Whether files have a workload run as `account`, and none as its namespace's `default`.
bool replaces_default(const Account& account, const Inventory& inventory);

/// These need the accounts and workloads that files declare.
std::optional<NearMiss> account_meant(const Binding& binding, std::size_t index, const Rbac& rbac,
                                      const Inventory& inventory);
std::optional<NearMiss> workload_meant(const Binding& binding, std::size_t index, const Rbac& rbac,
                                       const Inventory& inventory);

}  // namespace portcullis
