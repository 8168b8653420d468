#include "sources/files/splice.hpp"

#include <fmt/format.h>

#include <stdexcept>

#include "portcullis/text.hpp"

namespace portcullis {
namespace {

using yaml::Node;
using yaml::Span;

struct Refusal : std::runtime_error {
  using std::runtime_error::runtime_error;
};

[[noreturn]] void refuse_layout() {
  throw Refusal("it is not written in a way that can be changed safely");
}

bool reads_back_unquoted(const std::string& value) {
  const auto is_safe = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
           std::string_view("./-_:").find(c) != std::string_view::npos;
  };
  if (value.empty() || value.starts_with('-') || value.starts_with('.') || value.starts_with(':') ||
      value.ends_with(':') || !std::ranges::all_of(value, is_safe)) {
    return false;
  }
  bool is_text = false;
  yaml::parse(value, "", [&](const Node& read) { is_text = read.type == Node::Type::String; });
  return is_text;
}

/// Works out splices from the text around a node, so that they match its quoting and indentation.
class Splicer {
 public:
  explicit Splicer(ManifestFile& file) : file_(&file), text_(file.text()) {}

  Splice plan(const Origin& origin, const Edit& edit) {
    const std::string whole_path = origin.within(edit.field).path;
    std::string_view path = whole_path;
    const Node* parent = nullptr;
    const Node* node = &file_->tree(origin.document, path);
    while (!node->shared) {
      const Node* const child = node->follow(path);
      if (child == nullptr) {
        break;
      }
      parent = std::exchange(node, child);
    }
    if (node->shared) {
      throw Refusal("it is part of a YAML anchor or alias, which other values may share");
    }
    // Each of a rule's fields is a list, even where it is missing or null.
    as_list_ = edit.field.starts_with("rules[") && !edit.field.ends_with(']') &&
               (!path.empty() || node->type != Node::Type::Sequence);
    if (!path.empty()) {
      if (edit.operation == Edit::Operation::Remove || node->type != Node::Type::Mapping ||
          path.find_first_of(".[]") != std::string_view::npos) {
        refuse_layout();
      }
      return append(*node, std::string(path), edit.text);
    }
    if (parent == nullptr) {
      refuse_layout();
    }
    if (edit.operation == Edit::Operation::Remove) {
      return remove(*parent, *node);
    }
    if (edit.operation == Edit::Operation::Add && node->type == Node::Type::Sequence) {
      return append(*node, "", edit.text);
    }
    return replace(*node, edit.text);
  }

 private:
  [[nodiscard]] std::string_view between(std::uint32_t begin, std::uint32_t end) const {
    return text_.substr(begin, end - begin);
  }
  [[nodiscard]] char at(std::uint32_t offset) const {
    return offset < text_.size() ? text_[offset] : '\n';
  }
  [[nodiscard]] bool has_comment(std::uint32_t begin, std::uint32_t end) const {
    return between(begin, end).find('#') != std::string_view::npos;
  }
  [[nodiscard]] std::uint32_t past_blanks(std::uint32_t offset) const {
    while (at(offset) == ' ' || at(offset) == '\t') {
      ++offset;
    }
    return offset;
  }
  [[nodiscard]] Span line_of(std::uint32_t offset) const {
    return file_->span_of(file_->line(file_->line_at(offset)));
  }
  [[nodiscard]] std::string_view lead_of(std::uint32_t offset) const {
    return between(line_of(offset).begin, offset);
  }
  /// The line that holds `offset`, and its line break.
  [[nodiscard]] Span whole_line(std::uint32_t offset) const {
    return {line_of(offset).begin, file_->span_of(file_->line(file_->line_at(offset) + 1)).begin};
  }
  /// That of the line, or of the one before it if it has none.
  [[nodiscard]] std::string_view line_break_near(std::uint32_t offset) const {
    const Span line = whole_line(offset);
    const std::string_view own = between(line_of(offset).end, line.end);
    if (!own.empty()) {
      return own;
    }
    return line.begin == 0 ? "\n" : line_break_near(line.begin - 1);
  }

