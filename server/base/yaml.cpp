#include "base/yaml.hpp"

#include <fmt/format.h>
#include <yaml.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <optional>

#include "base/crypto.hpp"
#include "base/files.hpp"
#include "base/json_document.hpp"
#include "base/json_writer.hpp"
#include "portcullis/rule.hpp"
#include "portcullis/string_map.hpp"

namespace portcullis::yaml {
namespace {

using Type = Node::Type;
using std::string_view_literals::operator""sv;

constexpr std::size_t usual_children = 4;
constexpr std::string_view step_separators = ".[]";
constexpr std::string_view binary_tag = "tag:yaml.org,2002:binary";
constexpr std::string_view merge_tag = "tag:yaml.org,2002:merge";

// kubectl reads YAML 1.1, in which `off` and `n` are booleans.
constexpr auto null_words = std::to_array<std::string_view>({"", "~", "null", "Null", "NULL"});
constexpr auto true_words = std::to_array<std::string_view>(
    {"y", "Y", "yes", "Yes", "YES", "on", "On", "ON", "true", "True", "TRUE"});
constexpr auto false_words = std::to_array<std::string_view>(
    {"n", "N", "no", "No", "NO", "off", "Off", "OFF", "false", "False", "FALSE"});

std::optional<JsonValue> to_number(std::string text) {
  std::erase(text, '_');
  const char* const end = text.data() + text.size();
  char* stop = nullptr;
  errno = 0;
  if (const std::int64_t whole = std::strtoll(text.c_str(), &stop, 0); stop == end && errno == 0) {
    return JsonValue(whole);
  }
  if (text.find_first_not_of("+-.0123456789eE") == std::string::npos) {
    errno = 0;
    if (const double real = std::strtod(text.c_str(), &stop); stop == end && errno == 0) {
      return JsonValue(real);
    }
  }
  return std::nullopt;
}

Type plain_type(const std::string& text) {
  const char first = text.empty() ? '~' : text.front();
  if ((first >= '0' && first <= '9') || first == '+' || first == '-' || first == '.') {
    return to_number(text) ? Type::Number : Type::String;
  }
  constexpr std::size_t longest_word = 5;
  constexpr std::string_view initials = "~nNyYoOtTfF";
  if (text.size() > longest_word || std::ranges::find(initials, first) == initials.end()) {
    return Type::String;
  }
  if (contains(null_words, text)) {
    return Type::Null;
  }
  return contains(true_words, text) || contains(false_words, text) ? Type::Boolean : Type::String;
}

std::string_view view(const yaml_char_t* text) {
  return text == nullptr ? std::string_view() : reinterpret_cast<const char*>(text);
}

std::optional<std::string> anchor_of(const yaml_event_t& event) {
  const yaml_char_t* anchor = nullptr;
  if (event.type == YAML_SCALAR_EVENT) {
    anchor = event.data.scalar.anchor;
  } else if (event.type == YAML_SEQUENCE_START_EVENT) {
    anchor = event.data.sequence_start.anchor;
  } else {
    anchor = event.data.mapping_start.anchor;
  }
  return anchor == nullptr ? std::nullopt : std::optional<std::string>(view(anchor));
}

/// In quotes, `<<` is a key like any other.
bool is_merge_key(const yaml_event_t& event) {
  const auto& scalar = event.data.scalar;
  return event.type == YAML_SCALAR_EVENT && scalar.length == 2 && view(scalar.value) == "<<" &&
         (scalar.plain_implicit != 0 || view(scalar.tag) == merge_tag);
}

int line_of(const yaml_mark_t& mark) { return static_cast<int>(mark.line) + 1; }

std::optional<int> template_line(std::string_view text, int from_line, int to_line) {
  for (int number = 1; !text.empty() && number <= to_line; ++number) {
    const std::string_view line = take_until(text, '\n');
    if (number >= from_line && has_template_action(line)) {
      return number;
    }
  }
  return std::nullopt;
}

bool uses_helm(std::string_view text) {
  static constexpr auto marks = std::to_array<std::string_view>(
      {".Values", ".Release.", ".Chart.", ".Capabilities.", " include \""});
  return std::ranges::any_of(marks,
                             [&](auto mark) { return text.find(mark) != std::string_view::npos; });
}

/// libyaml counts characters. Its marks come nearly in order, so a cursor finds their bytes.
class ByteOffsets {
 public:
  explicit ByteOffsets(std::string_view text)
      : text_(text), ascii_(std::ranges::none_of(text, continues_character)) {}

