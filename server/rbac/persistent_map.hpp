#pragma once

#include <algorithm>
#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <boost/smart_ptr/intrusive_ref_counter.hpp>
#include <cstddef>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "portcullis/text.hpp"

namespace portcullis {

/// A map from text whose copies share structure: copying is free, and a change to one copy
/// duplicates only the few nodes on its path (a hash trie). Copies may be used on other threads.
template <typename Value>
class PersistentMap {
 public:
  [[nodiscard]] bool empty() const { return !root_; }

  [[nodiscard]] const Value* find(std::string_view key) const {
    if (empty()) {
      return nullptr;
    }
    const std::size_t hash = hash_text(key);
    const Node* node = root_.get();
    for (unsigned shift = 0; node != nullptr && node->is_branch(); shift += bits) {
      node = node->children[slot(hash, shift)].get();
    }
    if (node == nullptr) {
      return nullptr;
    }
    const auto found = std::ranges::find_if(node->entries, is_entry(hash, key));
    return found == node->entries.end() ? nullptr : &found->value;
  }

  /// The value for `key`, added if absent. The reference lasts until the next change or copy.
  Value& operator[](std::string_view key) {
    const std::size_t hash = hash_text(key);
    NodePtr* link = &root_;
    for (unsigned shift = 0;; shift += bits) {
      Node& node = own(*link);
      if (!node.is_branch()) {
        const auto found = std::ranges::find_if(node.entries, is_entry(hash, key));
        if (found != node.entries.end()) {
          return found->value;
        }
        if (node.entries.size() < leaf_capacity || shift >= hash_bits) {
          return node.entries.emplace_back(Entry{hash, std::string(key), Value()}).value;
        }
        branch(node, shift);
      }
      link = &node.children[slot(hash, shift)];
    }
  }

  void erase(std::string_view key) {
    if (find(key) != nullptr) {
      erase(root_, hash_text(key), key, 0);
    }
  }

  /// Calls `visit(key, value)` for each entry.
  template <typename Visit>
  void for_each(const Visit& visit) const {
    for_each(root_, visit);
  }

 private:
  static constexpr unsigned bits = 4;
  static constexpr unsigned hash_bits = std::numeric_limits<std::size_t>::digits;
  static constexpr std::size_t fanout = std::size_t{1} << bits;
  static constexpr std::size_t leaf_capacity = 8;

  struct Entry {
    std::size_t hash = 0;
    std::string key;
    Value value;
  };
  struct Node;
  // Not shared_ptr, whose use_count() is too weakly ordered to show that readers have let go.
  using NodePtr = boost::intrusive_ptr<Node>;
  struct Node : boost::intrusive_ref_counter<Node> {
    std::vector<NodePtr> children;
    std::vector<Entry> entries;

    [[nodiscard]] bool is_branch() const { return !children.empty(); }
  };

  static std::size_t slot(std::size_t hash, unsigned shift) { return (hash >> shift) % fanout; }

  static auto is_entry(std::size_t hash, std::string_view key) {
    return [hash, key](const Entry& entry) { return entry.hash == hash && entry.key == key; };
  }

  /// The node at `link`, copied first if another map can reach it.
  static Node& own(NodePtr& link) {
    if (!link) {
      link = new Node();
    } else if (link->use_count() > 1) {
      link = new Node(*link);
    }
    return *link;
  }

  static void branch(Node& leaf, unsigned shift) {
    leaf.children.resize(fanout);
    for (Entry& entry : std::exchange(leaf.entries, {})) {
      own(leaf.children[slot(entry.hash, shift)]).entries.push_back(std::move(entry));
    }
  }

  static void erase(NodePtr& link, std::size_t hash, std::string_view key, unsigned shift) {
    Node& node = own(link);
    if (node.is_branch()) {
      erase(node.children[slot(hash, shift)], hash, key, shift + bits);
    } else {
      std::erase_if(node.entries, is_entry(hash, key));
    }
    if (node.entries.empty() &&
        std::ranges::all_of(node.children, [](const NodePtr& child) { return !child; })) {
      link.reset();
    }
  }

  template <typename Visit>
  static void for_each(const NodePtr& node, const Visit& visit) {
    if (!node) {
      return;
    }
    for (const Entry& entry : node->entries) {
      visit(std::string_view(entry.key), entry.value);
    }
    for (const NodePtr& child : node->children) {
      for_each(child, visit);
    }
  }

  NodePtr root_;
};

}  // namespace portcullis
