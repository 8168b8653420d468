#include "admission/inquiry.hpp"

#include "base/json_writer.hpp"

namespace portcullis {
namespace {

std::string access_review(const User& user, const Access& access) {
  const KindInfo& kind = info(access.object.kind);
  return serialize(JsonValue{
      {"apiVersion", "authorization.k8s.io/v1"},
      {"kind", "SubjectAccessReview"},
      {"spec", JsonValue{{"user", user.name},
                         {"groups", user.groups},
                         {"uid", user.uid},
                         {"extra", editable(user.extra)},
                         {"resourceAttributes", JsonValue{{"verb", access.verb},
                                                          {"group", kind.group},
                                                          {"resource", kind.resource},
                                                          {"namespace", access.object.ns},
                                                          {"name", access.object.name}}}}}});
}

}  // namespace

const Role* Inquiry::role(const ObjectRef& ref) const {
  rely_on(ref);
  return RbacView::role(ref);
}

std::vector<const Binding*> Inquiry::bindings_of(const User& user, std::string_view ns) const {
  rely_on({.kind = Kind::ClusterRoleBinding});
  if (!ns.empty()) {
    rely_on({.kind = Kind::RoleBinding, .ns = ns});
  }
  return RbacView::bindings_of(user, ns);
}

std::vector<const Role*> Inquiry::selected_by(Selector selector) const {
  rely_on({.kind = Kind::ClusterRole});
  return RbacView::selected_by(selector);
}

bool Inquiry::authorizes(const User& user, const Access& access) const {
  return allowed_->contains(*noted_->access_reviews.insert(access_review(user, access)).first);
}

void Inquiry::rely_on(const ObjectRef& object) const {
  noted_->reads.insert({object.kind, std::string(object.ns), std::string(object.name)});
}

void keep_unasked(Questions& questions, Questions& asked) {
  // A scope's list sorts before its objects, so it is already in `asked` when they come up.
  std::erase_if(questions.reads, [&](const RbacRead& read) {
    return asked.reads.contains({read.kind, read.ns, ""}) || !asked.reads.insert(read).second;
  });
  std::erase_if(questions.access_reviews, [&](const std::string& review) {
    return !asked.access_reviews.insert(review).second;
  });
  questions.discovery = questions.discovery && !std::exchange(asked.discovery, true);
}

}  // namespace portcullis