  /// `value`, in the quotes of the scalar that starts at `model`.
  [[nodiscard]] std::string spelt_like(std::uint32_t model, const std::string& value) const {
    const std::string quoted = quote(value);
    if (at(model) == '\'' && quoted.find_first_of("\\'") == std::string::npos) {
      return "'" + value + "'";
    }
    return at(model) != '"' && reads_back_unquoted(value) ? value : quoted;
  }

  [[nodiscard]] std::string value_like(std::uint32_t model, const std::string& value) const {
    return as_list_ ? "[" + spelt_like(model, value) + "]" : spelt_like(model, value);
  }

  [[nodiscard]] Splice replace(const Node& node, const std::string& value) const {
    const Span span = node.span;
    if (span.begin == span.end && at(span.begin - 1) == ':') {
      return {span, " " + value_like(span.begin, value), node.whole_span()};
    }
    if (!node.is_scalar() || span.begin == span.end ||
        std::string_view("|>!").find(at(span.begin)) != std::string_view::npos) {
      refuse_layout();
    }
    if (node.text.find("{{") != std::string::npos || node.text.find("${") != std::string::npos) {
      throw Refusal("a template fills it in");
    }
    // A null in JSON has no quotes to go by, but its key has.
    const bool by_key = node.type == Node::Type::Null && node.key_span.end != 0;
    return {span, value_like(by_key ? node.key_span.begin : span.begin, value), node.whole_span()};
  }

  /// Adds a last member to a mapping, or a last entry to a list if `key` is empty.
  [[nodiscard]] Splice append(const Node& parent, const std::string& key,
                              const std::string& value) const {
    const auto entry = [&](std::uint32_t key_model, std::uint32_t value_model) {
      return (key.empty() ? "" : spelt_like(key_model, key) + ": ") +
             value_like(value_model, value);
    };
    if (parent.children.empty() && parent.flow) {
      const std::uint32_t inside = parent.span.begin + 1;
      require_plain_start(parent);
      return {{inside, inside}, entry(parent.key_span.begin, parent.key_span.begin), parent.span};
    }
    const Node& last = last_child(parent);
    const Span last_span = last.whole_span();
    const std::string added =
        entry(last_span.begin, last.type == Node::Type::String ? last.span.begin : last_span.begin);
    const std::string_view line_break = line_break_near(last_span.end);
    if (parent.flow) {
      const std::string_view lead = lead_of(last_span.begin);
      const std::string gap = trim(lead).empty() ? fmt::format("{}{}", line_break, lead) : " ";
      return {{last_span.end, last_span.end}, "," + gap + added, parent.span};
    }
    const std::uint32_t end = line_of(last_span.end).end;
    const auto indent = static_cast<std::size_t>(file_->column_at(parent.span.begin)) - 1;
    return {{end, end},
            fmt::format("{}{:{}}{}{}", line_break, "", indent, key.empty() ? "- " : "", added),
            {parent.span.begin, end}};
  }

  void require_plain_start(const Node& collection) const {
    if (at(collection.span.begin) == '!') {
      refuse_layout();
    }
  }

  /// Children are edited by their order in the text, which merges and repeated keys upset.
  void require_children_in_order(const Node& parent) const {
    require_plain_start(parent);
    if (parent.children.empty() || std::ranges::any_of(parent.children, [](const Node& child) {
          return child.repeats_key || (child.shared && child.key_span.end != 0);
        })) {
      refuse_layout();
    }
  }

  [[nodiscard]] const Node& last_child(const Node& parent) const {
    require_children_in_order(parent);
    const Node& last = parent.children.back();
    // A block scalar ends at the start of a line, and would swallow what is added.
    if (!parent.flow && trim(lead_of(last.span.end)).empty()) {
      refuse_layout();
    }
    return last;
  }

