#include "admission/questions.hpp"

#include "base/json_writer.hpp"
#include "portcullis/text.hpp"

namespace portcullis {
namespace {

std::string review_of(const User& user, const char* field, JsonValue attributes) {
  return serialize({{"apiVersion", "authorization.k8s.io/v1"},
                    {"kind", "SubjectAccessReview"},
                    {"spec", JsonValue{{"user", user.name},
                                       {"groups", user.groups},
                                       {"uid", user.uid},
                                       {"extra", editable(user.extra)},
                                       {field, std::move(attributes)}}}});
}

}  // namespace

void Questions::keep_unasked(Questions& asked) {
  // A scope's list sorts before its objects, so it is already in `asked` when they come up.
  std::erase_if(reads, [&](const ObjectName& read) {
    return asked.reads.contains(ObjectName({read.kind, read.ns, ""})) ||
           !asked.reads.insert(read).second;
  });
  std::erase_if(access_reviews, [&](const std::string& review) {
    return !asked.access_reviews.insert(review).second;
  });
  discovery = discovery && !std::exchange(asked.discovery, true);
}

std::string access_review(const User& user, const Access& access) {
  const KindInfo& kind = info(access.object.kind);
  return access_review(user, access.object.ns,
                       {.api_groups = {&kind.group, 1},
                        .resources = {&kind.resource, 1},
                        .resource_names = {&access.object.name, 1},
                        .verbs = {&access.verb, 1}});
}

std::string access_review(const User& user, std::string_view ns, const Rule& rule) {
  if (rule.resources.empty()) {
    return review_of(user, "nonResourceAttributes",
                     {{"verb", rule.verbs.front()}, {"path", rule.non_resource_urls.front()}});
  }
  // No object has this name, so only a rule for every name allows it.
  constexpr std::string_view any_name = "any/name";
  std::string_view subresource = rule.resources.front();
  const std::string_view resource = take_until(subresource, '/');
  return review_of(
      user, "resourceAttributes",
      {{"verb", rule.verbs.front()},
       {"group", rule.api_groups.front()},
       {"resource", resource},
       {"subresource", subresource},
       {"namespace", ns},
       {"name", rule.resource_names.empty() ? any_name : rule.resource_names.front()}});
}

}  // namespace portcullis
