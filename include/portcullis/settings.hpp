#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "portcullis/finding.hpp"
#include "portcullis/rule.hpp"

namespace portcullis {

namespace yaml {
struct Node;
}
class SettingsTree;

/// A place in the configuration, valid only while that is being loaded. A value of the wrong type
/// stops the load with its file and line, and so does any key that nobody asked for.
class Settings {
 public:
  /// Whether a value was given.
  explicit operator bool() const;

  Settings operator[](std::string_view key) const;
  [[nodiscard]] Settings require(std::string_view key) const;
  /// The top of the configuration, for settings that policies share.
  [[nodiscard]] Settings root() const;

  [[nodiscard]] std::string text(std::string_view fallback = {}) const;
  [[nodiscard]] bool boolean(bool fallback) const;
  /// "deny" or "warn".
  [[nodiscard]] Severity severity(Severity fallback) const;
  /// The position in `choices` of the value, or `fallback` if there is none.
  [[nodiscard]] std::size_t choice(Names choices, std::size_t fallback) const;
  [[nodiscard]] std::vector<std::string> texts() const;
  [[nodiscard]] std::vector<Settings> items() const;
  /// The members of a mapping whose keys are the user's to choose.
  [[nodiscard]] std::vector<std::pair<std::string, Settings>> entries() const;
  /// One RBAC rule. Without `with_resources`, resources are left for the caller to supply.
  [[nodiscard]] RuleList rule(bool with_resources = true) const;

  /// "config.yaml:12".
  [[nodiscard]] std::string location() const;
  /// It comes from a policy's defaults rather than from the administrator.
  [[nodiscard]] bool is_built_in() const;
  [[noreturn]] void fail(std::string_view problem) const;

 private:
  friend class SettingsTree;
  Settings(SettingsTree* tree, const yaml::Node* node, std::string path)
      : tree_(tree), node_(node), path_(std::move(path)) {}

  SettingsTree* tree_;
  const yaml::Node* node_;
  std::string path_;
};

}  // namespace portcullis
