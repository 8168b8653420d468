#include "portcullis/review.hpp"

#include <array>

#include "rbac/versions.hpp"

namespace portcullis {
namespace {

bool equal_except(Json left, Json right, Names ignored) {
  const auto kept = [&](Json object) {
    auto members = object.members();
    std::erase_if(members, [&](const auto& m) { return !m.second || contains(ignored, m.first); });
    std::ranges::sort(members, {}, [](const auto& member) { return member.first; });
    return members;
  };
  return kept(left) == kept(right);
}

}  // namespace

std::string_view to_string(Operation operation) {
  static constexpr std::array<std::string_view, 4> names{"CREATE", "UPDATE", "DELETE", "CONNECT"};
  return names.at(static_cast<std::size_t>(operation));
}

bool changes_only_lifecycle(const Review& review) {
  static constexpr std::array<std::string_view, 1> metadata{"metadata"};
  // Besides the two, the fields that the API server maintains.
  static constexpr auto lifecycle =
      std::to_array<std::string_view>({"finalizers", "ownerReferences", "managedFields", "selfLink",
                                       "resourceVersion", "uid", "creationTimestamp"});
  // Asked first, since the JSON may not have been parsed yet.
  if ((review.object.role != nullptr || review.object.binding != nullptr) &&
      !same_content(review.object, review.old)) {
    return false;
  }
  const Json now = review.object.json;
  const Json before = review.old.json;
  return now && before && equal_except(now["metadata"], before["metadata"], lifecycle) &&
         equal_except(now, before, metadata);
}

}  // namespace portcullis
