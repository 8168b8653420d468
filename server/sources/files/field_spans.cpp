#include "sources/files/field_spans.hpp"

#include <algorithm>
#include <span>

namespace portcullis {

FieldSpans::FieldSpans(const yaml::Node& tree) {
  const auto add = [this](const yaml::Node& node, bool is_top, bool is_entry) {
    const auto size = static_cast<std::uint16_t>(node.key.size());
    const bool is_literal =
        size == node.key.size() && size == node.key_span.end - node.key_span.begin;
    fields_.push_back({node.whole_span(), is_literal ? size : std::uint16_t{0}, is_top, is_entry});
  };
  std::size_t count = tree.children.size();
  for (const yaml::Node& top : tree.children) {
    count += top.children.size();
  }
  fields_.reserve(count);
  for (const yaml::Node& top : tree.children) {
    add(top, true, false);
    for (const yaml::Node& child : top.children) {
      add(child, false, top.type == yaml::Node::Type::Sequence);
    }
  }
}

std::optional<yaml::Span> FieldSpans::find(std::string_view path, std::string_view text) const {
  const std::string_view first = yaml::take_step(path);
  const std::string_view second = yaml::take_step(path);
  if (first.empty() || !yaml::take_step(path).empty()) {
    return std::nullopt;
  }
  const auto key_of = [&](const Field& field) {
    return text.substr(field.span.begin, field.key_size);
  };
  const auto top = std::ranges::find_if(
      fields_, [&](const Field& field) { return field.is_top && key_of(field) == first; });
  if (top == fields_.end()) {
    return std::nullopt;
  }
  if (second.empty()) {
    return top->span;
  }
  const std::span below(top + 1, std::ranges::find(top + 1, fields_.end(), true, &Field::is_top));
  if (const auto index = yaml::step_index(second, below.size()); index && below[*index].is_entry) {
    return below[*index].span;
  }
  const auto member = std::ranges::find(below, second, key_of);
  return member == below.end() ? std::nullopt : std::optional(member->span);
}

}  // namespace portcullis
