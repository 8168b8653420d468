#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"

namespace portcullis::yaml {

/// What aliases may add to one file, in bytes of nodes and text.
inline constexpr std::size_t max_alias_bytes = std::size_t{32} * 1024 * 1024;

/// The text is a template, which has to be rendered before it is YAML or a whole object.
struct Unrendered : InputError {
  using InputError::InputError;
};

/// Offsets of bytes in the text; `end` is one past the last.
struct Span {
  std::uint32_t begin = 0;
  std::uint32_t end = 0;

  friend auto operator<=>(const Span&, const Span&) = default;
};

/// A value with aliases and merge keys resolved, and scalars typed as kubectl types them.
struct Node {
  enum class Type : std::uint8_t { Null, Boolean, Number, String, Sequence, Mapping };

  Type type = Type::Null;
  /// An earlier member of the same mapping had this key, and was replaced.
  bool repeats_key = false;
  /// A merge key after this member brings another value for it. YAML keeps this one, as here, but
  /// kubectl takes the other.
  bool contested = false;
  /// It has an anchor or came through an alias, so its text may stand for other values too.
  bool shared = false;
  /// It, or something in it, is `shared`.
  bool holds_shared = false;
  /// A mapping or sequence in braces or brackets.
  bool flow = false;
  /// Counted from 1. A mapping's member starts at its key.
  int line = 0;
  Span span{};
  /// Empty unless this is a mapping's member.
  Span key_span{};
  std::string_view file{};
  std::string key{};
  /// A scalar as written, or what its base64 stands for if it is tagged `!!binary`.
  std::string text{};
  std::vector<Node> children{};

  [[nodiscard]] bool is_scalar() const { return type < Type::Sequence; }
  [[nodiscard]] bool is_true() const;
  [[nodiscard]] const Node* find(std::string_view name) const;
  /// The value, with its key if it has one.
  [[nodiscard]] Span whole_span() const {
    return {key_span.end == 0 ? span.begin : key_span.begin, span.end};
  }
  /// Removes the first step from a path such as "rules[2].verbs", and returns the child that it
  /// names. If there is none, it returns null and leaves the path at that step.
  [[nodiscard]] const Node* follow(std::string_view& path) const;
  /// The deepest node along a path.
  [[nodiscard]] const Node& nearest_to(std::string_view path) const;
};

/// Calls `on_document` for each document that is not empty. `file` must outlive the nodes.
/// Throws InputError with the file, line and cause.
///
/// A tree is many times the size of its text, and one Kubernetes List may hold a whole cluster. So
/// with `on_item`, the entries of a document's `items` go there one by one, and not into its tree.
void parse(std::string_view text, std::string_view file,
           const std::function<void(Node)>& on_document,
           const std::function<void(Node)>& on_item = {});

/// Removes the first step from a path such as "rules[2].verbs", and returns it.
std::string_view take_step(std::string_view& path);
/// The step as an index into a sequence of that size, if it is one.
std::optional<std::size_t> step_index(std::string_view step, std::size_t size);

/// Whether the line has a Go, Jinja, ERB or shell substitution outside quotes and comments.
bool has_template_action(std::string_view line);

std::string to_json(const Node& node);

}  // namespace portcullis::yaml
