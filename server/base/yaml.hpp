#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace portcullis::yaml {

/// What aliases may add to one file, in bytes of nodes and text.
inline constexpr std::size_t max_alias_bytes = std::size_t{32} * 1024 * 1024;

/// A value with aliases and merge keys resolved, and scalars typed as kubectl types them.
struct Node {
  enum class Type : std::uint8_t { Null, Boolean, Number, String, Sequence, Mapping };

  Type type = Type::Null;
  /// An earlier member of the same mapping had this key, and was replaced.
  bool repeats_key = false;
  /// Counted from 1. A mapping's member starts at its key.
  int line = 0;
  int last_line = 0;
  std::string_view file{};
  std::string key{};
  /// A scalar as written.
  std::string text{};
  std::vector<Node> children{};

  [[nodiscard]] bool is_scalar() const { return type < Type::Sequence; }
  [[nodiscard]] bool is_true() const;
  [[nodiscard]] const Node* find(std::string_view name) const;
  /// The deepest node along a path such as "items[0].rules[2]".
  [[nodiscard]] const Node& nearest_to(std::string_view path) const;
};

/// Calls `on_document` for each document that is not empty. `file` must outlive the nodes.
/// Throws InputError with the file, line and cause.
void parse(std::string_view text, std::string_view file,
           const std::function<void(Node)>& on_document);

std::string to_json(const Node& node);

}  // namespace portcullis::yaml