  std::uint32_t of(const yaml_mark_t& mark) {
    if (ascii_) {
      return static_cast<std::uint32_t>(mark.index);
    }
    while (character_ < mark.index && byte_ < text_.size()) {
      ++byte_;
      character_ += at_character() ? 1U : 0U;
    }
    while (character_ > mark.index) {
      --byte_;
      character_ -= at_character() ? 1U : 0U;
    }
    return byte_;
  }

 private:
  [[nodiscard]] bool at_character() const {
    return byte_ == text_.size() || !continues_character(text_[byte_]);
  }

  std::string_view text_;
  bool ascii_;
  std::size_t character_ = 0;
  std::uint32_t byte_ = 0;
};

/// Keeps the last member of each key, in the first one's place.
void drop_repeated_keys(std::vector<Node>& members) {
  const auto is_first_of_its_key = [&](const Node& member) {
    return &*std::ranges::find(members, member.key, &Node::key) == &member;
  };
  if (constexpr std::size_t few = 16;
      members.size() <= few && std::ranges::all_of(members, is_first_of_its_key)) {
    return;
  }
  StringMap<std::size_t> positions;
  std::vector<Node> kept;
  kept.reserve(members.size());
  for (Node& member : members) {
    const auto [entry, is_first] = positions.emplace(member.key, kept.size());
    if (is_first) {
      kept.push_back(std::move(member));
    } else {
      member.repeats_key = true;
      kept[entry->second] = std::move(member);
    }
  }
  members = std::move(kept);
}

bool is_same_scalar(const Node& left, const Node& right) {
  return left.is_scalar() && left.type == right.type && left.text == right.text;
}

class Parser {
 public:
  Parser(std::string_view text, std::string_view file, const std::function<void(Node)>& on_item)
      : text_(text), file_(file), on_item_(&on_item), offsets_(text) {
    yaml_parser_initialize(&parser_);
    yaml_parser_set_encoding(&parser_, YAML_UTF8_ENCODING);
    const char* const bytes = text.empty() ? "" : text.data();
    yaml_parser_set_input_string(&parser_, reinterpret_cast<const yaml_char_t*>(bytes),
                                 text.size());
  }
  Parser(const Parser&) = delete;
  Parser& operator=(const Parser&) = delete;
  ~Parser() {
    yaml_event_delete(&event_);
    yaml_parser_delete(&parser_);
  }

  std::optional<Node> next_document() {
    while (advance() != YAML_STREAM_END_EVENT) {
      if (event_.type == YAML_DOCUMENT_START_EVENT) {
        document_line_ = line_of(event_.start_mark);
        anchors_.clear();
        advance();
        Node document;
        read_value(document, 1);
        return document;
      }
    }
    return std::nullopt;
  }

 private:
  /// A member that a merge key brings, and the offset of that key.
  using Merged = std::pair<Node, std::uint32_t>;

  yaml_event_type_t advance() {
    yaml_event_delete(&event_);
    if (yaml_parser_parse(&parser_, &event_) == 0) {
      fail_syntax();
    }
    return event_.type;
  }

  [[noreturn]] void fail(int line, std::string_view problem) const {
    throw InputError(fmt::format("{}:{}: {}", printable(file_), line, problem));
  }

  [[noreturn]] void fail_unless_template(int line, std::string_view problem) const {
    if (const auto action = template_line(text_, document_line_, line + 1)) {
      throw Unrendered(fmt::format("{}:{}: this is an unrendered {}", printable(file_), *action,
                                   uses_helm(text_)
                                       ? "Helm template; pipe the output of `helm template`"
                                       : "template; pipe what it renders to"));
    }
    fail(line, problem);
  }

  [[noreturn]] void fail_syntax() const {
    const std::string_view problem = parser_.problem == nullptr ? "no memory" : parser_.problem;
    if (parser_.error == YAML_READER_ERROR) {
      const auto breaks = std::ranges::count(text_.substr(0, parser_.problem_offset), '\n');
      fail(static_cast<int>(breaks) + 1, fmt::format("not UTF-8 text: {}", problem));
    }
    const std::string context =
        parser_.context == nullptr
            ? ""
            : fmt::format(" {} from line {}", parser_.context, line_of(parser_.context_mark));
    fail_unless_template(line_of(parser_.problem_mark),
                         fmt::format("YAML syntax error: {}{}", problem, context));
  }

  void check_depth(std::size_t depth) const {
    if (depth >= max_nesting) {
      fail(line_of(event_.start_mark),
           fmt::format("nested too deeply: the limit is {}", max_nesting));
    }
  }

