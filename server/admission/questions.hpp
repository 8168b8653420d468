#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "portcullis/discovery.hpp"
#include "rbac/store.hpp"

namespace portcullis {

/// What a verdict rests on, for the API server to confirm.
struct Questions {
  /// Each is one object, or without a name all objects of a kind in one scope.
  std::set<ObjectName> reads{};
  /// SubjectAccessReviews, ready to send.
  std::set<std::string> access_reviews{};
  bool discovery = false;

  [[nodiscard]] bool empty() const { return reads.empty() && access_reviews.empty() && !discovery; }
  /// Removes what `asked` already answers, and adds the rest to `asked`.
  void keep_unasked(Questions& asked);
};

/// None is older than its question.
struct Answers {
  struct Read {
    /// What was read, which may be the whole scope of an object that was asked for.
    ObjectName name;
    std::vector<StoredObject> found;
  };

  std::vector<Read> reads{};
  std::set<std::string> allowed_access_reviews{};
  /// Null unless it was asked for.
  std::shared_ptr<const Discovery> discovery{};
};

/// Asks whether `user` may make one request on the RBAC API.
std::string access_review(const User& user, const Access& access);
/// Asks about one of the permissions in `rule`, so that a no shows that `user` does not hold it
/// all.
std::string access_review(const User& user, std::string_view ns, const Rule& rule);

}  // namespace portcullis
