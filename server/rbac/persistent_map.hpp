#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "portcullis/objects.hpp"
#include "portcullis/text.hpp"
#include "rbac/hash_trie.hpp"

// The store's collections. As with the trie beneath them, a copy is free and never changes.
namespace portcullis {

/// A map from text.
template <typename Value>
class PersistentMap {
 public:
  [[nodiscard]] bool empty() const { return items_.empty(); }

  [[nodiscard]] const Value* find(std::string_view key) const {
    const Item* const item = empty() ? nullptr : items_.find(hash_text(key), has_key(key));
    return item == nullptr ? nullptr : &item->second;
  }

  /// The value for `key`, added if absent. The reference lasts until the next change or copy.
  Value& operator[](std::string_view key) {
    return items_.find_or_add(hash_text(key), has_key(key), [&] { return Item(key, Value()); })
        .second;
  }

  void erase(std::string_view key) { items_.erase(hash_text(key), has_key(key)); }

  /// Calls `visit(key, value)` for each entry.
  void for_each(const auto& visit) const {
    items_.for_each([&](const Item& item) { visit(std::string_view(item.first), item.second); });
  }

 private:
  using Item = std::pair<std::string, Value>;

  static auto has_key(std::string_view key) {
    return [key](const Item& item) { return item.first == key; };
  }

  HashTrie<Item> items_;
};

/// Owns the roles or the bindings of one scope, and finds them by name.
template <typename T>
class NamedObjects {
 public:
  using Pointer = std::shared_ptr<const T>;

  [[nodiscard]] bool empty() const { return objects_.empty(); }

  [[nodiscard]] const Pointer* find(std::string_view name) const {
    return empty() ? nullptr : objects_.find(hash_text(name), is_named(name));
  }

  /// None may have its name yet.
  void add(const Pointer& object) {
    const std::string_view name = object->meta.name;
    objects_.find_or_add(hash_text(name), is_named(name), [&] { return object; });
  }

  void erase(std::string_view name) { objects_.erase(hash_text(name), is_named(name)); }
  void for_each(const auto& visit) const { objects_.for_each(visit); }

 private:
  static auto is_named(std::string_view name) {
    return [name](const Pointer& object) { return object->meta.name == name; };
  }

  HashTrie<Pointer> objects_;
};

/// A set of roles or bindings that something else owns. Most have one member, and allocate nothing.
/// Members are hashed by name rather than address, so that their order is the same in every run.
template <typename T>
class ObjectSet {
 public:
  [[nodiscard]] bool empty() const { return first_ == nullptr && others_.empty(); }

  void add(const T& object) {
    if (empty()) {
      first_ = &object;
    } else if (first_ != &object) {
      others_.find_or_add(hash_of(object.ref()), is(object), [&] { return &object; });
    }
  }

  void erase(const T& object) {
    if (first_ == &object) {
      first_ = nullptr;
    } else {
      others_.erase(hash_of(object.ref()), is(object));
    }
  }

  void for_each(const auto& visit) const {
    if (first_ != nullptr) {
      visit(first_);
    }
    others_.for_each(visit);
  }

 private:
  static auto is(const T& object) {
    return [&object](const T* member) { return member == &object; };
  }

  const T* first_ = nullptr;
  HashTrie<const T*> others_;
};

}  // namespace portcullis
