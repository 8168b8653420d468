#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "base/yaml.hpp"

namespace portcullis {

/// Where the top two levels of an object's fields are, such as "rules[2]" and "metadata.name". Most
/// findings are about those, and this is a small fraction of the size of the object's tree.
class FieldSpans {
 public:
  FieldSpans() = default;
  explicit FieldSpans(const yaml::Node& tree);

  /// `text` is what the tree was parsed from. Empty if only the tree can tell.
  [[nodiscard]] std::optional<yaml::Span> find(std::string_view path, std::string_view text) const;

 private:
  struct Field {
    /// From the start of its key, if it has one.
    yaml::Span span;
    /// Zero unless the key is written just as it reads.
    std::uint16_t key_size = 0;
    bool is_top = false;
    bool is_entry = false;
  };

  /// Each top field is followed by its members or entries.
  std::vector<Field> fields_;
};

}  // namespace portcullis
