#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "portcullis/objects.hpp"
#include "portcullis/settings.hpp"

namespace portcullis {

/// The people that `{users: [GLOB], groups: [GLOB]}` selects: whoever either list matches.
///
/// In a pattern, `{namespace}` stands for the `ns` that a question is asked about. Where that is
/// empty, as for a ClusterRoleBinding, such a pattern matches nobody.
///
/// A binding's subjects are judged by effect, as far as Kubernetes itself assigns groups. The one
/// group that stands only for itself is system:authenticated, or "system:*" would mean everyone.
class People {
 public:
  /// Nobody, as when the setting is absent.
  People() = default;
  explicit People(const Settings& settings);

  [[nodiscard]] bool empty() const { return users_.empty() && groups_.empty(); }

  /// For a requester, whose groups are known.
  [[nodiscard]] bool has(const User& user, std::string_view ns = {}) const;
  /// Whether a grant to `subject` reaches any of them. A prohibition asks this.
  [[nodiscard]] bool has_any_of(const Subject& subject, std::string_view ns = {}) const;
  /// Whether a grant to `subject` reaches only them. An exception or an allowance asks this.
  [[nodiscard]] bool has_all_of(const Subject& subject, std::string_view ns = {}) const;

 private:
  std::vector<std::string> users_;
  std::vector<std::string> groups_;
};

}  // namespace portcullis