  /// Reads the value that starts at the current event into a new node, which is already in its
  /// place.
  void read_value(Node& read, std::size_t depth, bool is_items = false) {
    check_depth(depth);
    read.line = line_of(event_.start_mark);
    read.file = file_;
    read.span = {offsets_.of(event_.start_mark), offsets_.of(event_.end_mark)};
    if (event_.type == YAML_ALIAS_EVENT) {
      read = alias(read, depth);
      return;
    }
    const std::optional<std::string> anchor = anchor_of(event_);
    if (event_.type == YAML_SCALAR_EVENT) {
      scalar(read);
    } else if (event_.type == YAML_SEQUENCE_START_EVENT) {
      sequence(read, depth, is_items && !anchor);
    } else {
      mapping(read, depth);
    }
    if (read.flow) {
      read.span.end = offsets_.of(event_.end_mark);
    }
    if (anchor) {
      read.shared = read.holds_shared = true;
      charge_copy(read, depth);
      anchors_[*anchor] = read;
    }
  }

  void scalar(Node& read) const {
    const auto& scalar = event_.data.scalar;
    read.text.append(reinterpret_cast<const char*>(scalar.value), scalar.length);
    const std::string_view tag = view(scalar.tag);
    if (tag == binary_tag) {
      auto decoded = base64_decode(read.text);
      if (!decoded) {
        fail(read.line, "a !!binary value must be in base64");
      }
      read.text = *std::move(decoded);
    }
    const bool plain =
        scalar.style == YAML_PLAIN_SCALAR_STYLE && tag != YAML_STR_TAG && tag != binary_tag;
    read.type = plain ? plain_type(read.text) : Type::String;
  }

  static void extend(Node& parent, const Node& child) {
    parent.span.end = child.span.end;
    parent.holds_shared = parent.holds_shared || child.holds_shared;
  }

  void sequence(Node& read, std::size_t depth, bool hands_over) {
    read.type = Type::Sequence;
    read.flow = event_.data.sequence_start.style == YAML_FLOW_SEQUENCE_STYLE;
    read.children.reserve(usual_children);
    while (advance() != YAML_SEQUENCE_END_EVENT) {
      Node& item = read.children.emplace_back();
      read_value(item, depth + 1);
      extend(read, item);
      if (hands_over) {
        (*on_item_)(std::move(item));
        read.children.pop_back();
      }
    }
  }

  void mapping(Node& read, std::size_t depth) {
    read.type = Type::Mapping;
    read.flow = event_.data.mapping_start.style == YAML_FLOW_MAPPING_STYLE;
    read.children.reserve(usual_children);
    std::vector<Merged> merged;
    while (advance() != YAML_MAPPING_END_EVENT) {
      const bool is_merge = is_merge_key(event_);
      Node key;
      read_value(key, depth + 1);
      if (!key.is_scalar()) {
        fail_unless_template(key.line, "a mapping's key must be text");
      }
      advance();
      Node& value = read.children.emplace_back();
      read_value(value, depth + 1, depth == 1 && *on_item_ && key.text == "items"sv);
      extend(read, key);
      extend(read, value);
      if (is_merge) {
        collect_merged(std::move(value), key.span.begin, merged);
        read.children.pop_back();
        read.holds_shared = true;
      } else {
        value.key = std::move(key.text);
        value.line = key.line;
        value.key_span = key.span;
        value.shared = value.shared || key.shared;
      }
    }
    drop_repeated_keys(read.children);
    if (!merged.empty()) {
      add_absent(std::move(merged), read.children);
    }
  }

  void collect_merged(Node value, std::uint32_t offset, std::vector<Merged>& merged) const {
    if (value.is_scalar()) {
      fail(value.line, "a merge key (<<) needs a mapping or a list of mappings");
    }
    for (Node& child : value.children) {
      if (value.type == Type::Sequence) {
        collect_merged(std::move(child), offset, merged);
      } else {
        merged.emplace_back(std::move(child), offset).first.shared = true;
      }
    }
  }

  static void add_absent(std::vector<Merged> merged, std::vector<Node>& members) {
    struct Place {
      std::size_t index;
      std::uint32_t offset;
    };
    StringMap<Place> places;
    for (const Node& member : members) {
      places.emplace(member.key, Place{places.size(), member.key_span.begin});
    }
    for (auto& [member, offset] : merged) {
      const auto [entry, is_absent] = places.emplace(member.key, Place{members.size(), offset});
      if (is_absent) {
        members.push_back(std::move(member));
      } else if (Node& kept = members[entry->second.index];
                 entry->second.offset < offset && !kept.contested) {
        kept.contested = !is_same_scalar(kept, member);
      }
    }
  }

