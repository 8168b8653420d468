#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "portcullis/objects.hpp"

namespace portcullis {

inline constexpr Subject anonymous_user{false, "system:anonymous"};
inline constexpr Subject unauthenticated_group{true, "system:unauthenticated"};
inline constexpr Subject authenticated_group{true, "system:authenticated"};
inline constexpr Subject openshift_logins_group{true, "system:authenticated:oauth"};
inline constexpr Subject service_accounts_group{true, "system:serviceaccounts"};
/// With a namespace after it, the group of that namespace's service accounts.
inline constexpr std::string_view namespace_group_prefix = "system:serviceaccounts:";

inline bool is_anonymous(const Subject& subject) {
  return subject == anonymous_user || subject == unauthenticated_group;
}

/// Who a subject really is, such as "everyone authenticated", if it takes nothing to belong to it.
/// Empty for any other subject.
std::string_view crowd(const Subject& subject);

inline bool is_crowd(const Subject& subject) { return !crowd(subject).empty(); }

/// Whether everyone who is `member` is `whole` too, by the groups that Kubernetes itself assigns.
bool includes(const Subject& whole, const Subject& member);

/// Some subjects, and so everyone whom one of them includes. It refers to their text.
class SubjectSet {
 public:
  explicit SubjectSet(std::span<const Subject> subjects);

  [[nodiscard]] bool includes(const Subject& subject) const;

 private:
  std::vector<Subject> sorted_;
};

}  // namespace portcullis
