#include "admission/review_head.hpp"

#include <fmt/format.h>

namespace portcullis {
namespace {

/// The first string under this key. A quote inside a string is escaped, so no text can pose as one.
std::string_view first_value(std::string_view text, std::string_view key) {
  const std::string quoted = fmt::format("\"{}\":", key);
  const std::size_t at = text.find(quoted);
  text = at == std::string_view::npos ? "" : trim(text.substr(at + quoted.size()));
  const std::size_t end = text.find_first_of("\"\\", 1);
  return text.starts_with('"') && end != std::string_view::npos && text[end] == '"'
             ? text.substr(1, end - 1)
             : "";
}

}  // namespace

std::optional<ReviewHead> ReviewHead::read(std::string_view text) {
  const std::string_view version = first_value(text, "apiVersion");
  const std::string_view uid = first_value(text, "uid");
  if (!is_review_version(version) || uid.empty() || uid.size() > longest_name) {
    return std::nullopt;
  }
  return ReviewHead{
      .id = {version, uid},
      .user = first_value(text, "username"),
      .always_passes = first_value(text, "operation") == to_string(Operation::Delete) ||
                       first_value(text, "group") == info(Kind::CustomResourceDefinition).group};
}

}  // namespace portcullis
