#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace portcullis {

/// Whose requests to learn from: the users that match a glob or, without any, everyone but
/// Kubernetes' own components.
class UserSelection {
 public:
  explicit UserSelection(std::vector<std::string> globs) : globs_(std::move(globs)) {}

  [[nodiscard]] bool is_default() const { return globs_.empty(); }
  [[nodiscard]] bool has(std::string_view user) const;

 private:
  std::vector<std::string> globs_;
};

}  // namespace portcullis
