#pragma once

#include "admission/sources.hpp"
#include "portcullis/rbac.hpp"

namespace portcullis {

/// Notes what a policy looks at, so that exactly that can be confirmed with the API server.
class Inquiry final : public RbacView {
 public:
  Inquiry(const Rbac& base, const std::set<std::string>& allowed_access_reviews, Questions& noted)
      : RbacView(base), allowed_(&allowed_access_reviews), noted_(&noted) {}

  [[nodiscard]] const Role* role(const ObjectRef& ref) const override;
  [[nodiscard]] std::vector<const Binding*> bindings_of(const User& user,
                                                        std::string_view ns) const override;
  [[nodiscard]] std::vector<const Role*> selected_by(Selector selector) const override;
  [[nodiscard]] bool authorizes(const User& user, const Access& access) const override;
  void rely_on(const ObjectRef& object) const;

 private:
  const std::set<std::string>* allowed_;
  Questions* noted_;
};

/// Removes from `questions` what `asked` already answers, and adds the rest to `asked`.
void keep_unasked(Questions& questions, Questions& asked);

}  // namespace portcullis
