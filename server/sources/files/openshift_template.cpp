#include "sources/files/openshift_template.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/json_writer.hpp"
#include "portcullis/text.hpp"

namespace portcullis {

TemplateParameters::TemplateParameters(Json openshift_template) {
  for (const Json parameter : openshift_template["parameters"].items()) {
    const Json value = parameter["value"];
    defaults_[std::string(parameter["name"].text())] =
        value && value.type() != Json::Type::String ? value.serialize() : std::string(value.text());
  }
}

/// `text` is JSON, in whose strings parameters are written ${NAME} or ${{NAME}}.
std::string TemplateParameters::fill(std::string_view text, bool& open) const {
  std::string filled;
  for (std::size_t at = text.find("${"); at != std::string_view::npos; at = text.find("${")) {
    const std::string_view closing = text.substr(at).starts_with("${{") ? "}}" : "}";
    const std::size_t start = at + 1 + closing.size();
    const std::string_view rest = text.substr(start, longest_name);
    const std::string_view name = rest.substr(0, rest.find(closing));
    const std::string* const value = name == rest ? nullptr : find_in(defaults_, name);
    if (value == nullptr) {
      filled += text.substr(0, start);
      text.remove_prefix(start);
      continue;
    }
    std::string stand_in = lowercase(name);
    std::ranges::replace(stand_in, '_', '-');
    open = open || value->empty();
    const std::string quoted = serialize(JsonValue(value->empty() ? stand_in : *value));
    filled.append(text.substr(0, at)).append(quoted, 1, quoted.size() - 2);
    text.remove_prefix(start + name.size() + closing.size());
    if (constexpr std::size_t most_bytes = std::size_t{16} << 20U; filled.size() > most_bytes) {
      throw TooLarge("the Template's parameters expand past the limit of 16 MiB");
    }
  }
  return filled.append(text);
}

std::optional<std::string> TemplateParameters::fill(Json object) const {
  const std::string text = object.serialize();
  bool open = false;
  std::string filled = fill(text, open);
  return filled == text ? std::nullopt : std::optional(std::move(filled));
}

bool TemplateParameters::leaves_open(Json value) const {
  bool open = false;
  std::ignore = fill(value.serialize(), open);
  return open;
}

}  // namespace portcullis
