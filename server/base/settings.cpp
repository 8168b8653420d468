#include "portcullis/settings.hpp"

#include <fmt/format.h>

#include <array>

#include "base/error.hpp"
#include "base/settings_tree.hpp"
#include "portcullis/text.hpp"

namespace portcullis {

using Type = yaml::Node::Type;

Settings::operator bool() const { return node_ != nullptr && node_->type != Type::Null; }

Settings Settings::operator[](std::string_view key) const {
  std::string path = path_.empty() ? std::string(key) : fmt::format("{}.{}", path_, key);
  if (!*this) {
    return {tree_, nullptr, std::move(path)};
  }
  if (node_->type != Type::Mapping) {
    fail(fmt::format("must be a mapping, with keys such as \"{}\"", key));
  }
  tree_->asked_[node_].emplace(key);
  return {tree_, node_->find(key), std::move(path)};
}

Settings Settings::require(std::string_view key) const {
  Settings value = (*this)[key];
  if (!value || (value.node_->text.empty() && value.node_->children.empty())) {
    fail(fmt::format("\"{}\" is required", key));
  }
  return value;
}

Settings Settings::root() const { return tree_->root(); }

std::string Settings::text(std::string_view fallback) const {
  if (!*this) {
    return std::string(fallback);
  }
  if (!node_->is_scalar()) {
    fail("must be a single value");
  }
  return node_->text;
}

bool Settings::boolean(bool fallback) const {
  if (!*this) {
    return fallback;
  }
  if (node_->type != Type::Boolean) {
    fail("must be true or false");
  }
  return node_->is_true();
}

Severity Settings::severity(Severity fallback) const {
  static constexpr std::array<std::string_view, 2> names{"warn", "deny"};
  return static_cast<Severity>(choice(names, static_cast<std::size_t>(fallback)));
}

std::size_t Settings::choice(Names choices, std::size_t fallback) const {
  if (!*this) {
    return fallback;
  }
  // Helm reads `off` as a boolean and writes it back as `false`.
  const bool is_off = node_->type == Type::Boolean && !node_->is_true() && contains(choices, "off");
  const std::string value = is_off ? "off" : text();
  const auto found = std::ranges::find(choices, value);
  if (found == choices.end()) {
    fail(unknown_word("value", value, choices));
  }
  return static_cast<std::size_t>(found - choices.begin());
}

std::vector<std::string> Settings::texts() const {
  std::vector<std::string> values;
  for (const Settings& item : items()) {
    if (!item) {
      item.fail("a list entry is empty; write \"\" for the empty text");
    }
    values.push_back(item.text());
  }
  return values;
}

std::vector<Settings> Settings::items() const {
  std::vector<Settings> items;
  if (*this) {
    if (node_->type != Type::Sequence) {
      fail("must be a list");
    }
    for (const yaml::Node& child : node_->children) {
      items.push_back({tree_, &child, path_});
    }
  }
  return items;
}

std::vector<std::pair<std::string, Settings>> Settings::entries() const {
  std::vector<std::pair<std::string, Settings>> entries;
  if (*this) {
    if (node_->type != Type::Mapping) {
      fail("must be a mapping");
    }
    for (const yaml::Node& child : node_->children) {
      entries.emplace_back(child.key, (*this)[child.key]);
    }
  }
  return entries;
}

std::string Settings::location() const { return node_ == nullptr ? "" : tree_->location(*node_); }

bool Settings::is_built_in() const {
  return node_ == nullptr || tree_->layer(*node_) == SettingsTree::Layer::BuiltIn;
}

void Settings::fail(std::string_view problem) const {
  if (node_ == nullptr) {
    throw InputError(fmt::format("{}: {}", printable(path_), problem));
  }
  // A key that seems to be missing is most often there, misspelt.
  if (node_->type == Type::Mapping) {
    tree_->reject_unknown_members(*node_, path_, true);
  }
  tree_->fail(*node_, path_, problem);
}

}  // namespace portcullis
