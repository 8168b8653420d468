#pragma once

#include <algorithm>
#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <boost/smart_ptr/intrusive_ref_counter.hpp>
#include <cstddef>
#include <limits>
#include <utility>
#include <vector>

namespace portcullis {

/// A hash table whose copies share structure: copying is free, and a change to one copy duplicates
/// only the few nodes on its path. Copies may be used on other threads.
///
/// An item is sought by its hash and a predicate, so one that contains its key need not repeat it.
template <typename Item>
class HashTrie {
 public:
  [[nodiscard]] bool empty() const { return !root_; }

  [[nodiscard]] const Item* find(std::size_t hash, const auto& is_sought) const {
    const Node* node = root_.get();
    for (unsigned shift = 0; node != nullptr && node->is_branch(); shift += bits) {
      node = node->children[slot(hash, shift)].get();
    }
    if (node == nullptr) {
      return nullptr;
    }
    const auto found = std::ranges::find_if(node->entries, is_entry(hash, is_sought));
    return found == node->entries.end() ? nullptr : &found->item;
  }

  /// Adds `make()` if the item is absent. The reference lasts until the next change or copy.
  Item& find_or_add(std::size_t hash, const auto& is_sought, const auto& make) {
    NodePtr* link = &root_;
    for (unsigned shift = 0;; shift += bits) {
      Node& node = own(*link);
      if (!node.is_branch()) {
        const auto found = std::ranges::find_if(node.entries, is_entry(hash, is_sought));
        if (found != node.entries.end()) {
          return found->item;
        }
        if (node.entries.size() < leaf_capacity || shift >= hash_bits) {
          return node.entries.emplace_back(Entry{hash, make()}).item;
        }
        branch(node, shift);
      }
      link = &node.children[slot(hash, shift)];
    }
  }

  void erase(std::size_t hash, const auto& is_sought) {
    if (find(hash, is_sought) != nullptr) {
      erase(root_, hash, is_sought, 0);
    }
  }

  void for_each(const auto& visit) const { for_each(root_, visit); }

 private:
  static constexpr unsigned bits = 4;
  static constexpr unsigned hash_bits = std::numeric_limits<std::size_t>::digits;
  static constexpr std::size_t fanout = std::size_t{1} << bits;
  /// Most namespaces' objects then fit in one node.
  static constexpr std::size_t leaf_capacity = 16;

  struct Entry {
    std::size_t hash = 0;
    Item item;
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

  static auto is_entry(std::size_t hash, const auto& is_sought) {
    return [hash, &is_sought](const Entry& entry) {
      return entry.hash == hash && is_sought(entry.item);
    };
  }

  /// The node at `link`, copied first if another trie can reach it.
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

  static void erase(NodePtr& link, std::size_t hash, const auto& is_sought, unsigned shift) {
    Node& node = own(link);
    if (node.is_branch()) {
      erase(node.children[slot(hash, shift)], hash, is_sought, shift + bits);
    } else {
      std::erase_if(node.entries, is_entry(hash, is_sought));
    }
    if (node.entries.empty() &&
        std::ranges::all_of(node.children, [](const NodePtr& child) { return !child; })) {
      link.reset();
    }
  }

  static void for_each(const NodePtr& node, const auto& visit) {
    if (!node) {
      return;
    }
    for (const Entry& entry : node->entries) {
      visit(entry.item);
    }
    for (const NodePtr& child : node->children) {
      for_each(child, visit);
    }
  }

  NodePtr root_;
};

}  // namespace portcullis
