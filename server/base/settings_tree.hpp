#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "base/files.hpp"
#include "base/yaml.hpp"
#include "portcullis/settings.hpp"

namespace portcullis {

/// The configuration as one tree, merged from fragments. Mappings merge and lists join; a scalar
/// from a later layer replaces an earlier one, and two files may not disagree.
class SettingsTree {
 public:
  enum class Layer : std::uint8_t { BuiltIn, File, Flag };

  SettingsTree() = default;
  SettingsTree(const SettingsTree&) = delete;
  SettingsTree& operator=(const SettingsTree&) = delete;
  ~SettingsTree() = default;

  /// Add every fragment, in the order of the layers, before reading.
  void add(const TextFile& fragment, Layer layer);

  Settings root() { return {this, &root_, ""}; }

  /// Call after reading: throws InputError for the first key that nobody asked for.
  void reject_unknown_keys() const { reject_unknown_keys(root_, ""); }

 private:
  friend class Settings;

  void merge(yaml::Node& into, yaml::Node from) const;
  void reject_unknown_keys(const yaml::Node& node, const std::string& path) const;
  /// With `only_slips`, passes over a key that is like none of those asked for so far.
  void reject_unknown_members(const yaml::Node& mapping, const std::string& path,
                              bool only_slips) const;
  [[nodiscard]] Layer layer(const yaml::Node& node) const;
  [[nodiscard]] std::string location(const yaml::Node& node) const;
  [[noreturn]] void fail(const yaml::Node& node, std::string_view path,
                         std::string_view problem) const;

  std::map<std::string, Layer, std::less<>> files_;
  yaml::Node root_{.type = yaml::Node::Type::Mapping};
  std::map<const yaml::Node*, std::set<std::string>> asked_;
};

/// `unknown key "mdoe"; did you mean "mode"?`, or a list of the `valid` ones if none is near.
std::string unknown_word(std::string_view what, std::string_view word, Names valid);

}  // namespace portcullis
