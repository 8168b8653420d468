#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace portcullis {

using Names = std::span<const std::string_view>;

inline bool contains(Names names, std::string_view name) {
  // Unlike std::find, this is inlined, and so a literal is compared without a call.
  for (const std::string_view each : names) {  // NOLINT(readability-use-anyofallof)
    if (each == name) {
      return true;
    }
  }
  return false;
}

/// A view of one RBAC PolicyRule. Reviews, the cluster cache and findings all use this type.
struct Rule {
  Names api_groups{};
  Names resources{};
  Names resource_names{};
  Names non_resource_urls{};
  Names verbs{};

  friend bool operator==(const Rule& left, const Rule& right);
};

using Rules = std::span<const Rule>;

/// Every permission there is.
Rules full_authority();

class Arena;

/// Rules that own their text.
class RuleList {
 public:
  RuleList();
  explicit RuleList(Rules rules);
  RuleList(const RuleList& other);
  RuleList(RuleList&& other) noexcept;
  RuleList& operator=(const RuleList& other);
  RuleList& operator=(RuleList&& other) noexcept;
  ~RuleList();

  void add(const Rule& rule);
  void add(Rules rules);

  [[nodiscard]] bool empty() const { return rules_.empty(); }
  [[nodiscard]] std::size_t size() const { return rules_.size(); }
  [[nodiscard]] const Rule* begin() const { return rules_.data(); }
  [[nodiscard]] const Rule* end() const { return rules_.data() + rules_.size(); }

 private:
  std::unique_ptr<Arena> arena_;
  std::vector<Rule> rules_;
};

/// For a message, shortened if long: "get, list on deployments.apps; * on configmaps".
std::string describe(Rules rules);

/// Items to paste under a role's `rules:`.
std::string to_yaml(Rules rules);

}  // namespace portcullis