  Node alias(const Node& place, std::size_t depth) {
    const std::string_view name = view(event_.data.alias.anchor);
    const Node* const anchored = find_in(anchors_, name);
    if (anchored == nullptr) {
      fail(place.line, fmt::format("the alias *{} has no anchor before it", printable(name)));
    }
    charge_copy(*anchored, depth);
    Node copy = *anchored;
    copy.line = place.line;
    copy.span = place.span;
    return copy;
  }

  void charge_copy(const Node& copied, std::size_t depth) {
    check_depth(depth);
    alias_bytes_ += sizeof(Node) + copied.key.size() + copied.text.size();
    if (alias_bytes_ > max_alias_bytes) {
      fail(line_of(event_.start_mark),
           fmt::format("aliases expand past the limit of {} MiB", max_alias_bytes >> 20U));
    }
    for (const Node& child : copied.children) {
      charge_copy(child, depth + 1);
    }
  }

  std::string_view text_;
  std::string_view file_;
  const std::function<void(Node)>* on_item_;
  ByteOffsets offsets_;
  yaml_parser_t parser_{};
  yaml_event_t event_{};
  int document_line_ = 1;
  StringMap<Node> anchors_;
  std::size_t alias_bytes_ = 0;
};

using Buffer = fmt::basic_memory_buffer<char, 4096>;

void write_json(const std::string& text, Buffer& out) {
  const auto needs_escape = [](unsigned char c) {
    return c < ' ' || c > '~' || c == '"' || c == '\\';
  };
  if (std::ranges::any_of(text, needs_escape)) {
    out.append(serialize(text));
    return;
  }
  out.push_back('"');
  out.append(text);
  out.push_back('"');
}

/// Building a JsonValue of each document, only to write it, would cost half as much as parsing it.
void write_json(const Node& node, Buffer& out) {
  switch (node.type) {
    case Type::Null:
      out.append("null"sv);
      return;
    case Type::Boolean:
      out.append(node.is_true() ? "true"sv : "false"sv);
      return;
    case Type::Number:
      out.append(serialize(to_number(node.text).value_or(nullptr)));
      return;
    case Type::String:
      write_json(node.text, out);
      return;
    case Type::Sequence:
    case Type::Mapping:
      break;
  }
  const bool has_keys = node.type == Type::Mapping;
  out.push_back(has_keys ? '{' : '[');
  for (const Node& child : node.children) {
    if (&child != node.children.data()) {
      out.push_back(',');
    }
    if (has_keys) {
      write_json(child.key, out);
      out.push_back(':');
    }
    write_json(child, out);
  }
  out.push_back(has_keys ? '}' : ']');
}

}  // namespace

bool Node::is_true() const { return type == Type::Boolean && contains(true_words, text); }

const Node* Node::find(std::string_view name) const {
  const auto found = std::ranges::find(children, name, &Node::key);
  return type == Type::Mapping && found != children.end() ? &*found : nullptr;
}

std::string_view take_step(std::string_view& path) {
  path.remove_prefix(std::min(path.find_first_not_of(step_separators), path.size()));
  const std::string_view step = path.substr(0, path.find_first_of(step_separators));
  path.remove_prefix(step.size());
  return step;
}

std::optional<std::size_t> step_index(std::string_view step, std::size_t size) {
  std::size_t index = size;
  std::from_chars(step.begin(), step.end(), index);
  return index < size ? std::optional(index) : std::nullopt;
}

const Node* Node::follow(std::string_view& path) const {
  const std::string_view step = take_step(path);
  const Node* next = step.empty() ? nullptr : find(step);
  if (const auto index = step_index(step, children.size()); index && type == Type::Sequence) {
    next = &children[*index];
  }
  if (next == nullptr) {
    path = {step.begin(), path.end()};
  }
  return next;
}

const Node& Node::nearest_to(std::string_view path) const {
  const Node* const next = follow(path);
  return next == nullptr ? *this : next->nearest_to(path);
}

bool has_template_action(std::string_view line) {
  static constexpr auto openings = std::to_array<std::string_view>({"{{", "{%", "<%", "%{", "${"});
  line = line.substr(0, line.find_first_of("\"'#"));
  return std::ranges::any_of(openings,
                             [&](auto each) { return line.find(each) != std::string_view::npos; });
}

void parse(std::string_view text, std::string_view file,
           const std::function<void(Node)>& on_document, const std::function<void(Node)>& on_item) {
  Parser parser(text, file, on_item);
  while (auto document = parser.next_document()) {
    if (document->type != Type::Null) {
      on_document(*std::move(document));
    }
  }
}

std::string to_json(const Node& node) {
  Buffer json;
  write_json(node, json);
  return fmt::to_string(json);
}

}  // namespace portcullis::yaml
