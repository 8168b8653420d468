#include "base/settings_tree.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "portcullis/text.hpp"

namespace portcullis {
namespace {

using yaml::Node;

constexpr std::size_t most_edits = 3;

void reject_repeated_keys(const Node& node) {
  if (node.repeats_key) {
    throw InputError(fmt::format("{}:{}: the key {} is given twice", printable(node.file),
                                 node.line, quote(node.key)));
  }
  std::ranges::for_each(node.children, reject_repeated_keys);
}

}  // namespace

std::string unknown_word(std::string_view what, std::string_view word, Names valid) {
  const std::string problem = fmt::format("unknown {} \"{}\"", what, printable(word));
  if (const auto meant = nearest(word, valid, most_edits)) {
    return fmt::format("{}; did you mean \"{}\"?", problem, *meant);
  }
  return fmt::format("{}; expected one of: {}", problem, fmt::join(valid, ", "));
}

void SettingsTree::add(const TextFile& fragment, Layer layer) {
  const std::string& file = files_.emplace(fragment.name, layer).first->first;
  yaml::parse(fragment.text, file, [&](Node document) {
    if (document.type != Node::Type::Mapping) {
      fail(document, "", "the configuration must be a mapping of keys to values");
    }
    reject_repeated_keys(document);
    merge(root_, std::move(document));
  });
}

void SettingsTree::merge(Node& into, Node from) const {
  if (from.type == Node::Type::Null) {
    return;
  }
  if (into.type == Node::Type::Null || (into.is_scalar() && layer(from) > layer(into))) {
    into = std::move(from);
    return;
  }
  if (into.type != from.type || into.text != from.text) {
    if (layer(into) == Layer::BuiltIn) {
      fail(from, from.key,
           into.type == Node::Type::Mapping ? "must be a mapping" : "must be a list");
    }
    fail(from, from.key, fmt::format("conflicts with the value at {}", location(into)));
  }
  // Errors about the whole should point at what the administrator wrote.
  into.file = from.file;
  into.line = from.line;
  for (Node& child : from.children) {
    const auto same_key = std::ranges::find(into.children, child.key, &Node::key);
    if (from.type == Node::Type::Mapping && same_key != into.children.end()) {
      merge(*same_key, std::move(child));
    } else {
      into.children.push_back(std::move(child));
    }
  }
}

void SettingsTree::reject_unknown_keys(const Node& node, const std::string& path) const {
  const bool is_mapping = node.type == Node::Type::Mapping;
  if (is_mapping) {
    reject_unknown_members(node, path, false);
  }
  for (const Node& child : node.children) {
    reject_unknown_keys(child,
                        !is_mapping || path.empty() ? path + child.key : path + "." + child.key);
  }
}

void SettingsTree::reject_unknown_members(const Node& mapping, const std::string& path,
                                          bool only_slips) const {
  std::vector<std::string_view> known;
  if (const auto asked = asked_.find(&mapping); asked != asked_.end()) {
    known.assign(asked->second.begin(), asked->second.end());
  }
  for (const Node& member : mapping.children) {
    if (contains(known, member.key)) {
      continue;
    }
    const auto meant = nearest(member.key, known);
    if (!only_slips || (meant && mapping.find(*meant) == nullptr)) {
      fail(member, path, unknown_word("key", member.key, known));
    }
  }
}

SettingsTree::Layer SettingsTree::layer(const Node& node) const {
  const auto file = files_.find(node.file);
  return file == files_.end() ? Layer::BuiltIn : file->second;
}

std::string SettingsTree::location(const Node& node) const {
  return layer(node) == Layer::Flag ? std::string(node.file)
                                    : fmt::format("{}:{}", printable(node.file), node.line);
}

void SettingsTree::fail(const Node& node, std::string_view path, std::string_view problem) const {
  throw InputError(fmt::format("{}: {}{}{}", location(node), printable(path),
                               path.empty() ? "" : ": ", problem));
}

}  // namespace portcullis
