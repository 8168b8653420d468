#pragma once

#include <string>
#include <string_view>

#include "portcullis/policy.hpp"

// Kubernetes accepts a binding whatever it points at, so one that misses its target shows only as
// a `forbidden` later. This is what the searches for the target that was meant share.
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

/// In lower case, and without punctuation.
std::string letters_of(std::string_view name);
/// One letter wrong or two swapped in a word, and not in a number or the "a" of "team-a".
bool is_typo(std::string_view left, std::string_view right);
/// That, or a difference only of case or punctuation.
bool is_slip(std::string_view left, std::string_view right);
/// Without a last word that says only what kind of object it is.
std::string_view stem_of(std::string_view name);
/// Whether `longer` is `name` after a prefix and a hyphen.
bool is_prefixed(std::string_view longer, std::string_view name);

/// Whether two names differ only by case, punctuation, a slip of the finger, a prefix such as a
/// release's name, or a suffix such as "-role".
bool is_near_name(std::string_view left, std::string_view right);

}  // namespace portcullis