  [[nodiscard]] Splice remove(const Node& parent, const Node& node) const {
    require_children_in_order(parent);
    if (const Span span = node.whole_span();
        node.holds_shared || has_comment(span.begin, span.end)) {
      throw Refusal("removing it would remove a comment or an anchor");
    }
    const Span removed = parent.flow ? flow_entry(parent, node) : block_entry(parent, node);
    return {removed,
            "",
            {std::min(parent.span.begin, removed.begin), std::max(parent.span.end, removed.end)}};
  }

  /// The entry and the blanks after it, or its whole lines if nothing else is on them.
  [[nodiscard]] Span with_blanks(std::uint32_t begin, std::uint32_t end) const {
    end = past_blanks(end);
    const bool alone = trim(lead_of(begin)).empty() && end == line_of(end).end;
    return alone ? Span{whole_line(begin).begin, whole_line(end).end} : Span{begin, end};
  }

  [[nodiscard]] Span flow_entry(const Node& parent, const Node& node) const {
    const Span span = node.whole_span();
    if (const std::uint32_t comma = past_blanks(span.end); at(comma) == ',') {
      return with_blanks(span.begin, comma + 1);
    }
    if (&node != parent.children.data()) {
      const std::uint32_t after_previous = (&node - 1)->span.end;
      if (!has_comment(after_previous, span.begin)) {
        return {after_previous, span.end};
      }
    }
    if (&node != &parent.children.back() ||
        between(span.end, parent.span.end).find(',') != std::string_view::npos) {
      refuse_layout();
    }
    return with_blanks(span.begin, span.end);
  }

  [[nodiscard]] Span block_entry(const Node& parent, const Node& node) const {
    const Span span = node.whole_span();
    const std::string_view lead = trim(lead_of(span.begin));
    if (parent.children.size() == 1 || trim(lead_of(span.end)).empty()) {
      refuse_layout();
    }
    if (lead == (parent.type == Node::Type::Sequence ? "-" : "")) {
      return with_blanks(past_blanks(line_of(span.begin).begin), span.end);
    }
    // The first member of a list's entry shares its line with the dash, and the second moves up.
    if (parent.type == Node::Type::Sequence || &node != parent.children.data() ||
        has_comment(span.end, parent.children[1].key_span.begin)) {
      refuse_layout();
    }
    return {span.begin, parent.children[1].key_span.begin};
  }

  ManifestFile* file_;
  std::string_view text_;
  bool as_list_ = false;
};

}  // namespace

SplicePlan plan_splices(const Origin& origin, const ObjectRef& object,
                        std::span<const Edit> edits) {
  if (origin.rendered || origin.file->name() == stdin_name || origin.file->is_generated()) {
    return {.refusal = "this is generated output, so change its source"};
  }
  SplicePlan plan;
  try {
    for (const Edit& edit : edits) {
      if (!edit.rules.empty() || edit.object.ref() != object) {
        throw Refusal("the fix adds rules, or changes another object");
      }
      Splice splice = Splicer(*origin.file).plan(origin, edit);
      if (std::ranges::any_of(plan.splices, [&](const Splice& other) {
            return splice.span.begin < other.span.end && other.span.begin < splice.span.end;
          })) {
        refuse_layout();
      }
      plan.splices.push_back(std::move(splice));
    }
  } catch (const Refusal& refusal) {
    return {.refusal = refusal.what()};
  }
  return plan;
}

std::string apply_splices(std::string_view text, std::vector<Splice> splices) {
  std::ranges::stable_sort(splices, {}, &Splice::span);
  std::string result;
  std::size_t done = 0;
  for (const Splice& splice : splices) {
    result.append(text.substr(done, splice.span.begin - done)).append(splice.text);
    done = splice.span.end;
  }
  return result.append(text.substr(done));
}

}  // namespace portcullis
